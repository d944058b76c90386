#pragma once

#include <cstdint>
#include <span>

#include "perfdata/write/sideband.hpp"
#include "perfdata/write/sink.hpp"
#include "recorder/cpu_rings.hpp"

namespace hodo::recorder {

/// Takes records to the sink, counts them on the way, and adds those that the kernel does not send.
class RecordStream {
 public:
  /// Begins the sink.
  RecordStream(perfdata::Sink& sink, const perfdata::Preamble& preamble);

  /// Append whole records to it, then call `write`.
  [[nodiscard]] perfdata::ByteBuilder& pending() { return pending_; }
  void write();
  /// One AUXTRACE record and its trace.
  void write_trace(Bytes record);
  /// Commits, if anything was written since the last time.
  void commit();

  /// The names and mappings that existed before the events were enabled.
  void add_snapshot(const Scope& scope, bool with_kernel);
  /// The final figures. Call it after the last `write` of the kernel's records.
  void add_losses(std::vector<CpuRings::Loss> losses, std::span<const Cpu> ended_full);
  /// What a thread had counted of the event with this id when it ended.
  void add_thread_count(Pid pid, Tid tid, Timestamp time, const perfdata::Preamble::Attr& event, std::uint64_t value);

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  /// Of all kinds; and the samples among them, once the final figures are added.
  [[nodiscard]] std::uint64_t lost_records() const { return lost_; }
  [[nodiscard]] std::optional<std::uint64_t> lost_samples() const { return lost_samples_; }

 private:
  void inspect(std::span<std::byte> records);

  perfdata::Sink& sink_;
  perfdata::Sideband sideband_;
  perfdata::ByteBuilder pending_;
  std::uint64_t uncommitted_bytes_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t lost_ = 0;
  std::optional<std::uint64_t> lost_samples_;
};

}  // namespace hodo::recorder
