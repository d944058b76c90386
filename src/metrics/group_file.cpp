#include "metrics/group_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "events/options.hpp"
#include "metrics/machine_constants.hpp"

namespace hodo::metrics {
namespace {

struct Line {
  std::size_t number = 0;
  std::string_view text;
  bool after_blank = false;  ///< For LIKWID, its section had ended.
};

struct Sections {
  std::vector<std::string_view> summary;
  std::vector<Line> events;
  std::vector<Line> metrics;
  std::vector<std::string_view> explanation;
  bool requires_no_smt = false;
};

std::vector<std::string_view> words_of(std::string_view text) { return split(text, " \t"); }

/// Whether the line opens with the keyword. Unless in capitals it must stand alone, since a metric
/// may be called "Long stalls".
bool opens_with(std::string_view line, std::string_view keyword, bool in_any_case = false) {
  const auto word = line.substr(0, line.find_first_of(" \t:"));
  return word == keyword || (equal_ignoring_case(word, keyword) && (in_any_case || line.size() <= word.size() + 1));
}

std::string_view after_keyword(std::string_view line) {
  return trim(line.substr(std::min(line.size() - 1, line.find_first_of(" \t:")) + 1));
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
      break;
    }
    if (opens_with(line, "SHORT", open == nullptr)) {
      sections.summary.push_back(after_keyword(line));
    } else if (opens_with(line, "REQUIRE_NOHT")) {
      sections.requires_no_smt = true;
    } else if (opens_with(line, "EVENTSET") || opens_with(line, "METRICS")) {
      open = opens_with(line, "METRICS") ? &sections.metrics : &sections.events;
      after_blank = false;
    } else if (open != nullptr) {
      // A '#' that begins a word of its own begins a comment; "#smt_on" is a constant.
      const auto comment = std::min(line.find(" # "), line.find("\t# "));
      open->push_back({index + 1, trim(line.substr(0, comment)), after_blank});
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
    const auto sections = split_sections(text);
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
    for (const auto& line : sections.metrics) read_metric(line);
    drop_parked_events();
    return std::move(group_);
  }

 private:
  struct Declaration {
    Line line;
    bool is_used = false;
  };

  [[nodiscard]] Error fault(std::size_t line, const std::string& cause, std::string remedy = {}) const {
    return {fmt::format("cannot read the group '{}'", file_name_),
            line == 0 ? cause : fmt::format("line {}: {}", line, cause), std::move(remedy)};
  }

  void warn(const Line& line, std::string code, std::string_view message, std::string remedy) {
    group_.ledger.add(
        {std::move(code), fmt::format("{}, line {}: {}", file_name_, line.number, message), std::move(remedy)});
  }

  void ignore(const Line& line) {
    warn(line, "group-line-ignored",
         fmt::format("'{}' is ignored, as a blank line ended its section", fit_width(line.text, 60)),
         "remove the blank line, or put prose under LONG");
  }

  void declare(const Line& line, std::string_view variable, std::string_view event) {
    // A counter name of LIKWID's tells the resolver the unit, and that user mode is meant. Any other word only names.
    const auto counter = events::CounterName::parse(counter_of(variable));
    const auto options = variable.substr(counter_of(variable).size());
    auto text = counter ? fmt::format("{}:{}", event, variable) : fmt::format("{}{}", event, options);
    auto name = !options.empty() || (counter && counter->unit) ? text : std::string{event};
    group_.events.push_back({std::string{variable}, std::move(text), std::move(name)});
    declarations_.push_back({line});
    variables_.emplace_back(variable);
  }

  void read_event(const Line& line) {
    const auto words = words_of(line.text);
    if (words.size() != 2 && line.after_blank) return ignore(line);
    if (words.size() != 2) {
      throw fault(line.number, fmt::format("'{}' is not a counter and an event", fit_width(line.text, 60)),
                  "write two words, such as 'PMC0 cycles'; formulas go under METRICS");
    }
    const auto same_counter = [&](const std::string& other) {
      return equal_ignoring_case(counter_of(other), counter_of(words[0]));
    };
    if (std::none_of(variables_.begin(), variables_.end(), same_counter)) return declare(line, words[0], words[1]);
    if (line.after_blank) return ignore(line);
    reused_counters_.insert(to_upper(counter_of(words[0])));
    warn(line, "group-counter-reused",
         fmt::format("{} is used twice, so metrics that need it are unavailable", counter_of(words[0])),
         "give each event a counter name of its own");
  }

