#include "live/piece_writer.hpp"

#include <thread>

#include "support/support.hpp"

namespace hodo::live {
namespace {

TEST(PieceWriter, SkipsNoTurnForTheTimeThatSwitchingTakes) {
  constexpr std::chrono::milliseconds period{20};
  const test::TempDir folder;
  const std::string path = folder / "perf.data";
  std::chrono::steady_clock::time_point opened;
  const auto open_slowly = [&] {
    opened = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(period / 4);
    return perfdata::make_file_sink(path);
  };
  int switches = 0;
  PieceWriter writer{path, {.switches = true, .time = period}, open_slowly, [&](const std::string&) { ++switches; }};
  perfdata::Preamble preamble;
  preamble.events.push_back({"cpu-clock", {.type = PERF_TYPE_SOFTWARE}, {1}});
  writer.begin(preamble);
  for (int turn = 1; turn <= 5; ++turn) {
    std::this_thread::sleep_until(opened + period);
    writer.switch_if_due();
    ASSERT_EQ(switches, turn);
  }
}

}  // namespace
}  // namespace hodo::live
