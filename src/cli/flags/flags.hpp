#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/error.hpp"

namespace hodo::cli {

/// "bad value 'TEXT' for FLAG". `names` may list several spellings, as in Flags.
[[nodiscard]] UsageError bad_value(std::string_view names, std::string_view text, const std::string& remedy);

struct NumberRange {
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  /// Throws `bad_value` unless `text` is a whole number in the range.
  [[nodiscard]] std::uint64_t parse(std::string_view names, std::string_view text) const;
};

/// The index of `text`, in any letter case, among `choices` such as "text|json|csv". Throws `bad_value`.
[[nodiscard]] std::size_t parse_choice(std::string_view names, std::string_view text, std::string_view choices);

/// A command's flags, parsed by getopt_long, whose rules are perf's. The same table yields help, manual pages and
/// completions. `names` is "-i,--input": at most one short name, and any number of long ones. It is kept as a view.
class Flags {
 public:
  using Handler = std::function<void(const std::string&)>;
  enum class Takes { nothing, value, attached_value };
  struct Entry {
    char letter = 0;
    std::vector<std::string> long_names;
    Takes takes = Takes::nothing;
    std::string value_name;
    std::string help;
    Handler handler;
    bool is_output = false;
    std::function<std::string()> if_absent{};
  };
  /// The files that the words name. An operand counts as an input, and so does a command's program.
  struct Files {
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };

  /// Sets `target` to `value` when given.
  void flag(std::string_view names, bool& target, std::string_view help, bool value = true);
  void flag(std::string_view names, std::function<void()> action, std::string_view help);

  /// The handler throws UsageError for a bad value.
  void option(std::string_view names, std::string_view value_name, Handler handler, std::string_view help);
  void option(std::string_view names, std::string_view value_name, std::string& target, std::string_view help);
  /// May be repeated.
  void option(std::string_view names, std::string_view value_name, std::vector<std::string>& target,
              std::string_view help);
  void option(std::string_view names, std::string_view value_name, std::uint64_t& target, std::string_view help);
  void option(std::string_view names, std::string_view value_name, std::optional<std::uint64_t>& target,
              std::string_view help);
  void option(std::string_view names, std::string_view value_name, double& target, std::string_view help);
  /// Numbers and ranges, as in 0,2-3. May be repeated.
  void option(std::string_view names, std::string_view value_name, std::vector<int>& target, std::string_view help);
  /// `Number` must be able to hold the whole range.
  template <class Number>
  void bounded(std::string_view names, std::string_view value_name, Number& target, NumberRange range,
               std::string_view help) {
    option(
        names, value_name,
        [=, &target](const std::string& text) { target = static_cast<Number>(range.parse(names, text)); }, help);
  }
  template <class Number>
  void bounded(std::string_view names, std::string_view value_name, std::optional<Number>& target, NumberRange range,
               std::string_view help) {
    option(
        names, value_name,
        [=, &target](const std::string& text) { target = static_cast<Number>(range.parse(names, text)); }, help);
  }
  /// `choices` is as for `parse_choice`, in the order of the target's values.
  template <class Choice>
  void choice(std::string_view names, std::string_view choices, Choice& target, std::string_view help) {
    option(
        names, choices,
        [=, &target](const std::string& text) { target = static_cast<Choice>(parse_choice(names, text, choices)); },
        help);
  }
  void duration(std::string_view names, std::optional<std::chrono::nanoseconds>& target,
                std::chrono::nanoseconds bare_unit, std::string_view help);
  /// A value only if attached, as in `--itrace=b` or `-z3`; otherwise the handler gets "".
  void optional_value(std::string_view names, std::string_view value_name, Handler handler, std::string_view help);

  /// A file to write. Any other option whose value is a "FILE" is taken to be read.
  void output_file(std::string_view names, std::string& target, std::string_view help);
  /// `if_absent` gives the file to read if the flag is not given.
  void input_file(std::string_view names, std::string& target, std::function<std::string()> if_absent,
                  std::string_view help);

  /// Words that are not flags, wherever they stand. Without this or `command_line` they are refused.
  void operands(std::vector<std::string>& target);
  /// The first word that is not a flag, and all after it.
  void command_line(std::vector<std::string>& target);

  /// Throws UsageError.
  Files parse(std::span<const std::string> words) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  void add(std::string_view names, Takes takes, std::string_view value_name, Handler handler, std::string_view help);
  [[noreturn]] void refuse(const std::string& word) const;

  std::vector<Entry> entries_;
  std::vector<std::string>* operands_ = nullptr;
  bool stops_at_operand_ = false;
};

}  // namespace hodo::cli
