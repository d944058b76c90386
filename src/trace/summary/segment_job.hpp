#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "pt/decoder.hpp"
#include "trace/summary/slice.hpp"

namespace hodo::trace {

/// What decoding found besides the slices.
struct DecodeFacts {
  std::uint64_t bytes_before_sync = 0;
  pt::Tsc time_resolution = 0;  ///< As Clock::resolution.
};

/// Decodes one segment into slices, in as many goes as it takes to stay within a memory limit.
class SegmentJob {
 public:
  /// `follows_loss`: trace was lost just before the segment.
  SegmentJob(const pt::Trace& trace, pt::Segment segment, std::uint32_t queue, bool follows_loss)
      : trace_{&trace}, segment_{std::move(segment)}, queue_{queue}, lost_{follows_loss} {}

  /// Decodes until the segment ends or the slices hold `memory_limit` bytes. With `only_tid`, drops other threads.
  [[nodiscard]] std::deque<Slice> advance(pt::PathCache& cache, SliceWriter& writer, std::size_t memory_limit,
                                          std::optional<Tid> only_tid);

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const pt::Segment& segment() const { return segment_; }
  [[nodiscard]] std::uint32_t queue() const { return queue_; }
  /// Once done.
  [[nodiscard]] const DecodeFacts& facts() const { return facts_; }

 private:
  struct Go;

  void start();
  void take_batch(Go& go);
  void take_event(const pt::FlowEvent& event, Go& go);
  void follow_running_thread(pt::Tsc tsc);
  [[nodiscard]] Slice* slice_at(pt::Tsc tsc, Go& go);
  void finish();

  const pt::Trace* trace_;
  pt::Segment segment_;
  std::uint32_t queue_;
  bool lost_;
  bool done_ = false;
  std::unique_ptr<pt::Decoder> decoder_;
  pt::RunningThread running_;
  std::optional<pt::Tsc> stretch_start_;  ///< Of the thread's present stay on this queue.
  DecodeFacts facts_;
};

}  // namespace hodo::trace
