#include "events/breakpoint.hpp"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>

#include "base/text/text.hpp"

namespace hodo::events {
namespace {

std::optional<std::uint32_t> breakpoint_access(std::string_view letters) {
  std::uint32_t access = 0;
  for (const char letter : to_lower(letters)) {
    const std::uint32_t bit = letter == 'r'   ? HW_BREAKPOINT_R
                              : letter == 'w' ? HW_BREAKPOINT_W
                              : letter == 'x' ? HW_BREAKPOINT_X
                                              : HW_BREAKPOINT_EMPTY;
    if (bit == HW_BREAKPOINT_EMPTY || (access & bit) != 0) return std::nullopt;
    access |= bit;
  }
  return access;
}

}  // namespace

perf_event_attr encode_breakpoint(const EventSyntax& syntax, Options& options) {
  const auto mistake = [&](const std::string& cause) {
    return bad_event(syntax.text, cause, "write mem:ADDRESS[/LENGTH][:rwx], as in mem:0x601040/8:w");
  };
  const auto watched = syntax.head.size() > 1 ? split(syntax.head[1], "/") : std::vector<std::string_view>{};
  const auto address = watched.empty() ? std::nullopt : parse_unsigned(watched[0]);
  if (!address) throw mistake("the address is not a decimal number or a hex number after 0x");

  perf_event_attr attr{};
  attr.type = PERF_TYPE_BREAKPOINT;
  attr.bp_addr = *address;
  attr.bp_type = HW_BREAKPOINT_RW;
  for (std::size_t i = 2; i < syntax.head.size(); ++i) {
    if (const auto access = i == 2 ? breakpoint_access(syntax.head[i]) : std::nullopt) {
      attr.bp_type = *access;
    } else if (!options.add(syntax.head[i], false)) {
      throw mistake(fmt::format("'{}' is neither an access nor a modifier", syntax.head[i]));
    }
  }
  if ((attr.bp_type & HW_BREAKPOINT_X) != 0 && attr.bp_type != HW_BREAKPOINT_X) {
    throw mistake("one breakpoint cannot watch both execution and data");
  }
#if defined(__x86_64__)
  constexpr std::uint64_t execution_length = sizeof(long);
#else
  constexpr std::uint64_t execution_length = HW_BREAKPOINT_LEN_4;
#endif
  attr.bp_len = attr.bp_type == HW_BREAKPOINT_X ? execution_length : std::uint64_t{HW_BREAKPOINT_LEN_4};
  if (watched.size() > 1) attr.bp_len = parse_unsigned(watched[1]).value_or(0);
  if (attr.bp_len == 0) throw mistake("the length is not a number of bytes");
  return attr;
}

}  // namespace hodo::events
