// Keeps libiberty from declaring basename in a way that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>

#include "base/text/text.hpp"
#include "symbols/names.hpp"

namespace hodo::symbols {
namespace {

// libiberty works on the stack and by default refuses names of over 1,024 bytes, which templates do reach.
constexpr std::size_t longest_mangled_name = 8 << 10;
// Back-references let a short name expand exponentially.
constexpr std::size_t longest_demangled_name = 1 << 20;

void append_demangled_piece(const char* piece, std::size_t size, void* destination) {
  auto& name = *static_cast<std::string*>(destination);
  // The callback interface allocates nothing and offers no other way to stop.
  if (name.size() > longest_demangled_name) throw std::length_error{"demangled name"};
  name.append(piece, size);
}

bool demangle_into(const std::string& mangled, std::string& name) {
  try {
    // Rust's older scheme is also valid C++ mangling, so it goes first.
    if (rust_demangle_callback(mangled.c_str(), DMGL_NO_OPTS, append_demangled_piece, &name) != 0) return true;
    name.clear();
    constexpr int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(mangled.c_str(), options, append_demangled_piece, &name) != 0;
  } catch (const std::length_error&) {
    return false;
  }
}

/// "camlShop__$2b$2a_83" is "Shop.+*_83".
std::string demangle_ocaml(std::string_view rest) {
  std::string name;
  while (!rest.empty()) {
    const auto code = rest.size() >= 3 && rest[0] == '$' ? parse_hex(rest.substr(1, 2)) : std::nullopt;
    const bool is_dot = rest.starts_with("__");
    name += code ? static_cast<char>(*code) : is_dot ? '.' : rest[0];
    rest.remove_prefix(code ? 3 : is_dot ? 2 : 1);
  }
  return name;
}

/// Takes one type of the JVM's descriptors off `rest`. Empty if there is none.
std::string take_java_type(std::string_view& rest) {
  constexpr std::string_view letters = "BCDFIJSZ";
  constexpr std::array<std::string_view, letters.size()> types{"byte", "char", "double", "float",
                                                               "int",  "long", "short",  "boolean"};
  const std::size_t dimensions = rest.find_first_not_of('[');
  if (dimensions == std::string_view::npos) return {};
  rest.remove_prefix(dimensions);
  const std::size_t end = rest[0] == 'L' ? rest.find(';') : 0;
  if (end == std::string_view::npos || (end == 0 && letters.find(rest[0]) == std::string_view::npos)) return {};
  std::string type{end == 0 ? types[letters.find(rest[0])] : rest.substr(1, end - 1)};
  rest.remove_prefix(end + 1);
  std::ranges::replace(type, '/', '.');
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) type += "[]";
  return type;
}

/// "Ljava/lang/String;indexOf([BI)I", from perf's agent for Java, is "java.lang.String.indexOf(byte[], int)".
std::optional<std::string> demangle_java(std::string_view rest) {
  std::string name = take_java_type(rest);
  const std::size_t open = rest.find('(');
  if (name.empty() || open == std::string_view::npos) return std::nullopt;
  (name += '.') += rest.substr(0, open + 1);
  for (rest.remove_prefix(open + 1); !rest.starts_with(')');) {
    const std::string type = take_java_type(rest);
    if (type.empty()) return std::nullopt;
    (name += name.back() == '(' ? "" : ", ") += type;
  }
  return name + ')';
}

std::optional<std::string> demangle_d(std::string_view mangled) {
  // This demangler cannot be stopped, and its back-references multiply too.
  constexpr std::ptrdiff_t most_back_references = 24;
  if (std::ranges::count(mangled, 'Q') > most_back_references) return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> name{dlang_demangle(std::string{mangled}.c_str(), DMGL_NO_OPTS),
                                                         std::free};
  return name ? std::optional<std::string>{name.get()} : std::nullopt;
}

}  // namespace

std::string demangle(std::string_view raw_name) {
  if (raw_name.size() > 4 && raw_name.starts_with("caml") && raw_name[4] >= 'A' && raw_name[4] <= 'Z')
    return demangle_ocaml(raw_name.substr(4));
  const bool is_short = raw_name.size() <= longest_mangled_name / 8;
  if (auto name = raw_name.starts_with('L')                ? demangle_java(raw_name)
                  : raw_name.starts_with("_D") && is_short ? demangle_d(raw_name)
                                                           : std::nullopt)
    return std::move(*name);
  const bool is_mangled = raw_name.starts_with("_Z") || raw_name.starts_with("_R");
  if (!is_mangled || raw_name.size() > longest_mangled_name) return std::string{raw_name};
  const auto mangled = raw_name.substr(0, raw_name.find('@'));
  std::string name;
  if (!demangle_into(std::string{mangled}, name)) return std::string{raw_name};
  name += raw_name.substr(mangled.size());
  return name;
}

}  // namespace hodo::symbols
