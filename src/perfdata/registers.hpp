#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hodo::perfdata {

// The registers that this machine's kernel puts in samples, as a mask of its numbers for them.
#if defined(__x86_64__)
inline constexpr std::string_view native_arch = "x86_64";
inline constexpr std::uint64_t native_registers = 0xff0fff;  // It refuses four of the segment registers.
#elif defined(__aarch64__)
inline constexpr std::string_view native_arch = "aarch64";
inline constexpr std::uint64_t native_registers = (std::uint64_t{1} << 33) - 1;
#else
inline constexpr std::string_view native_arch = "other";
inline constexpr std::uint64_t native_registers = 0;
#endif

/// As perf prints it. `arch` is as `uname -m`.
[[nodiscard]] std::string register_name(unsigned number, std::string_view arch);

}  // namespace hodo::perfdata
