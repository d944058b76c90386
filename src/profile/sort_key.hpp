#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace hodo::profile {

/// Something to group by. It belongs to a frame, a branch or else a sample. To add one, add a line to the table in
/// sort_key.cpp, and unless it is a frame's, another to that in analysis/key_readers.cpp.
struct SortKey {
  std::string_view name;
  std::string_view alias;
  std::string_view title;

  TextId (*of_frame)(const Profile&, const Frame&) = nullptr;
  /// It needs source lines, and a sample has the value of its innermost inlined frame.
  bool innermost = false;

  bool of_branch = false;
  bool is_number = false;
  bool names_function = false;
  bool is_field = false;  ///< Of a tracepoint: "prev_comm", or "sched_switch.prev_comm".
};
using SortKeys = std::vector<const SortKey*>;

inline constexpr std::size_t max_frame_keys = 4;
/// The step of the key `time`.
inline constexpr std::uint64_t time_quantum_ns = 100'000'000;

/// Throws a UsageError that lists the keys.
[[nodiscard]] const SortKey* sort_key(std::string_view name);
/// "comm,dso,symbol". A repeated key counts once. `with_fields`, a name that is no key is taken for a field.
[[nodiscard]] SortKeys parse_sort_keys(std::string_view list, bool with_fields = false);

}  // namespace hodo::profile
