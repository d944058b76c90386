// A recording that is left on: `record --switch-output` and `--overwrite`.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>

#include "live/running_tasks.hpp"
#include "perfdata/write/sink.hpp"

namespace hodo::live {

struct PieceOptions {
  bool switches = false;  ///< On request, and at these limits if they are set.
  std::optional<std::uint64_t> bytes;
  std::optional<std::chrono::nanoseconds> time;
  std::size_t most_files = 0;             ///< Its own older ones are removed. 0 is no limit.
  std::optional<std::size_t> kept_bytes;  ///< Holds only so much of the latest records, until a file ends.

  /// The value of --switch-output: nothing or "signal", a size, or a time. Throws a UsageError.
  void switch_at(std::string_view text);
};

/// Writes files that each stand alone: each begins with the threads and mappings that its samples need.
class PieceWriter final : public perfdata::Sink {
 public:
  using Open = std::function<std::unique_ptr<perfdata::Sink>()>;
  /// `open` makes a sink for `path`. With switching, a finished file gets the time after its name, and `announce` that.
  PieceWriter(std::string path, PieceOptions options, Open open, std::function<void(const std::string&)> announce);

  void begin(const perfdata::Preamble& preamble) override;
  void write(Bytes records) override;
  void note(const perfdata::Notes& notes) override;
  void commit() override;
  void finish() override { end_file(); }

  void request_switch() { is_switch_requested_ = options_.switches; }
  /// Call it between rounds, also when those are empty.
  void switch_if_due();

 private:
  void begin_file();
  void end_file();
  /// Keeps of a round only what later ones need. Returns its samples.
  std::uint64_t remember(Bytes round);

  std::string path_;
  PieceOptions options_;
  Open open_;
  std::function<void(const std::string&)> announce_;
  perfdata::Preamble preamble_;
  std::vector<perfdata::Notes> notes_;
  std::optional<RunningTasks> tasks_;  ///< As they were before `rounds_`.
  std::deque<perfdata::ByteBuilder> rounds_{1};
  std::unique_ptr<perfdata::Sink> file_;
  std::uint64_t bytes_ = 0;  ///< Of this file's records, written or held.
  std::uint64_t overwritten_ = 0;
  std::chrono::steady_clock::time_point began_;
  bool is_switch_requested_ = false;
  std::deque<std::string> finished_;
};

}  // namespace hodo::live
