#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hodo::perfdata {

// The registers that this machine's kernel puts in samples, as a mask of its numbers for them.
#if defined(__x86_64__)
inline constexpr std::string_view native_arch = "x86_64";
inline constexpr std::uint64_t native_registers = 0xff0fff;  // It refuses four of the segment registers.
inline constexpr std::uint64_t general_registers = 0xff01ff;
inline constexpr std::uint64_t registers_kept_by_calls = 0xf001c2;  // bx, bp, sp, ip and r12 to r15.
inline constexpr std::uint64_t stack_pointer_and_program_counter = 3 << 7;
#elif defined(__aarch64__)
inline constexpr std::string_view native_arch = "aarch64";
inline constexpr std::uint64_t native_registers = (std::uint64_t{1} << 33) - 1;
inline constexpr std::uint64_t general_registers = native_registers;
inline constexpr std::uint64_t registers_kept_by_calls = native_registers >> 19 << 19;
inline constexpr std::uint64_t stack_pointer_and_program_counter = std::uint64_t{3} << 31;
#else
inline constexpr std::string_view native_arch = "other";
inline constexpr std::uint64_t native_registers = 0;
inline constexpr std::uint64_t general_registers = 0;
inline constexpr std::uint64_t registers_kept_by_calls = 0;
inline constexpr std::uint64_t stack_pointer_and_program_counter = 0;
#endif

/// As perf prints it. `arch` is as `uname -m`.
[[nodiscard]] std::string register_name(unsigned number, std::string_view arch);

}  // namespace hodo::perfdata
