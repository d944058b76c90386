// The same bytes as every kind of unwind section, as the registers and as the stack.
#include "unwind/frame_table.hpp"
#include "unwind/step.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  const Bytes bytes = std::as_bytes(std::span{data, size});
  const unwind::FrameTable table{{bytes, ElfAddress{0x1000}, bytes.last(size / 4), {}, [&] { return bytes; }}};
  for (const auto arch : {unwind::Arch::x86_64, unwind::Arch::arm64}) {
    unwind::Walk walk{arch, UINT64_MAX, bytes.last(size / 2), bytes};
    for (const std::uint64_t address : {0x1000U, 0x1004U, 0x1080U}) walk.step(table.rule_at(ElfAddress{address}));
    walk.follow_frame_pointer();
  }
  return 0;
}
