#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace hodo::replay {
class History;
class Session;
struct Sample;
struct Branch;
}  // namespace hodo::replay

namespace hodo::profile {

/// Something to group and filter by. It belongs either to a sample (`of_sample`, `of_branch` or `of_process`, with
/// `describe`) or to a frame (`of_frame`). To add one, add a line to the table in sort_key.cpp.
struct SortKey {
  std::string_view name;
  std::string_view alias;
  std::string_view title;

  /// Called for every sample or branch, from many threads. Equal numbers must mean equal values.
  std::uint64_t (*of_sample)(const replay::Sample&) = nullptr;
  std::uint64_t (*of_branch)(const replay::Branch&) = nullptr;
  std::uint64_t (*of_process)(const replay::History&, const replay::Sample&) = nullptr;
  /// Called once for each of those numbers, when all samples are read.
  std::string (*describe)(const replay::Session&, std::uint64_t) = nullptr;

  TextId (*of_frame)(const Profile&, const Frame&) = nullptr;
  /// It needs source lines, and a sample has the value of its innermost inlined frame.
  bool innermost = false;

  bool is_number = false;
  bool names_function = false;
};
using SortKeys = std::vector<const SortKey*>;

inline constexpr std::size_t max_frame_keys = 4;

/// Throws a UsageError that lists the keys.
[[nodiscard]] const SortKey* sort_key(std::string_view name);
/// "comm,dso,symbol". A repeated key counts once.
[[nodiscard]] SortKeys parse_sort_keys(std::string_view list);

}  // namespace hodo::profile
