#include "recorder/record_stream.hpp"

#include <utility>

#include "base/core/arithmetic.hpp"
#include "kernel/record_walk.hpp"

namespace hodo::recorder {

RecordStream::RecordStream(perfdata::Sink& sink, const perfdata::Preamble& preamble)
    : sink_{sink}, sideband_{preamble.events[0].attr, preamble.events[0].ids[0]} {
  sink.begin(preamble);
}

void RecordStream::inspect(std::span<std::byte> records) {
  kernel::for_each_record(records, [this](const perf_event_header& header, std::span<std::byte> record) {
    if (header.type == PERF_RECORD_SAMPLE) {
      ++samples_;
    } else if (header.type == PERF_RECORD_MMAP2) {
      sideband_.complete_mapping(record);
    } else if (header.type == PERF_RECORD_LOST) {
      lost_ += load<std::uint64_t>(&record[sizeof header + sizeof(std::uint64_t)]);
    }
  });
}

void RecordStream::write() {
  // Readers hold two rounds in memory to sort them.
  constexpr std::uint64_t largest_round = 4 << 20;
  if (pending_.empty()) return;
  inspect(pending_.editable());
  sink_.write(pending_.bytes());
  uncommitted_bytes_ += pending_.size();
  pending_.clear();
  if (uncommitted_bytes_ >= largest_round) commit();
}

void RecordStream::write_trace(Bytes record) {
  sink_.write_trace(record);
  uncommitted_bytes_ += record.size();
}

void RecordStream::commit() {
  if (std::exchange(uncommitted_bytes_, 0) != 0) sink_.commit();
}

void RecordStream::add_snapshot(const Scope& scope, bool with_kernel) {
  if (with_kernel) sideband_.put_kernel(pending_);
  for (const auto pid : scope.list_processes()) sideband_.put_process(pending_, pid);
}

void RecordStream::add_losses(std::vector<CpuRings::Loss> losses, std::span<const Cpu> ended_full) {
  std::uint64_t total = 0;
  for (const auto& loss : losses) total += loss.records;
  if (total > lost_) {
    // Readers of waits need to know each such CPU. The first has the count for all.
    std::uint64_t untold = total - lost_;
    for (const Cpu cpu : ended_full) sideband_.put_lost(pending_, std::exchange(untold, 0), cpu);
  }
  // Newer kernels also count the periods by which a clock's timer came late. No buffer is at fault then, and the
  // books show whatever the samples lack.
  std::uint64_t late = ended_full.empty() ? less_by(total, lost_) : 0;
  for (auto& loss : losses) {
    const std::uint64_t own = loss.of_clock ? std::min(late, loss.records) : 0;
    late -= own;
    loss.records -= own;
    const std::uint64_t samples = loss.of_samples ? loss.records : 0;
    lost_samples_ = lost_samples_.value_or(0) + samples;
    if (samples != 0) sideband_.put_lost_samples(pending_, loss.id, samples);
  }
}

void RecordStream::add_thread_count(Pid pid, Tid tid, Timestamp time, const perfdata::Preamble::Attr& event,
                                    std::uint64_t value) {
  sideband_.put_count(pending_, pid, tid, time, event, value);
}

}  // namespace hodo::recorder
