#include "replay/scan/record_source.hpp"

#include <algorithm>
#include <utility>

#include "replay/scan/scan.hpp"

namespace hodo::replay {
namespace {

class RecordSource final : public Source {
 public:
  RecordSource(const Session& session, std::span<const std::uint32_t> types) : session_{session} {
    const auto take = [&](const perfdata::RecordView& record, Moment moment) {
      if (std::ranges::count(types, record.header.type) != 0) moments_.push_back(moment);
    };
    session.recording().for_each_side_band(take);
    if (std::ranges::none_of(types, perfdata::is_switch)) return;
    session.recording().for_each_switch(take);
    std::ranges::stable_sort(moments_);
  }

  void read_unordered(Scan& /*scan*/) override {}
  void begin_listing(Scan& /*scan*/) override { unlisted_ = moments_; }
  [[nodiscard]] std::span<const Moment> next_wave() override { return std::exchange(unlisted_, {}); }

  void read_listed(Scan& /*scan*/, unsigned /*worker*/, std::span<const Moment> moments, SampleSink& sink) override {
    const perfdata::EventList& events = session_.recording().events();
    for (const Moment moment : moments) {
      const perfdata::RecordView record = session_.recording().record_at(moment.position);
      const perfdata::Trailer trailer = events.trailer(record);
      const ThreadState thread =
          session_.history().thread_at(trailer.pid, trailer.tid, {moment.time, moment.position + 1});
      const perfdata::SampleFields fields{.misc = record.header.misc};
      sink.add_record({.event = trailer.event != nullptr ? trailer.event : events.all().data(),
                       .time = trailer.time,
                       .pid = trailer.pid,
                       .tid = trailer.tid,
                       .cpu = trailer.cpu,
                       .comm = thread.comm,
                       .comm_then = thread.comm_then,
                       .fields = &fields},
                      record);
    }
  }

 private:
  const Session& session_;
  std::vector<Moment> moments_;
  std::span<const Moment> unlisted_;
};

}  // namespace

std::unique_ptr<Source> make_record_source(const Session& session, std::span<const std::uint32_t> types) {
  return std::make_unique<RecordSource>(session, types);
}

}  // namespace hodo::replay
