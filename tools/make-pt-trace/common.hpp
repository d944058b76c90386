// What every part of the generator uses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>

namespace generator {

namespace fs = std::filesystem;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

[[noreturn]] inline void fail(const std::string& message) { throw std::runtime_error(message); }

inline std::string hex(u64 value, int digits = 0) {
  std::ostringstream text;
  text << "0x" << std::hex << std::setfill('0') << std::setw(digits) << value;
  return text.str();
}

inline std::ofstream create(const fs::path& path) {
  std::ofstream file(path, std::ios::binary);
  if (!file) fail("cannot write " + path.string());
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

}  // namespace generator
