#include "trace/input/itrace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/core/error.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"

namespace hodo::trace {
namespace {

class ItraceParser {
 public:
  explicit ItraceParser(std::string_view letters) : whole_{letters}, rest_{letters} {}

  ItraceOptions parse() {
    for (skip_separators(); !rest_.empty(); skip_separators()) {
      const char letter = rest_.front();
      rest_.remove_prefix(1);
      apply(letter);
    }
    return options_;
  }

 private:
  void apply(char letter) {
    switch (letter) {
      case 'i': read_period(); break;
      case 'b': options_.branches = true; break;
      case 'c': options_.branches = options_.only_calls = true; break;
      case 'r': options_.branches = options_.only_returns = true; break;
      case 'x': options_.transactions = true; break;
      case 'w': options_.ptwrites = true; break;
      case 'p': options_.power_events = true; break;
      case 'I': options_.interrupt_events = true; break;
      case 'e': read_error_flags(); break;
      case 'd': read_log_flags(); break;
      case 'g': read_entries(letter, options_.chains, options_.chain_entries); break;
      case 'G': read_entries(letter, options_.chains_on_recorded, options_.chain_entries); break;
      case 'l': read_entries(letter, options_.last_branches, options_.last_branch_entries); break;
      case 'L': read_entries(letter, options_.last_branches_on_recorded, options_.last_branch_entries); break;
      case 's': read_skip(); break;
      case 'q':
        options_.detail =
            options_.detail == pt::Detail::instructions ? pt::Detail::packet_addresses : pt::Detail::psb_addresses;
        break;
      case 'Z': options_.ignore_time = true; break;
      // Cycles are always counted to the last timing packet, which is what this asks for.
      case 'A':
      // PEBS in the trace, which the ledger reports as passed over.
      case 'o':
      // Cache, TLB and memory events, which only other kinds of trace hold.
      case 'f':
      case 'm':
      case 't':
      case 'a':
      case 'M': break;
      default:
        refuse(fmt::format("'{}' is not one of its letters", printable({&letter, 1})),
               "use i (instructions), b (branches), c (calls), r (returns), x (transactions), w (PTWRITE), p (power), "
               "e (errors), g (call chains), l (last branches) or s (skip), as in --itrace=i100usg");
    }
  }

  void read_period() {
    using Unit = ItraceOptions::PeriodUnit;
    options_.instructions = true;
    const auto count = number();
    if (!count) return;
    skip_separators();
    std::uint64_t scale = 1;
    if (take("i")) {
      options_.period_unit = Unit::instructions;
    } else if (take("t")) {
      options_.period_unit = Unit::ticks;
    } else {
      options_.period_unit = Unit::nanoseconds;
      if (take("ms")) {
        scale = 1'000'000;
      } else if (take("us")) {
        scale = 1'000;
      } else if (!take("ns") && !rest_.empty()) {
        refuse(fmt::format("the period {} has no unit", *count),
               "follow it with i (instructions), t (ticks), ms, us or ns");
      }
    }
    if (__builtin_mul_overflow(*count, scale, &options_.period)) refuse("the period is too long", "use a shorter one");
  }

  void read_entries(char letter, bool& wanted, std::uint32_t& entries) {
    wanted = true;
    const auto count = number();
    if (!count) return;
    if (*count == 0 || *count > ItraceOptions::max_entries) {
      refuse(fmt::format("'{}' cannot take {} entries", letter, *count),
             fmt::format("give a number from 1 to {}", ItraceOptions::max_entries));
    }
    entries = static_cast<std::uint32_t>(*count);
  }

  void read_skip() {
    const auto count = number();
    if (!count) refuse("'s' has no number", "say how many samples to skip, as in s1000");
    options_.skip = *count;
  }

  void read_error_flags() {
    options_.errors = true;
    while (const auto flag = signed_flag()) {
      if (flag->letter == 'o') options_.hide_overflows = !flag->on;
      if (flag->letter == 'l') options_.hide_lost_data = !flag->on;
      if (flag->letter == 'a') options_.repeat_errors = flag->on;
    }
  }

  void read_log_flags() {
    options_.log = true;
    while (signed_flag()) continue;
  }

  struct SignedFlag {
    bool on;
    char letter;
  };
  std::optional<SignedFlag> signed_flag() {
    skip_separators();
    const bool on = take("+");
    if (!on && !take("-")) return std::nullopt;
    if (rest_.empty() || rest_.front() < 'a' || rest_.front() > 'z') {
      refuse("a '+' or '-' has no flag after it", "follow it with a lower-case letter, as in e-o");
    }
    const SignedFlag flag{on, rest_.front()};
    rest_.remove_prefix(1);
    return flag;
  }

  std::optional<std::uint64_t> number() {
    skip_separators();
    const auto digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    if (digits.empty()) return std::nullopt;
    rest_.remove_prefix(digits.size());
    const auto value = parse_unsigned(digits);
    if (!value) refuse(fmt::format("{} is too large", digits), "use a number below 2^64");
    return value;
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void skip_separators() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,\t"), rest_.size())); }

  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const {
    throw UsageError{fmt::format("cannot use --itrace={}", printable(whole_)), cause, remedy};
  }

  std::string_view whole_;
  std::string_view rest_;
  ItraceOptions options_;
};

}  // namespace

ItraceOptions parse_itrace(std::string_view letters) { return ItraceParser{letters}.parse(); }

}  // namespace hodo::trace
