#include "trace/summary/pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <queue>
#include <utility>

#include "base/core/parallel.hpp"

namespace hodo::trace {
namespace {

// Shared out among the workers or the jobs in hand.
constexpr std::size_t memory_for_caches = std::size_t{64} << 20U;
constexpr std::size_t memory_for_slices = std::size_t{24} << 20U;
constexpr std::size_t least_cache = std::size_t{1} << 20U;
constexpr std::size_t least_slices = std::size_t{32} << 10U;

struct ScheduledJob {
  SegmentJob job;
  pt::Tsc start = 0;                       ///< Never before that of the queue's previous job.
  std::optional<std::deque<Slice>> ready;  ///< Decoded, and not yet taken for merging. Guarded by the mutex.
};

/// How far the merge has come in one queue.
struct Lane {
  std::deque<std::size_t> jobs;
  std::deque<Slice> slices;
};

std::vector<ScheduledJob> plan_jobs(const pt::Trace& trace, std::size_t segment_size) {
  std::vector<ScheduledJob> jobs;
  std::map<std::uint32_t, pt::Tsc> latest;
  for (const pt::Stream& stream : trace.streams) {
    const bool is_first = !latest.contains(stream.queue);
    pt::Tsc& start = latest[stream.queue];
    pt::for_each_segment(stream.pieces, segment_size, stream.reference, stream.offset, [&](pt::Segment segment) {
      if (trace.config.timing.enabled) start = std::max(start, first_tsc(segment));
      if (trace.file != nullptr) {
        for (const Bytes piece : segment.pieces) trace.file->release(piece);
      }
      const bool follows_loss = !is_first && !segment.continues;
      jobs.push_back({{trace, std::move(segment), stream.queue, follows_loss}, start});
    });
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const ScheduledJob& left, const ScheduledJob& right) {
    return std::pair{left.start, left.job.queue()} < std::pair{right.start, right.job.queue()};
  });
  return jobs;
}

/// Every thread decodes, and whichever finds that the merge can go on takes a turn at it.
class Pipeline {
 public:
  Pipeline(const pt::Trace& trace, const PipelineOptions& options, std::size_t threads,
           const std::function<void(const Slice&)>& consume)
      : trace_{trace},
        options_{options},
        consume_{consume},
        jobs_{plan_jobs(trace, options.segment_size)},
        threads_{std::clamp<std::size_t>(jobs_.size(), 1, threads)} {
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      Lane& lane = lanes_[jobs_[index].job.queue()];
      if (lane.jobs.empty()) due_.emplace(jobs_[index].start, jobs_[index].job.queue());
      lane.jobs.push_back(index);
    }
    slice_limit_ = std::max(memory_for_slices / (lookahead() + 2 * lanes_.size() + 1), least_slices);
  }

  [[nodiscard]] unsigned threads() const { return static_cast<unsigned>(threads_); }
  [[nodiscard]] const DecodeFacts& facts() const { return facts_; }

  void work(SliceWriter& writer) {
    pt::PathCache cache{trace_.config, std::max(memory_for_caches / threads_, least_cache)};
    std::unique_lock lock{mutex_};
    try {
      while (!over_) {
        if (!merging_ && (!awaited_ || jobs_[*awaited_].ready)) {
          merge(lock);
        } else if (!runnable_.empty()) {
          decode(lock, cache, writer);
        } else {
          changed_.wait(lock);
        }
      }
    } catch (...) {
      if (!lock) lock.lock();
      over_ = true;
      changed_.notify_all();
      throw;
    }
  }

 private:
  using Turn = std::pair<pt::Tsc, std::uint32_t>;

  [[nodiscard]] std::size_t lookahead() const { return 3 * (threads_ - 1); }

  void decode(std::unique_lock<std::mutex>& lock, pt::PathCache& cache, SliceWriter& writer) {
    ScheduledJob& scheduled = jobs_[runnable_.front()];
    runnable_.pop_front();
    lock.unlock();
    std::deque<Slice> slices = scheduled.job.advance(cache, writer, slice_limit_, options_.only_tid);
    const pt::Segment& segment = scheduled.job.segment();
    if (scheduled.job.done() && options_.on_progress) options_.on_progress(segment.end - segment.begin);
    lock.lock();
    scheduled.ready = std::move(slices);
  }

  /// Merges until it needs slices that are not decoded yet. A queue's time in `due_` is never after its next slice.
  void merge(std::unique_lock<std::mutex>& lock) {
    merging_ = true;
    while (!due_.empty() && !over_) {
      auto [time, queue] = due_.top();
      Lane& lane = lanes_[queue];
      if (lane.slices.empty() && !refill(lane)) {
        merging_ = false;
        return;
      }
      due_.pop();
      lock.unlock();
      while (!lane.slices.empty() && lane.slices.front().start <= time) {
        consume_(lane.slices.front());
        lane.slices.pop_front();
      }
      lock.lock();
      if (!lane.slices.empty()) {
        due_.emplace(lane.slices.front().start, queue);
      } else if (!lane.jobs.empty()) {
        due_.emplace(std::max(time, jobs_[lane.jobs.front()].start), queue);
      }
    }
    over_ = true;
    changed_.notify_all();
  }

  bool refill(Lane& lane) {
    const std::size_t index = lane.jobs.front();
    ScheduledJob& scheduled = jobs_[index];
    for (; issued_ < jobs_.size() && issued_ <= index + lookahead(); ++issued_) {
      runnable_.push_back(issued_);
      changed_.notify_one();
    }
    awaited_ = index;
    if (!scheduled.ready) return false;

    lane.slices = *std::exchange(scheduled.ready, std::nullopt);
    if (scheduled.job.done()) {
      lane.jobs.pop_front();
      facts_.bytes_before_sync += scheduled.job.facts().bytes_before_sync;
      facts_.time_resolution = std::max(facts_.time_resolution, scheduled.job.facts().time_resolution);
    } else {
      runnable_.push_front(index);
      changed_.notify_one();
    }
    return true;
  }

  const pt::Trace& trace_;
  const PipelineOptions& options_;
  const std::function<void(const Slice&)>& consume_;
  std::vector<ScheduledJob> jobs_;
  std::size_t threads_;
  std::size_t slice_limit_ = 0;

  // Only the merging thread uses these.
  std::map<std::uint32_t, Lane> lanes_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> due_;
  DecodeFacts facts_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::size_t> runnable_;
  std::size_t issued_ = 0;
  std::optional<std::size_t> awaited_;
  bool merging_ = false;
  bool over_ = false;
};

}  // namespace

DecodeFacts decode_in_order(const pt::Trace& trace, const PipelineOptions& options,
                            std::span<SliceWriter* const> writers, const std::function<void(const Slice&)>& consume) {
  Pipeline pipeline{trace, options, writers.size(), consume};
  parallel_for(pipeline.threads(), pipeline.threads(),
               [&](unsigned /*worker*/, std::size_t index) { pipeline.work(*writers[index]); });
  return pipeline.facts();
}

}  // namespace hodo::trace
