#pragma once

#include "replay/resolve/stack_builder.hpp"

namespace hodo::replay {

/// One worker's way from SAMPLE records to Samples.
class SampleReader {
 public:
  SampleReader(const perfdata::Recording& recording, const History& history, Names& names, const Columns& columns);

  /// Calls `visit(sample)` for the samples of the records at these moments: none for a bad record, and for one with
  /// counter values, one for each counter that changed, with the change as its period. Those records must all come to
  /// one reader, in time order.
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
    if (!accept(record)) return;
    const bool has_counters = fields_.event->has(PERF_SAMPLE_READ) && fields_.counters.id_offset != 0;
    if (has_counters && !read_counters()) return;
    resolve(position, tally_);
    if (!has_counters) return visit(sample_);
    for (const auto& [event, change] : counters_) {
      if (change == 0) continue;
      sample_.event = event;
      sample_.period = change;
      visit(sample_);
    }
  }

  /// The sample of the record at `position`, without counting it or reading its counters. Null for a bad record.
  const Sample* peek(std::uint64_t position, bool needs_stack = false);
  /// Loads the binaries of that sample's user frames, which need not wait for the kernel's symbols.
  void load_user_code(std::uint64_t position);
  /// A record's fields, unresolved and valid until the next read. Null for a bad record, which is tallied.
  const perfdata::SampleFields* parse(const perfdata::RecordView& record) {
    return accept(record) ? &fields_ : nullptr;
  }

  [[nodiscard]] Resolver& resolver() { return resolver_; }
  [[nodiscard]] StackBuilder& stacks() { return stacks_; }
  [[nodiscard]] Tally& tally() { return tally_; }

 private:
  void look_ahead(std::span<const Moment> moments);
  void resolve(std::uint64_t position, Tally& tally, bool needs_stack = false);
  [[nodiscard]] bool wants_stack(const Event& event) const;
  bool accept(const perfdata::RecordView& record);
  [[nodiscard]] bool parse_uncounted(std::uint64_t position);
  [[nodiscard]] const ThreadState& thread_of_fields(std::uint64_t position);
  void resolve_branches(const ThreadState& thread);
  bool read_counters();

  const perfdata::Recording& recording_;
  const perfdata::EventList& events_;
  const CallLog* calls_ = nullptr;  ///< Set where the records lack their regions.
  Resolver resolver_;
  StackBuilder stacks_;
  Tally tally_;
  Tally uncounted_;
  perfdata::SampleFields fields_;
  Sample sample_;
  std::vector<Branch> branches_;
  std::vector<std::pair<const Event*, std::uint64_t>> counters_;  ///< Each with its change since its last sample.
  HashMap<std::pair<std::uint64_t, Tid>, std::uint64_t> last_values_;
};

/// A branch's ends do not say which side of the kernel boundary they are on.
[[nodiscard]] inline ResolvedAddress locate_either_side(Resolver& resolver, const ThreadState& thread,
                                                        RuntimeAddress address, Timestamp time) {
  const Location* location = &resolver.locate(thread, PERF_RECORD_MISC_USER, address, Resolver::Role::leaf, time);
  if (location->module().kind == Module::Kind::unknown && raw(address) >> 31 != 0) {
    location = &resolver.locate(thread, PERF_RECORD_MISC_KERNEL, address, Resolver::Role::leaf, time);
  }
  return {address, location};
}

}  // namespace hodo::replay
