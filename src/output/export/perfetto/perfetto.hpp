#pragma once

#include "output/export/perfetto/slice_writer.hpp"
#include "store/sample_table.hpp"

namespace hodo::output::perfetto {

/// A Perfetto trace. Calls are written as they come, since a processor trace has too many to keep.
class TraceWriter {
 public:
  explicit TraceWriter(Output& out) : packets_{out} {}

  [[nodiscard]] store::CallSink& calls() { return slices_; }
  /// Adds the samples and ends the trace. Returns the warnings, which it holds too. Throws an Error if there is nothing
  /// to write for want of times.
  Ledger finish(const store::SampleTable& table, bool is_filtered);

 private:
  Packets packets_;
  SliceWriter slices_{packets_};
};

}  // namespace hodo::output::perfetto
