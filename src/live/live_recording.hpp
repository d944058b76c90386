#pragma once

#include <memory>
#include <string>

#include "perfdata/recording.hpp"
#include "perfdata/write/sink.hpp"

namespace hodo::live {

/// Takes a recorder's output and cuts it into short recordings, each complete in itself. It keeps only what later
/// samples may need, so its memory follows what is running, not how long it has run.
class LiveRecording final : public perfdata::Sink {
 public:
  LiveRecording();
  LiveRecording(const LiveRecording&) = delete;
  LiveRecording& operator=(const LiveRecording&) = delete;

  void begin(const perfdata::Preamble& preamble) override { header_sink_->begin(preamble); }
  void write(Bytes records) override;
  void note(const perfdata::Notes& notes) override;
  void commit() override {}
  void finish() override {}

  /// The samples and losses since the last call, with all the threads and mappings that they need.
  [[nodiscard]] perfdata::Recording take();

 private:
  void forget_the_dead();

  std::string header_;
  std::unique_ptr<perfdata::Sink> header_sink_;
  std::string history_;  ///< Records of threads and mappings.
  std::string fresh_;    ///< All others.
  std::size_t history_limit_ = 256 << 10;
};

}  // namespace hodo::live
