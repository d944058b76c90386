#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/core/bytes.hpp"
#include "base/io/unique_fd.hpp"

namespace hodo {

inline constexpr std::size_t default_file_limit = std::size_t{256} << 20;

/// Opens a file, or a copy of standard input for "-". Throws an Error that names it.
[[nodiscard]] UniqueFd open_for_reading(const std::string& path);

/// The whole of a file ("-" is standard input). Throws if it is unreadable or longer than `limit`.
[[nodiscard]] std::string read_file(const std::string& path, std::size_t limit = default_file_limit);

/// The same for files that may well be absent, as in /proc and /sys.
[[nodiscard]] std::optional<std::string> try_read_file(const std::string& path, std::size_t limit = default_file_limit);

[[nodiscard]] bool is_folder(const std::string& path);

/// The sorted names in a folder; none if it cannot be read.
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

/// Reads until `buffer` is full or the input ends. Returns the bytes read; throws an Error that names `name`.
std::size_t read_fully(int fd, std::span<std::byte> buffer, const std::string& name);

/// Returns 0, or the `errno` that stopped it.
[[nodiscard]] int write_fully(int fd, Bytes bytes);

/// A file with no name in $TMPDIR or /tmp, which vanishes when closed.
[[nodiscard]] UniqueFd open_scratch_file();

[[nodiscard]] bool is_same_file(int fd, const std::string& path);

}  // namespace hodo
