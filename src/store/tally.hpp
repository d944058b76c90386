#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/core/weight.hpp"

namespace hodo::store {

/// Why a stack ends where it does.
enum class StackEnd : std::uint8_t {
  whole,
  depth_limit,       ///< The kernel's, the LBR's or ours.
  no_frame_pointer,  ///< The chain of frame pointers led nowhere.
  copy_too_short,
  no_unwind_data,
  bad_unwind_data,
};
inline constexpr std::size_t stack_end_count = 6;

struct StackEndText {
  std::string_view key;  ///< In JSON.
  std::string_view cause;
  std::string_view remedy;
};
[[nodiscard]] const StackEndText& text_of(StackEnd end);

/// What workers count while they read samples.
struct Tally {
  std::vector<Weight> unresolved_by_module;
  std::array<std::uint64_t, stack_end_count> stack_ends{};
  std::uint64_t inferred_stacks = 0;  ///< Unwound in part by frame pointers, for lack of unwind data.
  Weight invalid_chains;
  std::uint64_t malformed = 0;
  std::uint64_t unknown_ids = 0;
  std::uint64_t unprocessable = 0;

  Tally& operator+=(const Tally& other);
};

}  // namespace hodo::store
