#include "live/unwinding_filter.hpp"

#include "live/live_unwinder.hpp"
#include "recorder/record_filter.hpp"

namespace hodo::live {
namespace {

class UnwindingFilter final : public recorder::RecordFilter {
 public:
  UnwindingFilter(std::unique_ptr<perfdata::Sink> next, symbols::SearchOptions search, bool of_all_events)
      : RecordFilter{std::move(next)}, search_{std::move(search)}, of_all_events_{of_all_events} {}

  void begin(const perfdata::Preamble& preamble) override {
    auto rewritten = preamble;
    unwinder_.emplace(rewritten, search_, of_all_events_ ? 0 : preamble.events.size() - preamble.wait_events);
    RecordFilter::begin(rewritten);
    perfdata::Notes notes;
    notes.add(perfdata::unwound_chains_key, 1);
    if (of_all_events_) note(notes);
  }
  void write(Bytes records) override { unwinder_->add(records); }
  void commit() override {
    RecordFilter::write(unwinder_->end_round());
    RecordFilter::commit();
  }
  void finish() override {
    do {
      RecordFilter::write(unwinder_->end_round());
    } while (unwinder_->has_pending());
    RecordFilter::finish();
  }

 private:
  symbols::SearchOptions search_;
  bool of_all_events_;
  std::optional<LiveUnwinder> unwinder_;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_unwinding_filter(std::unique_ptr<perfdata::Sink> next,
                                                      symbols::SearchOptions search, bool of_all_events) {
  return std::make_unique<UnwindingFilter>(std::move(next), std::move(search), of_all_events);
}

}  // namespace hodo::live
