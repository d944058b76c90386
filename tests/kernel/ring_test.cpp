#include "kernel/ring.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace hodo::kernel {
namespace {

struct SimulatedRing {
  perf_event_mmap_page control{};
  std::array<std::byte, 256> area{};

  /// Writes a record whose body repeats the low byte of `type`, unless the ring is too full.
  bool write(std::uint32_t type, std::uint16_t size) {
    if (control.data_head + size - control.data_tail > area.size()) return false;
    std::vector<std::byte> record(std::max<std::size_t>(size, 8), static_cast<std::byte>(type));
    const perf_event_header header{type, 0, size};
    std::memcpy(record.data(), &header, sizeof header);
    for (const std::byte byte : record) area[control.data_head++ % area.size()] = byte;
    return true;
  }
};

TEST(DataRing, DeliversEveryRecordWholeWhereverItWraps) {
  SimulatedRing kernel;
  DataRing ring{kernel.control, kernel.area};
  std::mt19937 random{1};
  std::uint32_t written = 0;
  std::uint32_t seen = 0;
  for (int round = 0; round < 500; ++round) {
    while (kernel.write(written, static_cast<std::uint16_t>(8 + 8 * (random() % 12)))) ++written;
    const auto skipped = ring.drain([&](const perf_event_header& header, std::span<const std::byte> record) {
      EXPECT_EQ(header.type, seen);
      EXPECT_EQ(std::count(record.begin() + 8, record.end(), static_cast<std::byte>(seen)), header.size - 8);
      ++seen;
    });
    EXPECT_EQ(skipped, 0U);
  }
  EXPECT_EQ(seen, written);
  EXPECT_TRUE(ring.pending().empty());
}

TEST(DataRing, SkipsAndReportsAMalformedRecord) {
  SimulatedRing kernel;
  kernel.write(1, 16);
  kernel.write(2, 0);
  int records = 0;
  EXPECT_EQ((DataRing{kernel.control, kernel.area}.drain([&](auto&&...) { ++records; })), 8U);
  EXPECT_EQ(records, 1);
}

TEST(AuxRing, UnwrapsAndKeepsOnlyTheNewestBytesAfterAnOverrun) {
  SimulatedRing kernel;
  AuxRing aux{kernel.control, kernel.area};
  aux.consume(250);
  kernel.control.aux_head = 260;
  EXPECT_EQ(aux.pending().first.size(), 6U);
  EXPECT_EQ(aux.pending().second.size(), 4U);
  kernel.control.aux_head = 1000;
  EXPECT_EQ(aux.pending().begin, 1000U - 256);
}

}  // namespace
}  // namespace hodo::kernel
