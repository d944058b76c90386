#include "trace/flow/trace_workers.hpp"

#include <algorithm>
#include <exception>

#include "base/core/parallel.hpp"

namespace hodo::trace {
namespace {

/// Unwinds a worker after another one has failed.
struct AbandonedPass : std::exception {};

/// A byte of trace makes about 16 bytes of steps, and every queue may have a piece in use.
constexpr std::size_t memory_for_pieces = 48 << 20;
constexpr std::size_t piece_bytes_a_trace_byte = 64;
constexpr std::size_t memory_for_code = 96 << 20;
constexpr unsigned leader = 0;

}  // namespace

TraceWorkers::TraceWorkers(const Schedule& input, SegmentDecoder::Wanted wanted, unsigned workers, BlockJobs jobs)
    : input_{input},
      wanted_{wanted},
      jobs_{std::move(jobs)},
      workers_{std::clamp(workers, 1U, most_workers)},
      // Four make steps as fast as the leader can take them, and more would each have too little room for code.
      caches_(wanted.legs ? workers_ : std::min(workers_, 4U)),
      slot_done_(slots_for(workers)) {
  const std::size_t pieces = (input.timed() ? input.queues().size() : 1) + 2 * caches_.size();
  wanted_.bytes_a_piece = std::clamp<std::size_t>(4 * memory_for_pieces / pieces, 64 << 10, 4 << 20);
  // A lone worker reads each piece as soon as it has made it, and a small one is then still in its cache.
  if (workers == 1 && wanted_.legs) wanted_.bytes_a_piece = 64 << 10;
  wanted_.memory_for_code = memory_for_code / caches_.size();
  split_streams();
}

void TraceWorkers::split_streams() {
  // The cuts must not depend on the number of workers, so that the result cannot.
  const std::size_t queues = std::max<std::size_t>(input_.timed() ? input_.queues().size() : 1, 1);
  // Each byte may make a step or a leg, and those of a segment should fit the CPU's cache.
  const std::size_t most = wanted_.legs && wanted_.functions == nullptr ? 256 << 10 : 24 << 10;
  const std::size_t size =
      wanted_.segment_size != 0
          ? wanted_.segment_size
          : std::clamp<std::size_t>(memory_for_pieces / piece_bytes_a_trace_byte / queues, 4 << 10, most);
  // Finding the cuts touches most pages of the trace, so the workers each do that for a long part at a time.
  constexpr std::size_t part_size = 2 << 20;
  std::vector<std::pair<std::uint32_t, pt::Segment>> parts;
  for (const pt::Stream& stream : input_.trace().streams) {
    pt::for_each_segment(
        pt::whole_stream(stream.pieces, stream.reference, stream.offset), part_size,
        [&](pt::Segment part) { have_read(parts.emplace_back(stream.queue, std::move(part)).second, read_); });
  }
  std::vector<std::vector<Task>> tasks(parts.size());
  std::vector<Bytes> read(std::min(workers_, 4U));
  parallel_for(static_cast<unsigned>(read.size()), parts.size(), [&](unsigned worker, std::size_t part) {
    pt::for_each_segment(parts[part].second, size, [&](pt::Segment segment) {
      const pt::Tsc start = input_.timed() ? pt::first_tsc(segment) : 0;
      have_read(segment, read[worker]);
      tasks[part].push_back({parts[part].first, !segment.continues, start, std::move(segment)});
    });
  });
  for (const Bytes last : read) {
    if (input_.trace().file != nullptr) input_.trace().file->release(last);
  }
  for (std::vector<Task>& of_part : tasks) {
    for (Task& task : std::exchange(of_part, {})) {
      if (!tasks_.empty() && tasks_.back().queue == task.queue) task.start = std::max(task.start, tasks_.back().start);
      by_start_.push_back(&tasks_.emplace_back(std::move(task)));
    }
  }
  std::stable_sort(by_start_.begin(), by_start_.end(), [&](const Task* a, const Task* b) {
    return input_.timed() ? a->start < b->start : input_.queues()[a->queue].due < input_.queues()[b->queue].due;
  });
}

void TraceWorkers::run(const std::function<void()>& lead) {
  parallel_for(workers_, workers_, [&](unsigned /*thread*/, std::size_t index) {
    const auto worker = static_cast<unsigned>(index);
    try {
      if (worker == leader) lead();
      Lock lock{mutex_};
      over_ |= worker == leader;
      changed_.notify_all();
      work_until(worker, lock, [&] { return over_ && finished_ == submitted_; });
    } catch (const AbandonedPass&) {
      return;
    } catch (...) {
      const Lock lock{mutex_};
      failed_ = true;
      changed_.notify_all();
      throw;
    }
  });
}

void TraceWorkers::work_until(unsigned worker, Lock& lock, const std::function<bool()>& satisfied) {
  while (!satisfied()) {
    if (failed_) throw AbandonedPass{};
    if (started_ < submitted_) {
      do_job(worker, lock);
    } else if (Task* task = worker < caches_.size() ? next_to_decode() : nullptr) {
      decode(worker, *task, lock);
    } else {
      changed_.wait(lock);
    }
  }
}

TraceWorkers::Task* TraceWorkers::next_to_decode() {
  // Steps keep their paths alive after the cache has forgotten them.
  const std::size_t most_ahead = wanted_.legs ? 2 * caches_.size() : std::min<std::size_t>(2 * caches_.size(), 5);
  if (over_ || tasks_ahead_ >= most_ahead) return nullptr;
  while (next_task_ < by_start_.size() && by_start_[next_task_]->state != Task::State::waiting) ++next_task_;
  return next_task_ < by_start_.size() ? by_start_[next_task_] : nullptr;
}

void TraceWorkers::decode(unsigned worker, Task& task, Lock& lock) {
  task.state = Task::State::decoding;
  ++tasks_ahead_;
  std::unique_ptr<DecodedPiece> piece;
  if (!spare_pieces_.empty()) {
    piece = std::move(spare_pieces_.back());
    spare_pieces_.pop_back();
  }
  lock.unlock();
  if (!piece) piece = std::make_unique<DecodedPiece>();
  auto decoder = std::make_unique<SegmentDecoder>(input_, wanted_, task.queue, task.segment);
  decoder->fill(*piece, caches_[worker]);
  lock.lock();
  task.decoder = std::move(decoder);
  task.piece = std::move(piece);
  task.state = Task::State::decoded;
  changed_.notify_all();
}

void TraceWorkers::advance(Task& task) {
  Lock lock{mutex_};
  if (std::exchange(task.claimed, true)) {
    lock.unlock();
    return task.decoder->fill(*task.piece, caches_[leader]);
  }
  if (task.state == Task::State::waiting) decode(leader, task, lock);
  work_until(leader, lock, [&] { return task.state == Task::State::decoded; });
  --tasks_ahead_;
  changed_.notify_all();
}

/// Giving pages back is costly, so it is done for a long run of them at once.
void TraceWorkers::have_read(const pt::Segment& segment, Bytes& resident) const {
  constexpr std::size_t run_size = 4 << 20;
  const MappedFile* const file = input_.trace().file;
  if (file == nullptr) return;
  for (const Bytes piece : segment.pieces) {
    if (piece.data() > resident.data() + resident.size() || piece.data() < resident.data() ||
        resident.size() >= run_size) {
      file->release(std::exchange(resident, piece));
    }
    resident = {resident.data(), piece.data() + piece.size()};
  }
}

void TraceWorkers::release(Task& task) {
  task.decoder.reset();
  task.piece->paths.clear();
  have_read(task.segment, read_);
  const Lock lock{mutex_};
  spare_pieces_.push_back(std::move(task.piece));
}

void TraceWorkers::submit_job() {
  Lock lock{mutex_};
  ++submitted_;
  changed_.notify_one();
  // Alone, it does the job at once, while the data is still in the CPU's cache.
  const std::size_t most = workers_ == 1 ? 1 : slot_done_.size();
  work_until(leader, lock, [&] { return submitted_ - finished_ < most; });
}

void TraceWorkers::do_job(unsigned worker, Lock& lock) {
  const std::size_t slot = started_++ % slot_done_.size();
  lock.unlock();
  jobs_.work(worker, slot);
  lock.lock();
  slot_done_[slot] = true;
  if (std::exchange(finishing_, true)) return;  // Whoever is finishing jobs will come to it.
  for (std::size_t due = 0; slot_done_[due = finished_ % slot_done_.size()]; ++finished_, changed_.notify_all()) {
    lock.unlock();
    jobs_.finish(due);
    lock.lock();
    slot_done_[due] = false;
  }
  finishing_ = false;
}

}  // namespace hodo::trace
