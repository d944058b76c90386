#include "base/core/archive_footer.hpp"
#include "base/core/error.hpp"
#include "symbols/library.hpp"
#include "symbols/names.hpp"

// The input is taken in turn as a name, kallsyms, a perf map, a jitdump file and an archive.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  using namespace hodo::symbols;
  const Contents file{std::as_bytes(std::span{data, size})};

  static_cast<void>(shorten(demangle(as_text(file.bytes))));

  const KernelSymbols kernel{file};
  const RuntimeAddress address{0x1004};
  static_cast<void>(kernel.symbol_at(raw(address) + kernel.slide("_text", address)));
  static_cast<void>(kernel.module_slide(as_text(file.bytes), address, size));

  const JitSymbols jit{file, file};
  if (const auto* function = jit.function_at(address, Timestamp{size})) static_cast<void>(function->line_at(address));

  try {
    static_cast<void>(read_archived_files({file.bytes.subspan(recording_size_in(file.bytes))}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
