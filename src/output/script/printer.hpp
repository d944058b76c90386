#pragma once

#include <deque>
#include <memory>

#include "output/script/frame_text.hpp"
#include "output/script/line_cache.hpp"
#include "perfdata/tracepoint_printer.hpp"
#include "replay/scan/filter.hpp"

namespace hodo::replay {
class Session;
}

namespace hodo::output::script {

struct ScriptOptions {
  FieldChoice fields;
  replay::FilterOptions filter;
  bool nanoseconds = false;
  bool relative_time = false;
  std::size_t dso_width = 0;  ///< Before an indented call.
};

/// One worker's printer of perf script's text.
class Printer final : public replay::SamplePrinter {
 public:
  Printer(replay::Session& session, unsigned worker, const ScriptOptions& options);

  void print(const replay::Sample& sample, TextBuffer& out) override;
  void print_block(const replay::SampleBlock& block, replay::TraceReader& reader, TextBuffer& out) override;
  [[nodiscard]] std::uint64_t printed() const { return printed_; }

 private:
  struct EventStyle {
    FieldSet fields;
    std::string name;  ///< Padded, with its colon.
    bool with_stack = false;
    FrameText leaf;
    FrameText stack;
    bool of_branches = false;
  };

  /// Prints the leading entries whose lines begin alike, and returns their number.
  std::size_t print_alike(const replay::SampleBlock& block, std::span<const replay::TraceSample> entries,
                          TextBuffer& out);
  /// A line up to the event's name, and the rest of it.
  void append_head(const replay::Sample& sample, const EventStyle& style, TextBuffer& out);
  void append_body(const replay::Sample& sample, EventStyle& style, TextBuffer& out);
  static void append_ip(const replay::Sample& sample, EventStyle& style, TextBuffer& out);
  void append_branch(const replay::Sample& sample, EventStyle& style, TextBuffer& out);
  [[nodiscard]] replay::Frame locate_addr(const replay::Sample& sample);
  void append_start(const replay::Sample& sample, const EventStyle& style, TextBuffer& out);
  void append_time(Timestamp time, TextBuffer& out) const;
  void append_before_ip(const replay::Sample& sample, EventStyle& style, TextBuffer& out);
  void append_after_ip(const replay::Sample& sample, FieldSet fields, TextBuffer& out) const;

  replay::Session& session_;
  unsigned worker_;
  replay::Filter filter_;
  bool nanoseconds_;
  std::size_t dso_width_;
  Timestamp time_origin_;
  std::vector<EventStyle> styles_;
  std::vector<std::string> comms_;  ///< Printable, by CommId.
  std::unique_ptr<perfdata::TracepointPrinter> tracepoints_;
  std::uint64_t printed_ = 0;

  replay::TraceReader* trace_reader_ = nullptr;
  LineCache lines_;
  TextBuffer head_;
  TextBuffer body_;
};

}  // namespace hodo::output::script
