// Keeps libiberty from declaring basename in a way that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <stdexcept>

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

}  // namespace

std::string demangle(std::string_view raw_name) {
  const bool is_mangled = raw_name.starts_with("_Z") || raw_name.starts_with("_R");
  if (!is_mangled || raw_name.size() > longest_mangled_name) return std::string{raw_name};
  const auto mangled = raw_name.substr(0, raw_name.find('@'));
  std::string name;
  if (!demangle_into(std::string{mangled}, name)) return std::string{raw_name};
  name += raw_name.substr(mangled.size());
  return name;
}

}  // namespace hodo::symbols
