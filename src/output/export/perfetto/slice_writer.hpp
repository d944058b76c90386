#pragma once

#include "output/export/perfetto/packets.hpp"
#include "replay/scan/filter.hpp"
#include "trace/samples/call_replay.hpp"

namespace hodo::output::perfetto {

/// Writes calls and gaps as nested slices on their threads' tracks.
///
/// Only its end shows whether a call passes the filters, but then all the calls around it do too. So a slice's begin is
/// held back until it or one inside it has passed, and filters never change the slices that they leave.
class SliceWriter final : public replay::CallListener {
 public:
  SliceWriter(Packets& packets, replay::Filter filter, std::uint64_t min_duration_ns)
      : packets_{packets}, filter_{std::move(filter)}, min_duration_ns_{min_duration_ns} {}

  void on_function(std::uint32_t function, const pt::FunctionName& name) override;
  void on_open(const replay::TracedThread& thread, const replay::OpenCall& call) override;
  void on_close(const replay::TracedThread& thread, Timestamp end, pt::Closure closure) override;
  void on_gap(const replay::TracedThread& thread, Timestamp start, Timestamp end, std::string_view cause) override;

  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  struct Calls {
    std::vector<replay::OpenCall> open;
    std::size_t begun = 0;  ///< The outermost ones, whose begins are written.
  };

  [[nodiscard]] bool accepts(const replay::TracedThread& thread, Timestamp start, Timestamp end) const;
  void write_begin(std::uint64_t track, const replay::OpenCall& call);
  void write_end(std::uint64_t track, Timestamp time, std::string_view note);

  Packets& packets_;
  replay::Filter filter_;
  std::uint64_t min_duration_ns_;
  std::vector<Calls> threads_;
  std::vector<std::string> names_to_intern_;  ///< By function; empty once written.
  std::uint64_t written_ = 0;
};

}  // namespace hodo::output::perfetto
