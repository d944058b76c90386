#pragma once

#include "base/core/hash_map.hpp"
#include "replay/scan/filter.hpp"
#include "store/account.hpp"

namespace hodo::replay {

/// All that a worker reads passes its gate, which counts it, applies the filter, and hands the rest to the reader's
/// sink.
class alignas(64) Gate final : public SampleSink {
 public:
  /// `events` has no figures yet.
  Gate(const Query& query, Filter filter, std::vector<store::EventTotals> events, std::size_t module_count,
       SampleSink& sink);

  void add(const Sample& sample) override {
    store::EventTotals& totals = events_[raw(sample.event->id)];
    if (sample.count != 0) [[likely]] {
      const auto period = static_cast<double>(sample.period);
      totals.read += {sample.count, sample.period};
      totals.squared_periods += sample.count > 1 ? sample.squared_periods : period * period;
    }
    if (sample.leaf.location->kind == FrameKind::unresolved) count_unnamed(sample);
    if (sample.leaf.location->folded_with != nullptr) [[unlikely]]
      folded_[{sample.event, sample.leaf.location}] += sample.count;
    if (!totals.wanted) return;
    if (counts_branches_) return add_branches(sample, totals);
    totals.has_stacks |= !sample.stack.empty();
    if (sample.wait != nullptr) return add_wait(sample, totals);
    if (weighs_latency_) return add_by_latency(sample, totals);
    pass(sample, totals);
  }
  void add_run(store::SampleRun& run) override;
  void add_gap(const store::Gap& gap) override;
  void add_record(const Sample& context, const perfdata::RecordView& record) override {
    if (filter_.accepts_context(context)) sink_.add_record(context, record);
  }
  void begin_batch(TextBuffer& out) override { sink_.begin_batch(out); }

  void add_figures_to(store::Account& account) const;

 private:
  void pass(const Sample& sample, store::EventTotals& totals) {
    totals.unfiltered += {sample.count, sample.period};
    if (!filter_.accepts(sample)) return reject(sample);
    totals.selected += {sample.count, sample.period};
    note_delivery(sample.time, sample.count);
    sink_.add(sample);
  }
  void note_delivery(Timestamp time, std::uint64_t count) {
    delivered_ += std::max<std::uint64_t>(count, 1);
    first_time_ = std::min(first_time_, time);
    last_time_ = std::max(last_time_, time);
  }
  void count_unnamed(const Sample& sample);
  [[nodiscard]] std::vector<Weight>& unresolved_in(const Event& event);
  void add_branches(const Sample& sample, store::EventTotals& totals);
  void add_wait(const Sample& sample, store::EventTotals& totals);
  void add_by_latency(const Sample& sample, store::EventTotals& totals);
  void reject(const Sample& sample);
  [[nodiscard]] bool has_wanted_caller(const Sample& sample);

  Filter filter_;
  Query::Keep rejected_;
  bool counts_branches_;
  bool weighs_latency_;
  SampleSink& sink_;
  std::vector<store::EventTotals> events_;
  std::size_t module_count_;
  std::vector<std::vector<Weight>> unresolved_;  ///< By event and module.
  HashMap<std::pair<const Event*, const Location*>, std::uint64_t> folded_;
  std::uint64_t delivered_ = 0;
  Timestamp first_time_{UINT64_MAX};
  Timestamp last_time_{};
};

/// The same for calls. Only its end shows whether a call passes the filter, but then all the calls around it do too. So
/// a call's start is held back until it or one inside it has passed, and no filter changes the calls that it leaves.
class CallGate final : public store::CallSink {
 public:
  CallGate(const Filter& filter, store::CallSink& sink) : filter_{filter}, sink_{sink} {}

  [[nodiscard]] bool wants_functions() const override { return sink_.wants_functions(); }
  void add_region_call(const store::CallingThread& thread, const perfdata::RegionCall& call) override {
    if (filter_.is_long_enough(call.end - call.start) && filter_.accepts(thread, call.start, call.end, call.region))
      sink_.add_region_call(thread, call);
  }
  void name_function(std::uint32_t function, const std::string& name) override { sink_.name_function(function, name); }
  void begin_call(const store::CallingThread& thread, const store::CallStart& start) override;
  void end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) override;
  void add_gap(const store::CallingThread& thread, Timestamp start, Timestamp end, std::string_view cause) override;

 private:
  struct OpenCalls {
    std::vector<store::CallStart> starts;
    std::size_t passed = 0;  ///< The outermost ones, which the sink has.
  };

  const Filter& filter_;
  store::CallSink& sink_;
  std::vector<OpenCalls> threads_;
};

}  // namespace hodo::replay
