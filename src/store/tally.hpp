#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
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
  unnamed_root,       ///< The outermost frame has no name, so nothing shows that a thread starts there.
  user_part_missing,  ///< It was to follow in a record of its own, or is in a form that we do not know.
  other_stack,        ///< The callers are on another stack than the one that was copied.
};
inline constexpr std::size_t stack_end_count = 9;

struct StackEndText {
  std::string_view key;  ///< In JSON.
  std::string_view cause;
  std::string_view remedy;
};
[[nodiscard]] const StackEndText& text_of(StackEnd end);

/// How one event's stacks end.
struct StackCounts {
  std::array<std::uint64_t, stack_end_count> ends{};
  std::uint64_t inferred = 0;  ///< Unwound in part by frame pointers, for lack of unwind data.
  // Those that stop short in code which the user does not compile, and so need other advice.
  std::uint64_t cut_in_generated_code = 0;
  std::uint64_t cut_in_python = 0;

  [[nodiscard]] std::uint64_t all() const;
  StackCounts& operator+=(const StackCounts& other);
};

/// What workers count while they read samples. Lists by event end after the last event that has anything.
struct Tally {
  std::vector<std::vector<Weight>> unresolved;  ///< By event and module.
  std::vector<StackCounts> stacks;              ///< By event.
  /// By event, a function's name, and the stored name of another that has the same code.
  std::map<std::tuple<std::size_t, std::string_view, std::string_view>, std::uint64_t> folded_samples;
  Weight invalid_chains;
  std::uint64_t malformed = 0;
  std::uint64_t unknown_ids = 0;
  std::uint64_t unprocessable = 0;

  [[nodiscard]] StackCounts& stacks_of(std::size_t event) {
    if (event >= stacks.size()) [[unlikely]]
      stacks.resize(event + 1);
    return stacks[event];
  }
  [[nodiscard]] StackCounts all_stacks() const;
  Tally& operator+=(const Tally& other);
};

}  // namespace hodo::store
