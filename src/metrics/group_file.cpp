#include "metrics/group_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"
#include "events/options.hpp"
#include "metrics/machine_constants.hpp"

namespace hodo::metrics {
namespace {

constexpr std::size_t max_group_event_size = 512;

struct Line {
  std::size_t number = 0;
  std::string_view text;
  bool is_stray = false;  ///< It follows a blank line or stands beside the keyword, where LIKWID would not see it.
};

struct Sections {
  std::vector<std::string_view> summary;
  std::vector<Line> events;
  std::vector<Line> definitions;
  std::vector<Line> metrics;
  std::vector<std::string_view> explanation;
  bool requires_no_smt = false;
};

std::vector<std::string_view> words_of(std::string_view text) { return split(text, " \t"); }

/// The part of a line that begins with one of its `words`.
std::string_view text_from(const std::vector<std::string_view>& words, std::size_t first) {
  return {words[first].begin(), words.back().end()};
}

/// Whether the name and formula are in truth the halves of a number such as "1 000".
bool splits_a_number(std::string_view name, std::string_view formula) {
  constexpr std::string_view digits = "0123456789";
  return digits.find(name.back()) != std::string_view::npos && formula.starts_with('0') &&
         std::min(formula.find_first_not_of(digits), formula.size()) == 3;
}

/// Whether the line opens with the keyword. Unless in capitals it must stand alone, since a metric
/// may be called "Long stalls".
bool opens_with(std::string_view line, std::string_view keyword, bool in_any_case = false) {
  const auto word = line.substr(0, line.find_first_of(" \t:"));
  return word == keyword || (equal_ignoring_case(word, keyword) && (in_any_case || line.size() <= word.size() + 1));
}

std::string_view after_keyword(std::string_view line) {
  return trim(line.substr(std::min(line.size() - 1, line.find_first_of(" \t:")) + 1));
}

/// A '#' that is a word of its own begins a comment; "#smt_on" is a constant.
std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, std::min(line.find(" # "), line.find("\t# "))));
}

Sections split_sections(std::string_view text) {
  Sections sections;
  std::vector<Line>* open = nullptr;
  bool after_blank = false;
  const auto lines = split_lines(text);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto line = trim(lines[index]);
    if (line.empty()) after_blank = open != nullptr && !open->empty();
    if (line.empty() || line.starts_with('#')) continue;
    if (opens_with(line, "LONG")) {
      sections.explanation.assign(lines.begin() + static_cast<std::ptrdiff_t>(index), lines.end());
      sections.explanation.front() = after_keyword(line);
      for (auto& prose : sections.explanation) prose = prose.substr(0, prose.find_last_not_of(" \t") + 1);
      break;
    }
    if (opens_with(line, "SHORT", open == nullptr)) {
      sections.summary.push_back(after_keyword(line));
    } else if (opens_with(line, "REQUIRE_NOHT")) {
      sections.requires_no_smt = true;
    } else if (line == "DEFINE") {
      open = &sections.definitions;
      after_blank = false;
    } else if (opens_with(line, "EVENTSET") || opens_with(line, "METRICS")) {
      open = opens_with(line, "METRICS") ? &sections.metrics : &sections.events;
      after_blank = false;
      // What follows the keyword may be a remark, or the section's first line.
      const auto rest = after_keyword(without_comment(line));
      if (!rest.empty() && !rest.starts_with('#')) open->push_back({index + 1, rest, true});
    } else if (open != nullptr) {
      open->push_back({index + 1, without_comment(line), after_blank});
    }
  }
  return sections;
}

std::string_view counter_of(std::string_view variable) { return variable.substr(0, variable.find(':')); }

/// Takes a closing "[unit]" off the name.
void split_unit(Metric& metric) {
  const auto open = metric.name.rfind('[');
  if (open == std::string::npos || open == 0 || !metric.name.ends_with(']')) return;
  metric.unit = metric.name.substr(open + 1, metric.name.size() - open - 2);
  metric.name = std::string{trim(std::string_view{metric.name}.substr(0, open))};
  metric.is_share = metric.unit.starts_with("% of ");
}

class GroupFileParser {
 public:
  explicit GroupFileParser(const std::string& file_name) : file_name_{file_name} {}

  GroupDefinition parse(std::string_view text) && {
    require_plain_text(text, file_name_);
    if (text.size() > max_group_file_size) throw fault(0, "it is larger than 1 MiB");
    const std::string plain = with_plain_spaces(text);
    const auto sections = split_sections(plain);
    if (sections.events.empty()) {
      throw fault(0, "it has no EVENTSET with an event in it",
                  "write a line EVENTSET, then lines such as 'PMC0 cycles'");
    }
    if (sections.events.size() > max_group_events || sections.metrics.size() > max_group_metrics) {
      throw fault(0, fmt::format("it has more than {} events or {} metrics", max_group_events, max_group_metrics));
    }
    const auto file = base_name(file_name_);
    group_.name = file.substr(0, file.find('.', 1));
    group_.summary = fmt::format("{}", fmt::join(sections.summary, " "));
    group_.explanation = trim(fmt::format("{}", fmt::join(sections.explanation, "\n")));
    group_.requires_no_smt = sections.requires_no_smt;
    for (const auto& line : sections.events) read_event(line);
    for (const auto& line : sections.definitions) read_definition(line);
    for (const auto& line : sections.metrics) read_metric(line);
    drop_parked_events();
    return std::move(group_);
  }

