#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "trace/flow/decoded_piece.hpp"

namespace hodo::trace {

/// Shares a pass over a trace among threads. One of them, the leader, goes through the decoded pieces in order. The
/// others decode ahead of it and do the jobs that it leaves; so does it, whenever it would otherwise wait. What is
/// decoded or left to do is bounded, so memory is too, however slowly the jobs get done.
class TraceWorkers {
 public:
  /// More would wait for the leader, and only take memory.
  static constexpr unsigned most_workers = 8;

  struct Task {
    std::uint32_t queue = 0;
    bool starts_stream = false;
    pt::Tsc start = 0;
    pt::Segment segment;
    std::unique_ptr<SegmentDecoder> decoder;
    std::unique_ptr<DecodedPiece> piece;
    enum class State : std::uint8_t { waiting, decoding, decoded } state = State::waiting;
    bool claimed = false;  ///< The leader has had its first piece.
  };

  /// Each job is done by any worker, and then finished, one at a time and in order. A job is known by its slot,
  /// a number below `slots_for(workers)` that is used again once it is finished.
  struct BlockJobs {
    std::function<void(unsigned worker, std::size_t slot)> work;
    std::function<void(std::size_t slot)> finish;
  };
  [[nodiscard]] static std::size_t slots_for(unsigned workers) {
    return std::size_t{4} * std::min(workers, most_workers);
  }

  TraceWorkers(const Schedule& input, SegmentDecoder::Wanted wanted, unsigned workers, BlockJobs jobs = {});

  [[nodiscard]] const SegmentDecoder::Wanted& wanted() const { return wanted_; }
  /// The tasks of each queue are in order.
  [[nodiscard]] std::deque<Task>& tasks() { return tasks_; }

  /// Calls `lead`, and returns when its jobs are finished. The first exception ends all work and is rethrown.
  void run(const std::function<void()>& lead);

  // For the leader only.

  /// Waits for the task's first piece, or replaces its piece by the next.
  void advance(Task& task);
  void release(Task& task);
  /// The slot of the next job, which is free to be filled.
  [[nodiscard]] std::size_t next_slot() const { return submitted_ % slot_done_.size(); }
  void submit_job();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void split_streams();
  void have_read(const pt::Segment& segment, Bytes& resident) const;
  void work_until(unsigned worker, Lock& lock, const std::function<bool()>& satisfied);
  [[nodiscard]] Task* next_to_decode();
  void decode(unsigned worker, Task& task, Lock& lock);
  void do_job(unsigned worker, Lock& lock);

  const Schedule& input_;
  SegmentDecoder::Wanted wanted_;
  BlockJobs jobs_;
  unsigned workers_;
  std::deque<Task> tasks_;
  std::vector<Task*> by_start_;
  std::vector<WorkerCode> caches_;  ///< Of the first workers; only those decode.
  Bytes read_;                      ///< Trace that was decoded and is still resident.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_task_ = 0;
  std::size_t tasks_ahead_ = 0;
  std::vector<std::unique_ptr<DecodedPiece>> spare_pieces_;
  std::vector<bool> slot_done_;
  std::size_t submitted_ = 0;
  std::size_t started_ = 0;
  std::size_t finished_ = 0;
  bool finishing_ = false;
  bool over_ = false;
  bool failed_ = false;
};

}  // namespace hodo::trace
