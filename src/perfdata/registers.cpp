#include "perfdata/registers.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::string_view x86_register_names[] = {"AX", "BX",    "CX",  "DX",  "SI",  "DI",  "BP",  "SP",
                                                   "IP", "FLAGS", "CS",  "SS",  "DS",  "ES",  "FS",  "GS",
                                                   "R8", "R9",    "R10", "R11", "R12", "R13", "R14", "R15"};
constexpr std::string_view arm64_last_register_names[] = {"lr", "sp", "pc"};

}  // namespace

std::string register_name(unsigned number, std::string_view arch) {
  if ((arch == "aarch64" || arch == "arm64") && number <= 32) {
    return number < 30 ? "x" + std::to_string(number) : std::string{arm64_last_register_names[number - 30]};
  }
  const bool x86 = arch.empty() || arch.starts_with("x86") || arch.ends_with("86");
  return x86 && number < std::size(x86_register_names) ? std::string{x86_register_names[number]}
                                                       : "r" + std::to_string(number);
}

}  // namespace hodo::perfdata
