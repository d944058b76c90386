#include "stream/views.hpp"

#include <gtest/gtest.h>

#include <protozero/pbf_reader.hpp>
#include <utility>
#include <vector>

#include "base/text/text.hpp"

namespace hodo::test {
namespace {

using Fields = std::multimap<std::uint32_t, std::pair<std::uint64_t, std::string>>;

void add(Answer& answer, std::string_view event, std::string_view function, std::uint64_t period) {
  if (period != 0) answer[std::string{event}][std::string{function}] += period;
}

void expect_total(const Answer& answer, const std::string& event, std::optional<std::uint64_t> total) {
  std::uint64_t sum = 0;
  if (answer.contains(event)) {
    for (const auto& [function, period] : answer.at(event)) sum += period;
  }
  EXPECT_EQ(total, sum) << "the total of " << event;
}

std::uint64_t number_in(std::string_view text) {
  std::string digits{text};
  std::erase(digits, ',');
  return parse_unsigned(digits).value();
}

/// Takes the first word off `line`.
std::string_view take_word(std::string_view& line) {
  line = trim(line);
  const auto word = line.substr(0, line.find(' '));
  line = trim(line.substr(word.size()));
  return word;
}

std::vector<std::string> csv_cells(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"' && !(quoted && line.substr(at).starts_with("\"\"") && ++at)) {
      quoted = !quoted;
    } else if (line[at] == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[at];
    }
  }
  return cells;
}

/// A protobuf message, with each field as a number or as bytes.
class Message {
 public:
  explicit Message(const std::string& bytes) {
    for (protozero::pbf_reader reader{bytes}; reader.next();) {
      auto& [number, text] = fields_.emplace(reader.tag(), Fields::mapped_type{})->second;
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        number = reader.get_uint64();
      } else {
        text = reader.get_string();
      }
    }
  }

  [[nodiscard]] bool has(std::uint32_t tag) const { return fields_.contains(tag); }
  [[nodiscard]] std::uint64_t number(std::uint32_t tag) const {
    return has(tag) ? fields_.lower_bound(tag)->second.first : 0;
  }
  [[nodiscard]] std::vector<std::string> texts(std::uint32_t tag) const {
    std::vector<std::string> all;
    for (auto [at, end] = fields_.equal_range(tag); at != end; ++at) all.push_back(at->second.second);
    return all;
  }
  [[nodiscard]] std::vector<Message> messages(std::uint32_t tag) const {
    std::vector<Message> all;
    for (const std::string& text : texts(tag)) all.emplace_back(text);
    return all;
  }
  /// Packed or not.
  [[nodiscard]] std::vector<std::uint64_t> numbers(std::uint32_t tag) const {
    std::vector<std::uint64_t> all;
    for (auto [at, end] = fields_.equal_range(tag); at != end; ++at) {
      const auto& [number, packed] = at->second;
      if (packed.empty()) all.push_back(number);
      for (const char* next = packed.data(); next != packed.data() + packed.size();) {
        all.push_back(protozero::decode_varint(&next, packed.data() + packed.size()));
      }
    }
    return all;
  }

 private:
  Fields fields_;
};

/// The HTML page's numbers: base-64 digits of five bits, low first, with 32 for "more".
class PackedNumbers {
 public:
  explicit PackedNumbers(std::string_view text) : rest_{text} {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  std::uint64_t next() {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::uint64_t number = 0;
    for (std::uint64_t shift = 0, digit = 32; digit >= 32; shift += 5, rest_.remove_prefix(1)) {
      digit = digits.find(rest_.at(0));
      number |= (digit & 31) << shift;
    }
    return number;
  }

 private:
  std::string_view rest_;
};

/// For each node of an event's tree, the frame whose self value it is.
std::vector<std::uint64_t> hosts_in_page(const JsonValue& event, const std::vector<bool>& is_inlined) {
  std::vector<std::uint64_t> hosts(1);
  std::vector<std::uint64_t> path;
  for (PackedNumbers nodes{event["nodes"].text()}; !nodes.empty();) {
    const std::uint64_t word = nodes.next();
    path.resize(path.size() - (word % 2 != 0 ? nodes.next() : 0));
    path.push_back(is_inlined.at(word / 2) ? path.back() : word / 2);
    hosts.push_back(path.back());
  }
  return hosts;
}

}  // namespace

Answer from_json(const JsonValue& result) {
  Answer answer;
  for (const JsonValue& event : result["events"].items()) {
    for (const JsonValue& row : event["rows"].items()) {
      add(answer, event["name"].text(), row["symbol"].text(), row["period"].to_uint().value());
    }
    expect_total(answer, event["name"].text(), event["period"].to_uint());
  }
  return answer;
}

Answer from_csv(std::string_view text) {
  const auto lines = split(text, "\n");
  const auto titles = csv_cells(lines.at(0));
  Answer answer;
  for (const std::string_view line : std::span{lines}.subspan(1)) {
    const auto cells = csv_cells(line);
    const auto cell = [&](std::string_view title) {
      return cells.at(static_cast<std::size_t>(std::ranges::find(titles, title) - titles.begin()));
    };
    add(answer, cell("event"), cell("symbol"), number_in(cell("period")));
  }
  return answer;
}

Answer from_text(std::string_view text) {
  Answer answer;
  std::string_view event;
  for (std::string_view line : split_lines(text)) {
    if (line.starts_with("Selected: ")) continue;
    if (!line.starts_with(' ') && line.find(" sample") != std::string_view::npos)
      event = line.substr(0, line.find(": "));
    if (event.empty() || !take_word(line).ends_with('%')) continue;
    take_word(line);
    take_word(line);
    const std::uint64_t period = number_in(take_word(line));
    add(answer, event, line, period);
  }
  return answer;
}

