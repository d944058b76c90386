// usage: symbolize BINARY < ADDRESSES
// Prints the inlined frames and source lines at each address, as `llvm-symbolizer --no-demangle --output-style=GNU`
// does, so that the two can be compared and timed.

#include <cstdio>

#include "base/io/files.hpp"
#include "base/io/output.hpp"
#include "base/text/text.hpp"
#include "symbols/library.hpp"

int main(int argc, char** argv) {
  using namespace hodo;
  symbols::Library library;
  const auto* binary = argc == 2 ? library.open({argv[1]}).table : nullptr;
  if (binary == nullptr) {
    std::fputs("usage: symbolize /ABSOLUTE/PATH/OF/BINARY < ADDRESSES\n", stderr);
    return 2;
  }
  const auto input = read_file("-");
  auto out = Output::open("-");
  std::vector<symbols::SourceFrame> frames;
  for (const auto word : split(input, " \n")) {
    const ElfAddress address{parse_hex(word).value_or(0)};
    binary->frames_at(address, frames);
    if (frames.empty()) frames.emplace_back();
    if (const auto* symbol = binary->symbol_at(address)) frames.back().function = symbol->name;
    out.print("{:#x}\n", raw(address));
    for (const auto& [function, position] : frames) {
      out.print("{}\n{}:{}\n", function.empty() ? "??" : function, position.file.empty() ? "??" : position.file,
                position.line);
    }
  }
  out.commit();
}
