#pragma once

#include <functional>
#include <optional>
#include <span>

#include "trace/summary/segment_job.hpp"

namespace hodo::trace {

struct PipelineOptions {
  std::size_t segment_size = pt::default_segment_size;
  std::optional<Tid> only_tid;
  /// Told the size of each finished segment, from any thread.
  std::function<void(std::uint64_t)> on_progress;
};

/// Decodes the trace on one thread for each writer. `consume` gets the slices one at a time, by their start across
/// queues, in an order that does not depend on the number of threads. Memory stays bounded however slow it is.
DecodeFacts decode_in_order(const pt::Trace& trace, const PipelineOptions& options,
                            std::span<SliceWriter* const> writers, const std::function<void(const Slice&)>& consume);

}  // namespace hodo::trace
