#pragma once

#include "replay/resolve/stack_builder.hpp"

namespace hodo::replay {

/// One worker's way from SAMPLE records to Samples.
class SampleReader {
 public:
  SampleReader(const perfdata::Recording& recording, const History& history, Names& names, const Detail& detail);

  /// Calls `visit(sample)` for the samples of the records at these moments: none for a bad record, and several for one
  /// with counter values. Records with counter values must all come to one reader, in time order.
  template <class Visit>
  void read(std::span<const Moment> moments, Visit visit) {
    constexpr std::size_t batch_size = 64;
    for (; !moments.empty(); moments = moments.subspan(std::min(batch_size, moments.size()))) {
      const auto batch = moments.first(std::min(batch_size, moments.size()));
      look_ahead(batch);
      for (const Moment moment : batch) read(recording_.record_at(moment.position), moment.position, visit);
    }
  }

  template <class Visit>
  void read(const perfdata::RecordView& record, std::uint64_t position, Visit visit) {
    if (!resolve(record, position)) return;
    if (sample_.counters.empty()) {
      count(sample_);
      visit(sample_);
      return;
    }
    for (const CounterChange& counter : sample_.counters) {
      if (counter.change == 0) continue;
      sample_.event = counter.event;
      sample_.period = counter.change;
      count(sample_);
      visit(sample_);
    }
  }

  /// Adds a sample to the tally. Sources of synthesized samples call this too.
  void count(const Sample& sample) {
    const Weight weight{sample.count, sample.period};
    tally_.by_event[raw(sample.event->id)] += weight;
    const Location& leaf = *sample.leaf.location;
    if (leaf.kind == Function::Kind::unresolved) tally_.unresolved_by_module[raw(leaf.module().id)] += weight;
  }

  /// A record's fields, unresolved and valid until the next read. Null for a bad record, which is tallied.
  const perfdata::SampleFields* parse(const perfdata::RecordView& record) {
    return accept(record) ? &fields_ : nullptr;
  }

  /// Starts a pass over the recording.
  void reset(std::size_t event_count);

  [[nodiscard]] Resolver& resolver() { return resolver_; }
  [[nodiscard]] StackBuilder& stacks() { return stacks_; }
  [[nodiscard]] Tally& tally() { return tally_; }

 private:
  void look_ahead(std::span<const Moment> moments);
  bool resolve(const perfdata::RecordView& record, std::uint64_t position);
  [[nodiscard]] bool wants_stack(const Event& event) const;
  bool accept(const perfdata::RecordView& record);
  void resolve_branches(const ThreadState& thread);
  bool read_counters();

  const perfdata::Recording& recording_;
  const perfdata::EventList& events_;
  Resolver resolver_;
  StackBuilder stacks_;
  Tally tally_;
  perfdata::SampleFields fields_;
  Sample sample_;
  std::vector<Branch> branches_;
  std::vector<CounterChange> counters_;
  absl::flat_hash_map<std::pair<std::uint64_t, Tid>, std::uint64_t> last_values_;
};

/// A branch's ends do not say which side of the kernel boundary they are on.
[[nodiscard]] inline Frame locate_either_side(Resolver& resolver, const ThreadState& thread, RuntimeAddress address,
                                              Timestamp time) {
  const Location* location = &resolver.locate(thread, PERF_RECORD_MISC_USER, address, Resolver::Role::leaf, time);
  if (location->module().kind == Module::Kind::unknown && raw(address) >> 31 != 0) {
    location = &resolver.locate(thread, PERF_RECORD_MISC_KERNEL, address, Resolver::Role::leaf, time);
  }
  return {address, location};
}

}  // namespace hodo::replay
