// Where probes go. No return address is ever replaced, as that breaks exceptions and Go's stacks: a function's end is
// found by probing its `ret` instructions, and matched with its start by the stack pointer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "probes/images.hpp"

namespace hodo::probes {

/// An index of the regions' names.
enum class RegionIndex : std::uint32_t {};

/// What it means that a thread reaches a site. Those of one site apply in this order.
enum class Role : std::uint8_t {
  after_call,  ///< A call has just returned here.
  caught,      ///< An exception has left the frames below the caller's.
  enter,
  enter_or_loop,  ///< The function jumps back to its first instruction.
  pass,           ///< Any start of a call whose end has no probe.
  begin,          ///< Of a pair of USDT probes, or a system call.
  go_enter,       ///< Go moves stacks, so its calls are matched by goroutine.
  leave,
  end,
  go_leave,
};

struct Site {
  const Image* image = nullptr;
  FileOffset offset{};
  Role role{};
  RegionIndex region{};
  FileOffset semaphore{};        ///< What tells the program that a USDT probe is on, or 0.
  bool is_stack_check = false;   ///< Go's `jbe`. If that jumps, the stack grows and the function begins again.
  std::uint64_t code_after = 0;  ///< Of a Go function's start: the bytes from there to its end.

  [[nodiscard]] bool starts_call() const { return role >= Role::enter && role <= Role::go_enter; }
  [[nodiscard]] bool enters_frame() const { return role == Role::enter || role == Role::enter_or_loop; }
  [[nodiscard]] bool is_at(const Site& other) const { return image == other.image && offset == other.offset; }
};

/// None if the image has no such function. Throws an Error if it has one that cannot be probed.
[[nodiscard]] std::vector<Site> function_sites(const Image& image, std::string_view function, RegionIndex region);

struct SdtProbe {
  std::string_view provider;
  std::string_view name;
  ElfAddress address{};
  ElfAddress semaphore{};
};

/// The entries of a 64-bit .note.stapsdt section. `base` is the address of .stapsdt.base, or 0.
[[nodiscard]] std::vector<SdtProbe> parse_sdt_notes(Bytes notes, ElfAddress base);
[[nodiscard]] std::vector<SdtProbe> sdt_probes(const Image& image);

}  // namespace hodo::probes
