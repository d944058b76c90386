#include <unistd.h>

#include <thread>

#include "regions/trail/trail_reader.hpp"
#include "regions/trail/trail_writer.hpp"
#include "support/support.hpp"

namespace hodo::regions {
namespace {

TEST(Trail, TakesRoomOnlyForTheThreadsThatAreAlive) {
  TrailReader reader;
  const auto file = std::make_unique<TrailFile>(reader.file().locator());
  for (int thread = 0; thread < 500; ++thread) {
    std::thread{[&] { EXPECT_NE(file->add_thread().first, nullptr); }}.join();
    reader.recycle_rings();
  }
  EXPECT_EQ(file->header().rings_made[1], 0U) << "the 32 largest rings were enough";
  EXPECT_TRUE(reader.ledger().empty());
}

TEST(Trail, GivesANameOneNumberInAllProcesses) {
  const TrailReader reader;
  const RegionId id = Names::of_process().intern("shared name");
  const auto first = std::make_unique<TrailFile>(reader.file().locator());
  const auto second = std::make_unique<TrailFile>(reader.file().locator());
  EXPECT_EQ(first->number_of(id), second->number_of(id));
  EXPECT_NE(first->number_of(id), second->number_of(Names::of_process().intern("another name")));
}

}  // namespace
}  // namespace hodo::regions
