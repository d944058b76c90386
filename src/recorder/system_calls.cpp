#include "recorder/system_calls.hpp"

#include <asm/unistd.h>

#include <algorithm>

namespace hodo::recorder {
namespace {

struct SystemCall {
  std::int64_t number;
  std::string_view name;
};

constexpr SystemCall system_calls[] = {
#include "embedded/system_calls.inc"
};

}  // namespace

std::string system_call_name(std::int64_t number) {
  const auto* found = std::ranges::find(system_calls, number, &SystemCall::number);
  return found != std::end(system_calls) ? std::string{found->name} : "syscall_" + std::to_string(number);
}

std::optional<std::int64_t> system_call_number(std::string_view name) {
  const auto* found = std::ranges::find(system_calls, name, &SystemCall::name);
  return found != std::end(system_calls) ? std::optional{found->number} : std::nullopt;
}

}  // namespace hodo::recorder
