#include "recorder/record_stream.hpp"

#include <utility>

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

void RecordStream::add_losses(std::span<const CpuRings::Loss> losses) {
  std::uint64_t total = 0;
  for (const auto& loss : losses) total += loss.records;
  if (total > lost_) sideband_.put_lost(pending_, total - lost_);
  for (const auto& loss : losses) {
    if (loss.of_samples) sideband_.put_lost_samples(pending_, loss.id, loss.records);
  }
}

}  // namespace hodo::recorder