  /// By its counter with or without the options, or by its event's name.
  [[nodiscard]] std::optional<std::size_t> find_declared(std::string_view variable) const {
    for (const bool by_event : {false, true}) {
      for (std::size_t index = 0; index < group_.events.size(); ++index) {
        const auto& event = group_.events[index];
        if (by_event ? event.name == variable && !is_constant(variable)
                     : event.variable == variable || equal_ignoring_case(counter_of(event.variable), variable)) {
          return index;
        }
      }
    }
    return std::nullopt;
  }

  /// LIKWID counts these whether or not a group asks for them.
  static std::string_view implicit_event(std::string_view variable) {
    const auto name = to_upper(variable);
    return name == "FIXC0" ? "instructions" : name == "FIXC1" ? "cycles" : name == "FIXC2" ? "ref-cycles" : "";
  }

  [[nodiscard]] bool is_known(std::string_view variable) const {
    return find_declared(variable) || is_constant(variable) || !implicit_event(variable).empty();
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
  /// join.
  [[nodiscard]] std::size_t formula_start(const Line& line) const {
    const auto words = words_of(line.text);
    const auto offset = [&](std::size_t word) {
      return static_cast<std::size_t>(words[word].data() - line.text.data());
    };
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
      if (may_end_name && !is_sound_formula(line.text.substr(offset(first))) &&
          is_sound_formula(line.text.substr(offset(next)))) {
        return offset(next);
      }
    }
    return offset(first);
  }

  Formula bind_variable(const Line& line, std::string_view variable) {
    if (reused_counters_.contains(to_upper(counter_of(variable)))) {
      return Formula::variable(fmt::format("#which event {} stands for", counter_of(variable)));
    }
    if (!find_declared(variable) && !implicit_event(variable).empty()) declare({}, variable, implicit_event(variable));
    if (const auto index = find_declared(variable)) {
      declarations_[*index].is_used = true;
      return Formula::variable(group_.events[*index].variable);
    }
    if (!is_constant(variable)) {
      warn(line, "group-variable-unknown",
           fmt::format("'{}' is not in the EVENTSET, so the metric is unavailable", variable),
           events::suggestion(variable, variables_, "declare it under EVENTSET"));
    }
    return Formula::variable(std::string{variable});
  }

  void read_metric(const Line& line) {
    const auto start = formula_start(line);
    if (line.after_blank && (start == 0 || !is_sound_formula(line.text.substr(start)))) return ignore(line);
    if (start == 0) {
      throw fault(line.number, fmt::format("'{}' is not a name and a formula", fit_width(line.text, 60)),
                  "write a line such as 'Faults per second [1/s] PMC0/time'");
    }
    Metric metric{.name = fmt::format("{}", fmt::join(words_of(line.text.substr(0, start)), " "))};
    split_unit(metric);
    try {
      metric.formula = Formula::parse(line.text.substr(start), variables_);
    } catch (const Error& error) {
      throw fault(line.number, error.what(), error.remedy());
    }
    metric.formula = metric.formula.bind([&](std::string_view variable) { return bind_variable(line, variable); });
    group_.metrics.push_back(std::move(metric));
  }

  /// People park events below a blank line. One that a formula uses was not meant that way.
  void drop_parked_events() {
    std::vector<EventDefinition> kept;
    for (std::size_t index = 0; index < declarations_.size(); ++index) {
      if (declarations_[index].line.after_blank && !declarations_[index].is_used) {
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
  std::set<std::string> reused_counters_;
};

}  // namespace

GroupDefinition parse_group_file(std::string_view text, const std::string& file_name) {
  return GroupFileParser{file_name}.parse(text);
}

}  // namespace hodo::metrics
