#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hodo::symbols {

/// The full name of a C++, Rust, D, OCaml or Java symbol, with its parameters, as perf 6.12 prints it. A suffix such as
/// "@plt" stays. Any other name comes back unchanged.
[[nodiscard]] std::string demangle(std::string_view raw_name);

/// For code with no name: "libfoo.so+0x1234".
[[nodiscard]] std::string name_by_offset(std::string_view module, std::uint64_t offset);

/// A demangled name for display: with no return type or parameters, and with long template arguments as "<…>".
[[nodiscard]] std::string shorten(std::string_view name);

/// A demangled name with no return type, parameters or template arguments: "std::vector::push_back".
[[nodiscard]] std::string bare_name(std::string_view name);

/// Whether a user who typed `typed` means this symbol: its stored name, its full name, or the full name without
/// parameters, or without template arguments too.
[[nodiscard]] bool is_named(std::string_view raw_name, std::string_view typed);
/// The same, and also for the parts and copies that a compiler makes of that function: "parse.cold", "parse.isra.0".
[[nodiscard]] bool is_named_or_clone(std::string_view raw_name, std::string_view typed);

}  // namespace hodo::symbols
