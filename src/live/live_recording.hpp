#pragma once

#include <memory>
#include <string>

#include "live/running_tasks.hpp"
#include "perfdata/recording.hpp"
#include "perfdata/write/sink.hpp"

namespace hodo::live {

/// Takes a recorder's output and cuts it into short recordings, each complete in itself.
class LiveRecording final : public perfdata::Sink {
 public:
  LiveRecording();
  LiveRecording(const LiveRecording&) = delete;
  LiveRecording& operator=(const LiveRecording&) = delete;

  void begin(const perfdata::Preamble& preamble) override;
  void write(Bytes records) override;
  void note(const perfdata::Notes& notes) override;
  void commit() override {}
  void finish() override {}

  /// The samples and losses since the last call, with all the threads and mappings that they need.
  [[nodiscard]] perfdata::Recording take();

 private:
  std::string header_;
  std::unique_ptr<perfdata::Sink> header_sink_;
  std::optional<RunningTasks> tasks_;
  std::string fresh_;  ///< All other records since the last piece.
};

}  // namespace hodo::live
