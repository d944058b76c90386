#include "recorder/settings.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <array>
#include <bit>

#include "base/core/error.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"
#include "perfdata/format.hpp"
#include "perfdata/registers.hpp"

namespace hodo::recorder {
namespace {

/// `table` has pairs of a name and a value.
auto named_value(const auto& table, std::string_view name, std::string_view kind) {
  std::string names;
  for (const auto& [known, value] : table) {
    if (equal_ignoring_case(known, name)) return value;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", known);
  }
  throw UsageError{fmt::format("unknown {} '{}'", kind, name), "", "use one of " + names};
}

}  // namespace

std::optional<std::uint64_t> Settings::now_ns() const {
  thread_local std::optional<std::pair<clockid_t, std::uint64_t>> known_offset;
  timespec now{};
  if (!clock || ::clock_gettime(*clock, &now) != 0) return std::nullopt;
  // It is read from a file, and the time may be asked at every overflow.
  if (!known_offset || known_offset->first != *clock) known_offset = {*clock, clock_offset_ns(*clock)};
  return nanoseconds_of(now) - known_offset->second;
}

CallGraph CallGraph::parse(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, Method>, 4> methods{{{"fp", Method::frame_pointers},
                                                                               {"dwarf", Method::stack_copy},
                                                                               {"lbr", Method::branch_stack},
                                                                               {"none", Method::none}}};
  constexpr std::uint64_t largest = 65528;
  const auto comma = text.find(',');
  CallGraph result{named_value(methods, trim(text.substr(0, comma)), "call-graph method")};
  if (comma == std::string_view::npos) return result;
  const auto number = parse_unsigned(trim(text.substr(comma + 1))).value_or(0);
  if (number == 0 || number > largest ||
      (result.method != Method::frame_pointers && result.method != Method::stack_copy)) {
    throw UsageError{fmt::format("bad call graph '{}'", text), "",
                     fmt::format("write fp,DEPTH or dwarf,BYTES with a number from 1 to {}", largest)};
  }
  if (result.method == Method::stack_copy) {
    result.stack_bytes = static_cast<std::uint32_t>((number + 7) / 8 * 8);
  } else {
    result.max_depth = static_cast<std::uint16_t>(number);
  }
  return result;
}

std::uint64_t parse_branch_filter(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::uint64_t>, 20> kinds{{
      {"counter", perfdata::branch_counters},    {"any", PERF_SAMPLE_BRANCH_ANY},
      {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL}, {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
      {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL}, {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
      {"call", PERF_SAMPLE_BRANCH_CALL},         {"cond", PERF_SAMPLE_BRANCH_COND},
      {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},  {"u", PERF_SAMPLE_BRANCH_USER},
      {"k", PERF_SAMPLE_BRANCH_KERNEL},          {"hv", PERF_SAMPLE_BRANCH_HV},
      {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},       {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
      {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX}, {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
      {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS}, {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
      {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX}, {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
  }};
  std::uint64_t bits = 0;
  for (const auto word : split(text, ",")) bits |= named_value(kinds, word, "branch filter");
  const bool only_privilege = (bits & ~std::uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0;
  return only_privilege ? bits | PERF_SAMPLE_BRANCH_ANY : bits;
}

std::uint64_t parse_registers(std::string_view text) {
  std::vector<std::pair<std::string, std::uint64_t>> known;
  for (unsigned number = 0; number < 64; ++number) {
    if (const std::uint64_t bit = std::uint64_t{1} << number; (perfdata::native_registers & bit) != 0)
      known.emplace_back(perfdata::register_name(number, perfdata::native_arch), bit);
  }
  std::uint64_t bits = text.empty() ? perfdata::native_registers : 0;
  for (const auto word : split(text, ",")) bits |= named_value(known, word, "register");
  return bits;
}

std::optional<clockid_t> parse_clock(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::optional<clockid_t>>, 10> clocks{{
      {"monotonic", CLOCK_MONOTONIC},
      {"mono", CLOCK_MONOTONIC},
      {"monotonic_raw", CLOCK_MONOTONIC_RAW},
      {"raw", CLOCK_MONOTONIC_RAW},
      {"realtime", CLOCK_REALTIME},
      {"real", CLOCK_REALTIME},
      {"boottime", CLOCK_BOOTTIME},
      {"boot", CLOCK_BOOTTIME},
      {"tai", CLOCK_TAI},
      {"perf", std::nullopt},
  }};
  for (const auto& [name, clock] : clocks) {
    if (clock && text == std::to_string(*clock)) return clock;
  }
  constexpr std::string_view prefix = "clock_";
  return named_value(clocks, to_lower(text).starts_with(prefix) ? text.substr(prefix.size()) : text, "clock");
}

std::size_t parse_ring_pages(std::string_view text) {
  constexpr std::uint64_t largest_bytes = std::uint64_t{1} << 32;
  const auto page = kernel::page_size();
  const auto unit = text.empty() ? std::string_view::npos : std::string_view{"bkmg"}.find(to_lower(text).back());
  const bool has_unit = unit != std::string_view::npos;
  const auto number = parse_unsigned(text.substr(0, text.size() - (has_unit ? 1 : 0))).value_or(0);
  const auto unit_bytes = has_unit ? std::uint64_t{1} << 10 * unit : page;
  if (number == 0 || number > largest_bytes / unit_bytes) {
    throw UsageError{fmt::format("bad buffer size '{}'", text), "",
                     "give a number of pages, or a size such as 512K or 4M, up to 4G"};
  }
  return std::bit_ceil((number * unit_bytes + page - 1) / page);
}

}  // namespace hodo::recorder
