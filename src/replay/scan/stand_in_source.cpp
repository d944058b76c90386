#include "replay/scan/stand_in_source.hpp"

#include "replay/scan/scan.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {

StandInSource::StandInSource(const Session& session, std::vector<StandIn> stand_ins)
    : session_{session},
      stand_ins_{std::move(stand_ins)},
      region_{session.recording().header().region_names().size() > 1 ? store::unknown_region : 0} {
  // Parts of a recording's time, such as 0%-50%, are measured from its first sample to its last.
  const perfdata::Index& index = session.recording().index();
  for (StandIn& stand_in : stand_ins_) {
    if (!index.chunks.empty())
      stand_in.time = std::min(std::max(stand_in.time, index.first_sample_time), index.last_sample_time);
    by_time_.push_back({stand_in.time, by_time_.size()});
  }
}

void StandInSource::begin_listing(Scan& scan) {
  unlisted_ = scan.columns().unsampled ? by_time_ : std::span<const Moment>{};
}

void StandInSource::read_unordered(Scan& scan) {
  begin_listing(scan);
  read_listed(scan, 0, next_wave(), scan.gate(0));
}

void StandInSource::read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) {
  const Module* module = &session_.history().modules().unsampled();
  for (const Moment listed : samples) {
    const StandIn& stand_in = stand_ins_[listed.position];
    const perfdata::SampleFields no_fields{.event = session_.events()[raw(stand_in.event)]};
    const auto name = stand_in.in_kernel ? store::unsampled_kernel_name : store::unsampled_name;
    sink.add({.event = no_fields.event,
              .time = stand_in.time,
              .pid = stand_in.pid,
              .tid = stand_in.tid,
              .region = region_,
              .period = stand_in.period,
              .count = 0,
              .comm = stand_in.comm,
              .comm_then = stand_in.comm,
              .leaf = {{}, &scan.reader(worker).resolver().marker(name, module)},
              .fields = &no_fields});
  }
}

}  // namespace hodo::replay
