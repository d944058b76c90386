#pragma once

#include <array>
#include <optional>

#include "base/core/bytes.hpp"

namespace hodo {

/// The last bytes of what `hodo archive` writes: a recording, unchanged, and then the files that name its addresses.
struct ArchiveFooter {
  static constexpr std::array<char, 8> expected_magic{'H', 'O', 'D', 'O', 'A', 'R', 'C', '1'};

  std::uint64_t recording_size = 0;
  std::uint64_t list_offset = 0;  ///< From the end of the recording.
  std::array<char, 8> magic = expected_magic;

  [[nodiscard]] static std::optional<ArchiveFooter> of(Bytes file) {
    if (file.size() < sizeof(ArchiveFooter)) return std::nullopt;
    const auto footer = load<ArchiveFooter>(file.last(sizeof(ArchiveFooter)).data());
    return footer.magic == expected_magic ? std::optional{footer} : std::nullopt;
  }
};

/// How much of `file` is the recording: all of it, unless it is an archive.
[[nodiscard]] inline std::size_t recording_size_in(Bytes file) {
  const auto footer = ArchiveFooter::of(file);
  return footer && footer->recording_size <= file.size() - sizeof *footer ? footer->recording_size : file.size();
}

}  // namespace hodo
