#pragma once

#include <functional>
#include <string>
#include <vector>

#include "recorder/aux_capture.hpp"
#include "recorder/aux_kernel_changes.hpp"
#include "recorder/aux_plan.hpp"
#include "recorder/cpu_rings.hpp"
#include "recorder/record_stream.hpp"

namespace hodo::recorder {

/// The trace's part in a recording: when the AUX areas are read, and what is said of it.
class AuxRecording {
 public:
  /// `pid` is the traced process, or -1. The plan and the rings must outlive this.
  AuxRecording(const EventPlan& plan, const Settings& settings, CpuRings& rings, pid_t pid);

  /// If the kernel is traced: follows the changes to its code from now on, as records of `event`, and then copies it.
  void follow_kernel(perfdata::Preamble::Attr& event, perfdata::Notes& notes, Ledger& ledger);
  /// Comes before any other record.
  void describe(RecordStream& stream) const;
  /// Says whether tracing should be on, since reading an area may have to turn it off, or on again.
  void set_tracing(bool on) { tracing_ = on; }
  void request_snapshot() { snapshot_due_ = settings_.trace.snapshots; }
  /// Once tracing has stopped for good: asks for the snapshot at exit, if one is due.
  void request_last_snapshot();
  [[nodiscard]] bool snapshot_is_due() const { return snapshot_due_; }

  /// Reads the areas, lets `drain_records` write the records that explain that trace, and then writes it.
  /// Returns what a snapshot holds, for the user; otherwise nothing.
  std::string drain(RecordStream& stream, const std::function<void()>& drain_records);
  [[nodiscard]] std::uint64_t trace_bytes() const { return trace_bytes_; }

 private:
  [[nodiscard]] std::vector<perfdata::ByteBuilder> read_areas(bool as_snapshot);
  [[nodiscard]] std::string describe_snapshot(const std::vector<perfdata::ByteBuilder>& records) const;

  const AuxPlan& plan_;
  const Settings& settings_;
  CpuRings& rings_;
  pt::Timing timing_;
  std::vector<AuxCapture> captures_;
  bool traces_kernel_ = false;
  std::optional<KernelChanges> kernel_changes_;
  bool tracing_;
  bool snapshot_due_ = false;
  unsigned snapshots_ = 0;
  std::uint64_t trace_bytes_ = 0;
};

}  // namespace hodo::recorder
