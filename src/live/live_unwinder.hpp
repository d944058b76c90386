#pragma once

#include "live/running_tasks.hpp"
#include "perfdata/write/preamble.hpp"
#include "replay/resolve/stack_builder.hpp"

namespace hodo::live {

/// Unwinds samples as they are recorded, and rewrites each with a plain call chain in place of its registers and stack.
class LiveUnwinder {
 public:
  /// Changes `preamble` to describe the rewritten samples. The events before `first_event` are left as they are.
  LiveUnwinder(perfdata::Preamble& preamble, symbols::SearchOptions search, std::size_t first_event);

  /// Takes whole records, in time order only within one CPU.
  void add(Bytes records);
  /// Ends a round, in which every CPU's buffer was emptied. The result is valid until the next call of either.
  [[nodiscard]] Bytes end_round();
  /// Whether samples are held back for a mapping that may come with the next round.
  [[nodiscard]] bool has_pending() const { return !held_back_.empty(); }

 private:
  /// These remember all that ever ran, so they are made anew from time to time.
  struct Readers {
    Readers(const perfdata::Header& recorded, const symbols::SearchOptions& search)
        : header{recorded}, library{search} {}

    const perfdata::Header& header;
    symbols::Library library;
    replay::History history{header};
    replay::Names names{header, history, library, {}};
    replay::Resolver resolver{history, names, {.inlined = false, .offsets = true}};
    replay::StackBuilder stacks{resolver, header, nullptr};
  };

  [[nodiscard]] bool is_unwanted(const perfdata::RecordView& record) const;
  void learn_mappings(Bytes records);
  void renew_readers();
  /// Returns false, and writes nothing, if it `may_wait` and the stack leaves the known mappings.
  bool rewrite(const perfdata::RecordView& record, bool may_wait);
  [[nodiscard]] bool has_own_user_state() const;
  void put_chain(std::span<const store::ResolvedAddress> user_frames);

  perfdata::Header header_;
  perfdata::EventList events_;
  std::size_t first_event_;
  std::size_t first_wait_event_;
  symbols::SearchOptions search_;
  RunningTasks tasks_;
  std::optional<Readers> readers_;
  std::uint64_t renewal_due_ = 0;  ///< At this many records learnt.
  perfdata::SampleFields fields_;
  perfdata::Moment learnt_up_to_;
  Timestamp newest_sample_{};
  std::vector<perfdata::Moment> side_band_;
  perfdata::ByteBuilder round_;
  perfdata::ByteBuilder held_back_;
  perfdata::ByteBuilder result_;
};

}  // namespace hodo::live
