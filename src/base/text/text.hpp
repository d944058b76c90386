#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Taking apart what users type.

namespace hodo {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_upper(std::string_view text);
[[nodiscard]] bool equal_ignoring_case(std::string_view left, std::string_view right);
[[nodiscard]] std::string_view base_name(std::string_view path);

/// The trimmed, non-empty pieces between any of the `separators`.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// Every line, empty ones too, whether it ends in LF, CRLF or CR. A UTF-8 byte-order mark is dropped.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Decimal, or hexadecimal after "0x". Nothing unless all of `text` is a number that fits.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text);
/// Hexadecimal, with or without "0x".
[[nodiscard]] std::optional<std::uint64_t> parse_hex(std::string_view text);
/// A finite number.
[[nodiscard]] std::optional<double> parse_double(std::string_view text);
/// "300ms", "1.5s", "2m"; also ns, us and h. A bare number counts `bare_unit`s.
[[nodiscard]] std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text,
                                                                     std::chrono::nanoseconds bare_unit);
/// "0,2-3" gives 0, 2, 3. Nothing if malformed or of more than 65,536 numbers.
[[nodiscard]] std::optional<std::vector<int>> parse_number_list(std::string_view text);

/// Up to `most` of the `candidates` that `typed` may be a misspelling of, the closest first.
[[nodiscard]] std::vector<std::string> closest_names(std::string_view typed, std::span<const std::string> candidates,
                                                     std::size_t most = 3);

}  // namespace hodo
