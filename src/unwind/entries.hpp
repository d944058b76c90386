#pragma once

#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/ids.hpp"

// The entries of .eh_frame (Linux Standard Base, "Exception Frames") and .debug_frame (DWARF 5, section 6.4.1).

namespace hodo::unwind {

struct FrameSection {
  Bytes bytes;
  ElfAddress address{};
  bool is_eh_frame = true;
};

/// A frame description entry, with what its common entry says.
struct Description {
  ElfAddress start{};
  std::uint64_t size = 0;
  std::uint64_t code_factor = 1;
  std::int64_t data_factor = 1;
  std::uint64_t return_register = 0;
  bool is_signal_frame = false;
  Bytes initial_program;
  Bytes program;

  [[nodiscard]] bool covers(ElfAddress address) const { return address - start < size; }
};

/// Nothing unless a whole description is at `offset`.
[[nodiscard]] std::optional<Description> read_description(const FrameSection& section, std::uint64_t offset);
[[nodiscard]] std::optional<std::uint64_t> next_entry(const FrameSection& section, std::uint64_t offset);

/// The number in a DW_EH_PE_ form, before any base is added.
std::uint64_t read_encoded(Cursor& cursor, std::uint8_t form);

}  // namespace hodo::unwind
