#pragma once

#include "output/export/perfetto/packets.hpp"
#include "store/sinks.hpp"

namespace hodo::output::perfetto {

/// Writes calls and gaps as nested slices on their threads' tracks.
class SliceWriter final : public store::CallSink {
 public:
  explicit SliceWriter(Packets& packets) : packets_{packets} {}

  void name_function(std::uint32_t function, const std::string& name) override;
  void begin_call(const store::CallingThread& thread, const store::CallStart& start) override;
  void end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) override;
  void add_gap(const store::CallingThread& thread, Timestamp start, Timestamp end, std::string_view cause) override;

  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  struct KnownTrack {
    const store::Comm* comm = nullptr;
    Pid pid = no_pid;
    std::uint64_t id = 0;
  };

  [[nodiscard]] std::uint64_t track_of(const store::CallingThread& thread);

  Packets& packets_;
  std::vector<KnownTrack> tracks_;            ///< By the thread's number.
  std::vector<std::string> names_to_intern_;  ///< By function; empty once written.
  std::uint64_t written_ = 0;
};

}  // namespace hodo::output::perfetto
