#include "trace/summary/segment_job.hpp"

namespace hodo::trace {
namespace {

bool is_user_address(pt::Address address) { return address != 0 && address >> 63 == 0; }

/// Whether the event says where execution goes on, and so belongs to whoever runs next.
bool starts_execution(const pt::FlowEvent& event) {
  return event.kind == pt::FlowEvent::Kind::psb || (event.flags & pt::flag::trace_begin) != 0;
}

}  // namespace

/// One call of `advance`.
struct SegmentJob::Go {
  pt::PathCache& cache;
  SliceWriter& writer;
  std::optional<Tid> only_tid;
  std::deque<Slice> slices;
  std::size_t closed_memory = 0;  ///< Of all slices but the last.

  [[nodiscard]] std::size_t memory_used() const {
    return closed_memory + (slices.empty() ? 0 : slices.back().memory_used());
  }
};

std::deque<Slice> SegmentJob::advance(pt::PathCache& cache, SliceWriter& writer, std::size_t memory_limit,
                                      std::optional<Tid> only_tid) {
  if (!decoder_) start();
  Go go{cache, writer, only_tid};
  while (!decoder_->done() && go.memory_used() < memory_limit) take_batch(go);
  if (decoder_->done()) finish();
  return std::move(go.slices);
}

void SegmentJob::start() {
  if (trace_->file != nullptr) {
    for (const Bytes piece : segment_.pieces) trace_->file->prefetch(piece);
  }
  decoder_ = std::make_unique<pt::Decoder>(trace_->config, segment_);
  running_ = trace_->sideband->running(queue_, decoder_->tsc());
  decoder_->pause_at(running_.until);
}

void SegmentJob::take_batch(Go& go) {
  const pt::Address before = decoder_->address();
  const std::uint64_t instructions_before = decoder_->instructions();
  const pt::Batch batch = decoder_->next(go.cache, *running_.code);
  if (Slice* slice = batch.steps.empty() ? nullptr : slice_at(batch.steps.front().tsc, go)) {
    slice->instructions += decoder_->instructions() - instructions_before;
    go.writer.add_steps(batch.steps, go.cache.generation(), *running_.code, *slice);
  }

  // Timestamps are coarse: without the estimate, user code could be read before the system call that mapped it.
  const bool enters_user_code = is_user_address(decoder_->address()) && !is_user_address(before);
  const pt::Tsc now = enters_user_code ? decoder_->estimated_tsc() : decoder_->tsc();
  for (const pt::FlowEvent& event : batch.events) {
    if (starts_execution(event)) follow_running_thread(now);
    take_event(event, go);
  }
  follow_running_thread(now);
  // While it is not traced here, the thread may run on another queue.
  if (decoder_->address() == 0) stretch_start_.reset();
}

void SegmentJob::take_event(const pt::FlowEvent& event, Go& go) {
  const bool is_gap = event.kind == pt::FlowEvent::Kind::gap;
  if (!is_gap && event.kind != pt::FlowEvent::Kind::branch && Move::of(event).kind == Move::Kind::none) return;
  if (Slice* slice = slice_at(event.tsc, go)) {
    if (is_gap) {
      slice->gaps.push_back(
          {event.cause, queue_, running_.tid, event.offset, event.from, slice->instructions, running_.code});
    }
    // Another thread may have come in during the gap.
    if (lost_ && starts_execution(event)) go.writer.add_loss(*slice);
    go.writer.add_event(event, *running_.code, *slice);
  }
  if (starts_execution(event)) lost_ = false;
  if (is_gap && event.cause != pt::GapCause::broken_ptwrite) lost_ = true;
}

void SegmentJob::follow_running_thread(pt::Tsc tsc) {
  if (tsc < running_.until) return;
  const Tid previous = running_.tid;
  running_ = trace_->sideband->running(queue_, tsc);
  decoder_->pause_at(running_.until);
  if (running_.tid != previous) stretch_start_.reset();
}

/// Null if the thread is not wanted. A stretch that a memory limit cuts in two keeps its start, so that the order in
/// which slices are merged does not depend on the limit.
Slice* SegmentJob::slice_at(pt::Tsc tsc, Go& go) {
  if (go.only_tid && running_.tid != *go.only_tid) return nullptr;
  if (!stretch_start_ || go.slices.empty()) {
    if (!stretch_start_) stretch_start_ = tsc;
    go.closed_memory = go.memory_used();
    go.slices.push_back({.start = *stretch_start_, .tid = running_.tid});
  }
  return &go.slices.back();
}

void SegmentJob::finish() {
  facts_ = {decoder_->bytes_before_sync(), decoder_->time_resolution()};
  decoder_.reset();
  done_ = true;
  if (trace_->file != nullptr) {
    for (const Bytes piece : segment_.pieces) trace_->file->release(piece);
  }
}

}  // namespace hodo::trace
