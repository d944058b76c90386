#include "live/unwinding_filter.hpp"

#include "live/live_unwinder.hpp"
#include "recorder/record_filter.hpp"

namespace hodo::live {
namespace {

class UnwindingFilter final : public recorder::RecordFilter {
 public:
  UnwindingFilter(std::unique_ptr<perfdata::Sink> next, symbols::SearchOptions search)
      : RecordFilter{std::move(next)}, search_{std::move(search)} {}

  void begin(const perfdata::Preamble& preamble) override {
    auto rewritten = preamble;
    unwinder_.emplace(rewritten, search_);
    RecordFilter::begin(rewritten);
    perfdata::Notes notes;
    notes.add(replay::unwound_chains_key, 1);
    note(notes);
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
  std::optional<LiveUnwinder> unwinder_;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_unwinding_filter(std::unique_ptr<perfdata::Sink> next,
                                                      symbols::SearchOptions search) {
  return std::make_unique<UnwindingFilter>(std::move(next), std::move(search));
}

}  // namespace hodo::live
