#include "cli/flags/flags.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::cli {
namespace {

/// getopt_long returns this plus the entry's index for a long name.
constexpr int first_long_code = 256;

/// A handler that stores what `parse` makes of the text, or says what was expected.
template <class Target, class Parse>
Flags::Handler parsed_into(Target& target, std::string_view names, const char* expected, Parse parse) {
  return [&target, names, expected, parse](const std::string& text) {
    const auto value = parse(text);
    if (!value) throw bad_value(names, text, fmt::format("give {}", expected));
    target = *value;
  };
}

}  // namespace

UsageError bad_value(std::string_view names, std::string_view text, const std::string& remedy) {
  return {fmt::format("bad value '{}' for {}", text, split(names, ",").back()), "", remedy};
}

std::uint64_t NumberRange::parse(std::string_view names, std::string_view text) const {
  const auto number = parse_unsigned(text);
  if (number && *number >= least && *number <= most) return *number;
  throw bad_value(names, text, fmt::format("give a number from {} to {}", least, most));
}

std::size_t parse_choice(std::string_view names, std::string_view text, std::string_view choices) {
  const auto words = split(choices, "|");
  const auto found = std::find(words.begin(), words.end(), to_lower(text));
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  throw bad_value(names, text,
                  fmt::format("use {} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back()));
}

void Flags::add(std::string_view names, Takes takes, std::string_view value_name, Handler handler,
                std::string_view help) {
  Entry entry{0, {}, takes, std::string{value_name}, std::string{help}, std::move(handler)};
  for (const auto name : split(names, ",")) {
    if (name.starts_with("--")) {
      entry.long_names.emplace_back(name.substr(2));
    } else {
      entry.letter = name.back();
    }
  }
  constexpr std::size_t most_usual = 128;  // Growing step by step would touch twice as many pages.
  entries_.reserve(most_usual);
  entries_.push_back(std::move(entry));
}

void Flags::flag(std::string_view names, bool& target, std::string_view help, bool value) {
  flag(names, [&target, value] { target = value; }, help);
}

void Flags::flag(std::string_view names, std::function<void()> action, std::string_view help) {
  add(names, Takes::nothing, "", [action = std::move(action)](const std::string&) { action(); }, help);
}

void Flags::option(std::string_view names, std::string_view value_name, Handler handler, std::string_view help) {
  add(names, Takes::value, value_name, std::move(handler), help);
}

void Flags::option(std::string_view names, std::string_view value_name, std::string& target, std::string_view help) {
  option(names, value_name, [&target](const std::string& text) { target = text; }, help);
}

void Flags::option(std::string_view names, std::string_view value_name, std::vector<std::string>& target,
                   std::string_view help) {
  option(names, value_name, [&target](const std::string& text) { target.push_back(text); }, help);
}

void Flags::option(std::string_view names, std::string_view value_name, std::uint64_t& target, std::string_view help) {
  option(names, value_name, parsed_into(target, names, "a whole number", parse_unsigned), help);
}

void Flags::option(std::string_view names, std::string_view value_name, std::optional<std::uint64_t>& target,
                   std::string_view help) {
  option(names, value_name, parsed_into(target, names, "a whole number", parse_unsigned), help);
}

void Flags::option(std::string_view names, std::string_view value_name, double& target, std::string_view help) {
  option(names, value_name, parsed_into(target, names, "a number", parse_double), help);
}

void Flags::option(std::string_view names, std::string_view value_name, std::vector<int>& target,
                   std::string_view help) {
  const auto add_numbers = [&target, names](const std::string& text) {
    const auto numbers = parse_number_list(text);
    if (!numbers || numbers->empty()) throw bad_value(names, text, "give at most 65,536 numbers, as in 0,2-3");
    target.insert(target.end(), numbers->begin(), numbers->end());
  };
  option(names, value_name, add_numbers, help);
}

void Flags::duration(std::string_view names, std::optional<std::chrono::nanoseconds>& target,
                     std::chrono::nanoseconds bare_unit, std::string_view help) {
  const auto parse = [bare_unit](std::string_view text) { return parse_duration(text, bare_unit); };
  option(names, "TIME", parsed_into(target, names, "a time such as 500ms or 2s", parse), help);
}

void Flags::optional_value(std::string_view names, std::string_view value_name, Handler handler,
                           std::string_view help) {
  add(names, Takes::attached_value, value_name, std::move(handler), help);
}

void Flags::operands(std::vector<std::string>& target) { operands_ = &target; }

void Flags::command_line(std::vector<std::string>& target) {
  operands_ = &target;
  stops_at_operand_ = true;
}

void Flags::output_file(std::string_view names, std::string& target, std::string_view help) {
  option(names, "FILE", target, help);
  entries_.back().is_output = true;
}

void Flags::input_file(std::string_view names, std::string& target, std::function<std::string()> if_absent,
                       std::string_view help) {
  option(names, "FILE", target, help);
  entries_.back().if_absent = std::move(if_absent);
}

Flags::Files Flags::parse(std::span<const std::string> words) const {
  std::string letters = stops_at_operand_ ? "+:" : ":";
  std::vector<::option> long_names;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto colons = static_cast<std::size_t>(entries_[i].takes);  // Takes is in getopt's order.
    if (entries_[i].letter != 0) letters.append(1, entries_[i].letter).append(colons, ':');
    for (const auto& name : entries_[i].long_names) {
      long_names.push_back({name.c_str(), static_cast<int>(colons), nullptr, first_long_code + static_cast<int>(i)});
    }
  }
  long_names.push_back({});

  std::vector<char*> argv{const_cast<char*>("hodo")};
  for (const auto& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  Files files;
  std::vector<const Entry*> given;
  const auto take = [&](const Entry& entry, const std::string& value) {
    entry.handler(value);
    given.push_back(&entry);
    if (entry.value_name == "FILE") (entry.is_output ? files.outputs : files.inputs).push_back(value);
  };
  optind = 0;
  for (int code = 0; (code = ::getopt_long(argc, argv.data(), letters.c_str(), long_names.data(), nullptr)) != -1;) {
    const std::string word = argv[static_cast<std::size_t>(optind) - 1];
    if (code == ':') throw UsageError{fmt::format("{} needs a value", word), ""};
    if (code == '?')
      refuse(optopt > 0 && optopt < first_long_code ? std::string{'-', static_cast<char>(optopt)} : word);
    const auto entry = code >= first_long_code
                           ? entries_.begin() + (code - first_long_code)
                           : std::find_if(entries_.begin(), entries_.end(), [&](auto& e) { return e.letter == code; });
    // perf takes -z=3.
    take(*entry,
         optarg == nullptr
             ? ""
             : optarg + (code < first_long_code && entry->takes == Takes::attached_value && *optarg == '=' ? 1 : 0));
  }
  if (operands_ != nullptr) {
    operands_->insert(operands_->end(), argv.begin() + optind, argv.end() - 1);
    files.inputs.insert(files.inputs.end(), argv.begin() + optind,
                        argv.begin() + (stops_at_operand_ ? std::min(optind + 1, argc) : argc));
  } else if (optind < argc) {
    throw UsageError{fmt::format("unexpected word '{}'", argv[static_cast<std::size_t>(optind)]), ""};
  }
  for (const Entry& entry : entries_) {
    if (entry.if_absent && std::ranges::find(given, &entry) == given.end()) take(entry, entry.if_absent());
  }
  return files;
}

void Flags::refuse(const std::string& word) const {
  const auto typed = word.substr(0, word.find('='));
  std::vector<std::string> known;
  for (const auto& entry : entries_) {
    for (const auto& name : entry.long_names) known.push_back("--" + name);
  }
  if (std::find(known.begin(), known.end(), typed) != known.end()) {
    throw UsageError{fmt::format("{} takes no value", typed), ""};
  }
  for (const auto& entry : entries_) {
    if (entry.help.empty() && !entry.long_names.empty()) std::erase(known, "--" + entry.long_names[0]);
  }
  const auto close = typed.size() > 2 ? closest_names(typed, known, 1) : std::vector<std::string>{};
  throw UsageError{fmt::format("unknown flag '{}'", typed), "",
                   close.empty() ? "" : fmt::format("did you mean {}?", close[0])};
}

}  // namespace hodo::cli
