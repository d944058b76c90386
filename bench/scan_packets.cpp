// The floor of decoding a trace: finding each packet, and nothing more. Prints their number.
//
//   scan_packets TRACE.pt
#include <cstdio>

#include "base/io/mapped_file.hpp"
#include "pt/packet.hpp"

int main(int argc, char** argv) {
  using namespace hodo;
  if (argc != 2) return 2;
  const auto file = MappedFile::open(argv[1]);
  pt::PacketReader reader{file.bytes(), pt::find_psb(file.bytes())};
  std::size_t packets = 0;
  for (pt::Packet packet = reader.next(); packet.type != pt::PacketType::end; packet = reader.next()) {
    if (packet.type == pt::PacketType::bad) return 1;
    ++packets;
  }
  std::printf("%zu\n", packets);
}
