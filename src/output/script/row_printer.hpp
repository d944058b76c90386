#pragma once

#include "base/core/hash_map.hpp"
#include "perfdata/header.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "store/sinks.hpp"

namespace hodo::output::script {

/// One worker's printer of a line of JSON or CSV for each sample, for a scan by time.
class alignas(64) RowPrinter final : public store::SampleSink {
 public:
  static constexpr std::string_view csv_heading = "event,time_ns,pid,tid,cpu,comm,period,region,symbol,dso,stack\n";

  RowPrinter(const perfdata::Header& header, std::span<const perfdata::Event* const> events, bool is_json);

  void begin_batch(TextBuffer& out) override { out_ = &out; }
  void add(const store::Sample& sample) override;

 private:
  void begin_field(std::string_view json_start) { out_->append(is_json_ ? json_start : ","); }
  void append_number(std::string_view json_start, std::int64_t number, bool is_known);
  /// Each is escaped once. The text must outlive the scan.
  void append_text(std::string_view text);
  void append_stack(const store::Sample& sample);
  void append_fields(const store::Sample& sample);

  bool is_json_;
  std::vector<std::string> event_names_;
  std::vector<std::string_view> regions_;
  perfdata::TracepointFormats formats_;
  std::vector<std::vector<perfdata::TracepointField>> fields_;  ///< By event.
  HashMap<const char*, std::string> escaped_;
  TextBuffer scratch_;
  TextBuffer* out_ = nullptr;
};

}  // namespace hodo::output::script
