// Stands in for libFuzzer's main: feeds a fuzz target every file in a folder.
#include <cstdint>
#include <cstdio>

#include "base/io/files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  const auto names = argc == 2 ? hodo::list_folder(argv[1]) : std::vector<std::string>{};
  for (const auto& name : names) {
    const auto input = hodo::read_file(argv[1] + ("/" + name));
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
  std::printf("%zu inputs replayed\n", names.size());
  return names.empty() ? 1 : 0;
}
