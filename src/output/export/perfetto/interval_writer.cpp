#include "output/export/perfetto/interval_writer.hpp"

#include <algorithm>
#include <map>

#include "perfdata/wait_causes.hpp"

namespace hodo::output::perfetto {
namespace {

/// Slices on one track must nest, and regions may overlap, so a thread gets as many tracks as it needs.
class Lanes {
 public:
  Lanes(Packets& packets, const store::SampleTable& table, std::string_view name)
      : packets_{packets}, table_{table}, name_{name} {}

  /// Those of each thread must come in order of start.
  void add(store::ThreadId id, Timestamp start, Timestamp end, std::string_view name, const auto& annotate) {
    const store::Thread& thread = table_.threads[raw(id)];
    const std::uint64_t parent = packets_.thread_track(thread.pid, thread.tid, no_cpu, table_.catalog[thread.comm]);
    std::vector<Lane>& lanes = by_thread_[parent];
    for (Lane& lane : lanes) close_until(lane, start);
    auto lane =
        std::ranges::find_if(lanes, [&](const Lane& one) { return one.ends.empty() || end <= one.ends.back(); });
    if (lane == lanes.end()) lane = lanes.insert(lane, {packets_.add_track(name_, parent)});
    lane->ends.push_back(end);
    write(lane->track, start, track_event::slice_begin, [&](Message& event) {
      add_text(event, track_event::name, name);
      annotate(event);
    });
  }

  void finish() {
    for (auto& [thread, lanes] : by_thread_) {
      for (Lane& lane : lanes) close_until(lane, Timestamp{UINT64_MAX});
    }
  }

 private:
  struct Lane {
    std::uint64_t track = 0;
    std::vector<Timestamp> ends;  ///< Of its open slices.
  };

  void write(std::uint64_t track, Timestamp time, track_event::Type type, const auto& fill) {
    packets_.add(Packets::track_sequence, time, [&](Message& packet) {
      Message event{packet, trace_packet::track_event};
      event.add_enum(track_event::type, type);
      event.add_uint64(track_event::track_uuid, track);
      fill(event);
    });
  }

  void close_until(Lane& lane, Timestamp time) {
    for (; !lane.ends.empty() && lane.ends.back() <= time; lane.ends.pop_back())
      write(lane.track, lane.ends.back(), track_event::slice_end, [](Message&) {});
  }

  Packets& packets_;
  const store::SampleTable& table_;
  std::string_view name_;
  std::map<std::uint64_t, std::vector<Lane>> by_thread_;
};

}  // namespace

std::uint64_t write_intervals(Packets& packets, const store::SampleTable& table) {
  using store::SampleBatch;
  Lanes waits{packets, table, "Waits"};
  for (const store::TabledWait& wait : table.waits) {
    const Timestamp start = table.at(&SampleBatch::time, wait.sample);
    waits.add(
        table.at(&SampleBatch::thread, wait.sample), start, start + table.at(&SampleBatch::period, wait.sample),
        name_of(wait.cause), [&](Message& event) {
          for (const auto& [name, text] :
               {std::pair{"in", wait.symbol}, {"system call", wait.system_call}, {"ended by", wait.waker_symbol}}) {
            if (!table.catalog[text].empty()) add_annotation(event, name, table.catalog[text]);
          }
        });
  }
  waits.finish();
  Lanes regions{packets, table, "Regions"};
  for (const store::TabledCall& tabled : table.calls) {
    const perfdata::RegionCall& call = tabled.call;
    regions.add(tabled.thread, call.start, call.end, table.region_name(call.region), [&](Message& event) {
      if (call.ending == perfdata::RegionCall::Ending::cut)
        add_annotation(event, "length", "at least this: its start or its end was not seen");
    });
  }
  regions.finish();
  return table.waits.size() + table.calls.size();
}

}  // namespace hodo::output::perfetto
