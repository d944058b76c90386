// What a recorded program may leave in the trail of its regions. The input is laid over a sound thread and name.
#include <algorithm>
#include <cstring>

#include "base/core/bytes.hpp"
#include "regions/trail/trail_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  using namespace hodo::regions;
  constexpr std::uint32_t first_entry = (sizeof(TrailHeader) / 65536 + 1) * 65536;
  constexpr std::uint32_t room = 4096;
  TrailReader reader;
  if (!reader.file().admit(first_entry + room)) __builtin_trap();
  std::byte* const file = reader.file().data();
  auto& header = *reinterpret_cast<TrailHeader*>(file);
  header.claimed.added = 1;
  header.claimed.offsets[0] = first_entry;
  header.names[1] = first_entry + room / 2;
  *reinterpret_cast<TrailThread*>(file + first_entry) = {.tid = 7, .ring_class = ring_classes.size() - 1, .head = 3};

  Cursor input{std::as_bytes(std::span{data, size})};
  header.claimed.added ^= input.u16();
  for (std::uint32_t* offset :
       {&header.claimed.offsets[0], &header.claimed.offsets[1], &header.names[1], &header.names[2]}) {
    *offset ^= input.u32();
  }
  const Bytes rest = input.rest().first(std::min<std::size_t>(input.remaining(), room));
  std::transform(rest.begin(), rest.end(), file + first_entry, file + first_entry, std::bit_xor{});
  for (const std::uint64_t delay : {0U, 1000U, 1U << 30}) {
    if (reader.region_at(Tid{7}, Timestamp{header.start_ns + delay}) > reader.names().size()) __builtin_trap();
    reader.identify(Tid{7}, FileOffset{first_entry});
    const auto check = [&](Tid, std::uint32_t region, const TrailCall& call) {
      if (region > reader.names().size() || call.end < call.start) __builtin_trap();
    };
    reader.take_calls({std::identity{}, check}, delay > 1000);
    reader.recycle_rings();
  }
  static_cast<void>(reader.ledger());
  return 0;
}
