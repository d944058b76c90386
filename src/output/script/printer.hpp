#pragma once

#include <memory>

#include "output/script/kept_lines.hpp"
#include "output/script/rare_fields.hpp"
#include "output/script/stack_text.hpp"
#include "perfdata/header.hpp"
#include "perfdata/tracepoint_printer.hpp"

namespace hodo::output::script {

struct ScriptStyle {
  FieldChoice fields;
  bool stacks = true;
  bool nanoseconds = false;
  bool delta_time = false;  ///< It needs one printer to get every sample.
  Timestamp time_origin{};
  std::size_t dso_width = 0;  ///< Before an indented call.
  perfdata::TracepointPrinter::FindFunction find_kernel_function;
};

/// One worker's printer of perf script's text, for a scan by time.
class alignas(64) Printer final : public store::SampleSink {
 public:
  Printer(const perfdata::Header& header, std::span<const perfdata::Event* const> events, const ScriptStyle& style,
          unsigned workers);

  void begin_batch(TextBuffer& out) override;
  void add(const store::Sample& sample) override;
  void add_run(store::SampleRun& run) override;
  void add_gap(const store::Gap& gap) override;
  void add_record(const store::Sample& context, const perfdata::RecordView& record) override;

 private:
  struct EventStyle {
    FieldSet fields;
    std::string name;  ///< Padded, with its colon.
    bool with_stack = false;
    FrameText leaf;
    StackText stack;
    bool of_branches = false;
  };

  /// A line up to the event's name, and the rest of it.
  void append_head(const store::Sample& sample, const EventStyle& style, TextBuffer& out);
  void append_body(const store::Sample& sample, EventStyle& style, TextBuffer& out);
  static void append_ip(const store::Sample& sample, EventStyle& style, TextBuffer& out);
  void append_branch(const store::Sample& sample, EventStyle& style, TextBuffer& out) const;
  void append_start(const store::Sample& sample, FieldSet fields, bool pads_name, TextBuffer& out);
  void append_time(Timestamp time, TextBuffer& out);
  void append_before_ip(const store::Sample& sample, EventStyle& style, TextBuffer& out);
  void append_after_ip(const store::Sample& sample, FieldSet fields, TextBuffer& out);

  const perfdata::Header& header_;
  bool nanoseconds_;
  bool delta_time_;
  std::size_t dso_width_;
  Timestamp time_origin_;
  perfdata::TracepointPrinter::FindFunction find_kernel_function_;
  std::vector<EventStyle> styles_;
  std::vector<std::string> comms_;  ///< Printable, by CommId.
  std::unique_ptr<perfdata::TracepointPrinter> tracepoints_;
  TextBuffer* out_ = nullptr;
  KeptLines lines_;
  BareBranches bare_branches_;
  TextBuffer head_;
};

}  // namespace hodo::output::script
