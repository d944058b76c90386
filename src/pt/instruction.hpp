#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "pt/config.hpp"

namespace hodo::pt {

enum class Mode : std::uint8_t { bits_64, bits_32, bits_16 };

/// perf's sample flags, printed as "bcrosyiABExgh".
namespace flag {
inline constexpr std::uint16_t branch = 1U << 0U;
inline constexpr std::uint16_t call = 1U << 1U;
inline constexpr std::uint16_t ret = 1U << 2U;
inline constexpr std::uint16_t conditional = 1U << 3U;
inline constexpr std::uint16_t syscall = 1U << 4U;
inline constexpr std::uint16_t async = 1U << 5U;
inline constexpr std::uint16_t interrupt = 1U << 6U;
inline constexpr std::uint16_t tx_abort = 1U << 7U;
inline constexpr std::uint16_t trace_begin = 1U << 8U;
inline constexpr std::uint16_t trace_end = 1U << 9U;
inline constexpr std::uint16_t in_tx = 1U << 10U;
inline constexpr std::uint16_t vm_entry = 1U << 11U;
inline constexpr std::uint16_t vm_exit = 1U << 12U;
}  // namespace flag

/// What an instruction means to the trace.
enum class Transfer : std::uint8_t {
  none,
  undecodable,
  cr3_write,  ///< No branch, but it ends the trace under CR3 filtering.
  conditional,
  direct,    ///< A near jump or call.
  indirect,  ///< A near jump or call.
  near_return,
  far,
};

/// Whether an instruction with these flags is one of the taken branches in the totals: system calls, interrupts and
/// their returns are not.
[[nodiscard]] constexpr bool counts_as_taken(std::uint16_t flags, Transfer transfer) {
  return flags != 0 && (flags & (flag::syscall | flag::interrupt | flag::vm_entry)) == 0 &&
         transfer != Transfer::cr3_write;
}

inline constexpr std::size_t max_instruction_size = 15;

struct Instruction {
  Address target = 0;       ///< Of a conditional or direct branch.
  std::uint16_t flags = 0;  ///< As a taken branch.
  std::uint8_t size = 0;
  Transfer transfer = Transfer::undecodable;
};

/// Decodes the instruction at the front of `bytes`.
[[nodiscard]] Instruction decode_instruction(Bytes bytes, Address address, Mode mode);

enum class Syntax : std::uint8_t { att, intel };

/// Appends the instruction at the front of `bytes`, or "(bad)".
void append_disassembly(std::string& out, Bytes bytes, Address address, Mode mode, Syntax syntax = Syntax::att);

}  // namespace hodo::pt