 private:
  struct Declaration {
    Line line;
    bool is_used = false;
  };

  struct Defined {
    Formula formula;
    std::size_t size = 0;
  };

  [[nodiscard]] Error fault(std::size_t line, const std::string& cause, std::string remedy = {}) const {
    return typed_file_error(file_name_, line, cause, std::move(remedy));
  }

  void warn(const Line& line, std::string code, std::string_view message, std::string remedy) {
    group_.ledger.add(
        {std::move(code),
         "{subject}, {detail}",
         std::move(remedy),
         {.subject = std::string{file_name_}, .detail = fmt::format("line {}: {}", line.number, message)}});
  }

  void ignore(const Line& line) {
    warn(line, "group-line-ignored",
         fmt::format("'{}' is ignored, as it follows a blank line or a keyword", fit_width(line.text, 60)),
         "move it to the other lines of its section, or put prose under LONG");
  }

  void declare(const Line& line, std::string_view variable, std::string_view event) {
    // A counter name of LIKWID's tells the resolver the unit, and that user mode is meant. Any other word only names.
    const auto counter = events::CounterName::parse(counter_of(variable));
    const auto options = variable.substr(counter_of(variable).size());
    auto text = counter ? fmt::format("{}:{}", event, variable) : fmt::format("{}{}", event, options);
    auto name = !options.empty() || (counter && counter->unit) ? text : std::string{event};
    by_counter_.emplace(to_upper(counter_of(variable)), group_.events.size());
    if (!is_constant(name)) by_event_name_.emplace(name, group_.events.size());
    group_.events.push_back({std::string{variable}, std::move(text), std::move(name)});
    declarations_.push_back({line});
    variables_.emplace_back(variable);
  }

  void read_event(const Line& line) {
    const std::string plain = with_plain_punctuation(line.text);
    const auto words = words_of(plain);
    if (words.size() != 2 && line.is_stray) return ignore(line);
    if (words.size() != 2) {
      throw fault(line.number, fmt::format("'{}' is not a counter and an event", fit_width(line.text, 60)),
                  "write two words, such as 'PMC0 cycles'; formulas go under METRICS");
    }
    if (words[0].size() + words[1].size() > max_group_event_size) {
      throw fault(line.number, fmt::format("the counter and event are longer than {} bytes", max_group_event_size));
    }
    if (!by_counter_.contains(to_upper(counter_of(words[0])))) return declare(line, words[0], words[1]);
    if (line.is_stray) return ignore(line);
    reused_counters_.insert(to_upper(counter_of(words[0])));
    warn(line, "group-counter-reused",
         fmt::format("{} is used twice, so metrics that need it are unavailable", counter_of(words[0])),
         "give each event a counter name of its own");
  }

  /// By its counter with or without the options, or by its event's name.
  [[nodiscard]] std::optional<std::size_t> find_declared(std::string_view variable) const {
    const auto counter = by_counter_.find(to_upper(counter_of(variable)));
    if (counter != by_counter_.end() && (variable == counter_of(variable) || variable == variables_[counter->second])) {
      return counter->second;
    }
    const auto event = by_event_name_.find(variable);
    return event != by_event_name_.end() ? std::optional{event->second} : std::nullopt;
  }

  /// LIKWID counts these whether or not a group asks for them.
  static std::string_view implicit_event(std::string_view variable) {
    const auto name = to_upper(variable);
    return name == "FIXC0" ? "instructions" : name == "FIXC1" ? "cycles" : name == "FIXC2" ? "ref-cycles" : "";
  }

  [[nodiscard]] bool is_known(std::string_view variable) const {
    return find_declared(variable) || defined_.contains(variable) || is_constant(variable) ||
           !implicit_event(variable).empty();
  }

  [[nodiscard]] bool is_sound_formula(std::string_view text) const {
    try {
      const auto variables = Formula::parse(text, variables_).variables();
      return std::all_of(variables.begin(), variables.end(), [this](auto& variable) { return is_known(variable); });
    } catch (const Error&) {
      return false;
    }
  }

  /// For LIKWID the formula is the last word, so "A / B" would silently mean B. We take all the words that operators
  /// join. Gives the number of words before them.
  [[nodiscard]] std::size_t words_in_name(const std::vector<std::string_view>& words) const {
    const auto is_joint = [&](std::size_t word) {
      if (words[word - 1].ends_with(']')) return false;
      const auto is_keyword = [](std::string_view text) { return text == "if" || text == "else"; };
      return std::string_view{"+-*/%^(,<>=&|"}.find(words[word - 1].back()) != std::string_view::npos ||
             std::string_view{"+-*/%^),<>=!&|"}.find(words[word].front()) != std::string_view::npos ||
             is_keyword(words[word - 1]) || is_keyword(words[word]) ||
             (words[word].front() == '(' && find_operation(words[word - 1], Precedence::call) != nullptr);
    };
    std::size_t first = words.size() - 1;
    while (first > 1 && is_joint(first)) --first;
    if (first + 1 < words.size() && (words[first] == "-" || words[first] == "+")) ++first;
    // A name may itself end in "Share %", "Rate =" or "Loads -". That is so if the rest is sound and the whole is not.
    for (std::size_t next = first + 1; next < std::min(first + 3, words.size()); ++next) {
      const auto last = words[next - 1];
      const bool may_end_name =
          last == "-" || last == "=" || last.ends_with('%') || (words[next].front() == '-' && words[next].size() > 1);
      if (may_end_name && !is_sound_formula(text_from(words, first)) && is_sound_formula(text_from(words, next))) {
        return next;
      }
    }
    return first;
  }