Answer from_script(std::string_view text, Owner owner) {
  constexpr std::string_view inlined = " (inlined)";
  Answer answer;
  std::string_view event;
  std::uint64_t period = 0;
  for (std::string_view line : split_lines(text)) {
    if (trim(line).empty() || line.starts_with(" instruction trace error")) continue;
    if (!line.starts_with('\t')) {
      period = number_in(take_word(line));
      event = take_word(line);
      event.remove_suffix(1);
      if (line.empty()) continue;
    }
    take_word(line);
    if (line.ends_with(inlined) && owner == Owner::compiled_function) continue;
    add(answer, event, line.substr(0, line.rfind(inlined)), std::exchange(period, 0));
  }
  return answer;
}

SelfValues from_folded(std::string_view text) {
  Answer answer;
  for (const std::string_view line : split(text, "\n")) {
    const auto stack = line.substr(0, line.rfind(' '));
    add(answer, "", stack.substr(stack.rfind(';') + 1), number_in(line.substr(stack.size() + 1)));
  }
  return answer[""];
}

Answer from_pprof(const std::string& bytes, Owner owner) {
  const Message profile{bytes};
  const auto strings = profile.texts(6);
  const auto types = profile.messages(1);
  std::map<std::uint64_t, std::string> functions;
  for (const Message& function : profile.messages(5)) functions[function.number(1)] = strings.at(function.number(2));
  std::map<std::uint64_t, std::string> locations;
  for (const Message& location : profile.messages(4)) {
    const auto lines = location.messages(4);
    locations[location.number(1)] =
        functions.at((owner == Owner::innermost_frame ? lines.front() : lines.back()).number(1));
  }
  Answer answer;
  for (const Message& sample : profile.messages(2)) {
    const auto values = sample.numbers(2);
    for (std::size_t column = 1; column < values.size(); column += 2) {
      add(answer, strings.at(types.at(column).number(1)), locations.at(sample.numbers(1).at(0)), values[column]);
    }
  }
  return answer;
}

Answer from_perfetto(const std::string& bytes) {
  struct Sequence {
    std::string event;
    std::map<std::uint64_t, std::string> names, frames, stacks;
    std::map<std::uint64_t, std::uint64_t> counts;
  };
  std::map<std::uint64_t, Sequence> sequences;
  Answer answer;
  for (const Message& packet : Message{bytes}.messages(1)) {
    auto& [event, names, frames, stacks, counts] = sequences[packet.number(10)];
    if (packet.has(59)) event = packet.messages(59).at(0).messages(12).at(0).messages(1).at(0).texts(10).at(0);
    for (const Message& interned : packet.messages(12)) {
      for (const Message& name : interned.messages(5)) names[name.number(1)] = name.texts(2).at(0);
      for (const Message& frame : interned.messages(6)) frames[frame.number(1)] = names.at(frame.number(2));
      for (const Message& stack : interned.messages(7)) stacks[stack.number(1)] = frames.at(stack.numbers(2).back());
    }
    for (const Message& sample : packet.messages(66)) {
      add(answer, event, stacks.at(sample.number(4)),
          sample.number(6) - std::exchange(counts[sample.number(1)], sample.number(6)));
    }
  }
  return answer;
}

Answer from_html(std::string_view page) {
  page.remove_prefix(page.find('>', page.find("application/json")) + 1);
  const JsonValue data = JsonValue::parse(page.substr(0, page.find("</script>")), "the page");
  const JsonValue& profile = data["profile"];
  std::vector<bool> is_inlined;
  for (PackedNumbers frames{profile["frames"].text()}; !frames.empty();) is_inlined.push_back(frames.next() % 4 == 2);
  Answer answer;
  for (const JsonValue& event : profile["events"].items()) {
    const auto hosts = hosts_in_page(event, is_inlined);
    for (PackedNumbers cells{event["cells"].text()}; !cells.empty();) {
      cells.next();  // The thread,
      cells.next();  // and the time.
      for (std::uint64_t count = cells.next(), node = 0; count > 0; --count) {
        const std::uint64_t step = cells.next();
        const std::uint64_t samples = step % 2 != 0 ? cells.next() : 2;
        const std::uint64_t period =
            samples % 2 != 0 ? cells.next() : samples / 2 * event["usual_period"].to_uint().value();
        add(answer, event["name"].text(), profile["names"][hosts.at(node += step / 2)].text(), period);
      }
    }
    expect_total(answer, event["name"].text(), event["period"].to_uint());
  }
  return answer;
}

Answer from_diff(const JsonValue& result) {
  Answer answer;
  for (const JsonValue& row : result["rows"].items()) {
    EXPECT_EQ(row["old"].to_uint(), row["new"].to_uint());
    const std::string& binary = row["dso"].text();
    const bool is_unnamed =
        binary != "[unsampled]" && row["name"].text() == (binary.starts_with('[') ? binary : "[" + binary + "]");
    add(answer, row["event"].text(), is_unnamed ? "[unknown]" : row["name"].text(), row["new"].to_uint().value());
  }
  for (const JsonValue& total : result["totals"].items())
    expect_total(answer, total["name"].text(), total["new"].to_uint());
  answer.erase("off-cpu:blocked");
  return answer;
}

Answer without_offsets(const Answer& answer) {
  Answer joined;
  for (const auto& [event, functions] : answer) {
    for (const auto& [name, period] : functions)
      add(joined, event, name.find("+0x") != std::string::npos ? "[unknown]" : name, period);
  }
  return joined;
}

}  // namespace hodo::test
