#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Strong types. Each is an enum with no enumerators: it compares and hashes like its integer and converts to no other.
// Build one with braces, `Pid{42}`, and open it with `raw()`.

namespace hodo {

enum class Pid : std::int32_t {};
enum class Tid : std::int32_t {};
enum class Cpu : std::int32_t {};
inline constexpr Pid no_pid{-1};
inline constexpr Tid no_tid{-1};
inline constexpr Cpu no_cpu{-1};

/// Where code or data was in the measured process, or in the kernel.
enum class RuntimeAddress : std::uint64_t {};
/// An address as an ELF file's symbols and debug data state it.
enum class ElfAddress : std::uint64_t {};
enum class FileOffset : std::uint64_t {};
/// Nanoseconds on a recording's clock.
enum class Timestamp : std::uint64_t {};

template <class Strong>
  requires std::is_enum_v<Strong>
[[nodiscard]] constexpr std::underlying_type_t<Strong> raw(Strong value) {
  return static_cast<std::underlying_type_t<Strong>>(value);
}

/// The id of the element at `index` of a table.
template <class Id>
  requires std::is_enum_v<Id>
[[nodiscard]] constexpr Id id_at(std::size_t index) {
  return static_cast<Id>(index);
}

/// A point on a line: adding a distance gives another point, and two points are a distance apart.
template <class T>
concept Position = std::is_same_v<T, RuntimeAddress> || std::is_same_v<T, ElfAddress> ||
                   std::is_same_v<T, FileOffset> || std::is_same_v<T, Timestamp>;

template <Position P>
[[nodiscard]] constexpr P operator+(P position, std::uint64_t distance) {
  return P{raw(position) + distance};
}
template <Position P>
[[nodiscard]] constexpr P operator-(P position, std::uint64_t distance) {
  return P{raw(position) - distance};
}
template <Position P>
[[nodiscard]] constexpr std::uint64_t operator-(P later, P earlier) {
  return raw(later) - raw(earlier);
}

__extension__ using Uint128 = unsigned __int128;

}  // namespace hodo