  Formula bind_variable(const Line& line, std::string_view variable) {
    if (const auto found = defined_.find(variable); found != defined_.end()) {
      // Definitions that use each other can double in size with every line.
      expanded_size_ += found->second.size;
      if (expanded_size_ > max_group_file_size)
        throw fault(line.number, "written out in full, the formulas pass 1 MiB");
      return found->second.formula;
    }
    if (reused_counters_.contains(to_upper(counter_of(variable)))) {
      return Formula::variable(fmt::format("#which event {} stands for", counter_of(variable)));
    }
    if (!find_declared(variable) && !implicit_event(variable).empty()) declare({}, variable, implicit_event(variable));
    if (const auto index = find_declared(variable)) {
      declarations_[*index].is_used = true;
      return Formula::variable(group_.events[*index].variable);
    }
    // One a line is enough to act on, and keeps the ledger as short as the file.
    if (!is_constant(variable) && std::exchange(last_line_warned_, line.number) != line.number) {
      warn(line, "group-variable-unknown",
           fmt::format("'{}' is not in the EVENTSET, so the metric is unavailable", variable),
           events::suggestion(variable, variables_, "declare it under EVENTSET"));
    }
    return Formula::variable(std::string{variable});
  }

  Formula read_formula(const Line& line, std::string_view text) {
    Formula formula;
    try {
      formula = Formula::parse(text, variables_);
    } catch (const Error& error) {
      throw fault(line.number, error.what(), error.remedy());
    }
    return formula.bind([&](std::string_view variable) { return bind_variable(line, variable); });
  }

  void read_definition(const Line& line) {
    const std::string plain = with_plain_punctuation(line.text);
    const auto words = words_of(plain);
    if (words.size() < 2 || is_known(words[0])) {
      throw fault(line.number, fmt::format("'{}' is not a new name and a formula", fit_width(line.text, 60)),
                  "write a line such as 'slots 4*FIXC1'");
    }
    const Formula formula = read_formula(line, text_from(words, 1));
    defined_.emplace(words[0], Defined{formula, formula.text().size()});
  }

  void read_metric(const Line& line) {
    // The formula is read in ASCII, and the name kept as typed. Both forms have the same words.
    const std::string plain = with_plain_punctuation(line.text);
    const auto words = words_of(plain);
    const std::size_t name_size = words_in_name(words);
    const auto formula = text_from(words, name_size);
    if (line.is_stray && (name_size == 0 || !is_sound_formula(formula))) return ignore(line);
    if (name_size == 0) {
      throw fault(line.number, fmt::format("'{}' is not a name and a formula", fit_width(line.text, 60)),
                  "write a line such as 'Faults per second [1/s] PMC0/time'");
    }
    auto name = words_of(line.text);
    name.resize(name_size);
    if (splits_a_number(name.back(), formula)) {
      throw fault(line.number, fmt::format("a number in '{}' has a space in it", fit_width(line.text, 60)),
                  "write 1000, not 1 000");
    }
    Metric metric{.name = fmt::format("{}", fmt::join(name, " "))};
    split_unit(metric);
    metric.formula = read_formula(line, formula);
    group_.metrics.push_back(std::move(metric));
  }

  /// People park events below a blank line. One that a formula uses was not meant that way.
  void drop_parked_events() {
    std::vector<EventDefinition> kept;
    for (std::size_t index = 0; index < declarations_.size(); ++index) {
      if (declarations_[index].line.is_stray && !declarations_[index].is_used) {
        ignore(declarations_[index].line);
      } else {
        kept.push_back(std::move(group_.events[index]));
      }
    }
    group_.events = std::move(kept);
  }

  const std::string& file_name_;
  GroupDefinition group_;
  std::vector<Declaration> declarations_;  ///< One for each of the group's events, as is `variables_`.
  std::vector<std::string> variables_;
  std::map<std::string, std::size_t> by_counter_;  ///< In capitals, and without options.
  std::map<std::string, std::size_t, std::less<>> by_event_name_;
  std::map<std::string, Defined, std::less<>> defined_;
  std::size_t expanded_size_ = 0;
  std::set<std::string> reused_counters_;
  std::size_t last_line_warned_ = 0;
};

}  // namespace

GroupDefinition parse_group_file(std::string_view text, const std::string& file_name) {
  return GroupFileParser{file_name}.parse(text);
}

}  // namespace hodo::metrics
