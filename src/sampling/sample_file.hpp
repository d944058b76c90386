#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "perfdata/write/sideband.hpp"
#include "perfdata/write/sink.hpp"
#include "sampling/sample_writer.hpp"

namespace hodo::sampling {

/// A perf.data of this process's own samples.
class SampleFile {
 public:
  SampleFile(const ThreadPlan& plan, const std::string& path);

  void add(std::span<const Overflow> overflows);
  /// Stores what was added.
  void commit();
  void finish(const perfdata::Notes& notes);

 private:
  std::unique_ptr<perfdata::Sink> sink_;
  std::optional<SampleWriter> writer_;
  std::optional<perfdata::Sideband> sideband_;
  perfdata::ByteBuilder samples_;
  perfdata::ByteBuilder last_snapshot_;
};

}  // namespace hodo::sampling
