#include <charconv>
#include <cmath>

#include "base/text/json_writer.hpp"
#include "output/report/report.hpp"

namespace hodo::output {
namespace {

double rounded_percent(double share) { return std::round(share * 1e6) / 1e4; }

void write_key_value(JsonWriter& json, const profile::SortKey& key, const std::string& text) {
  json.key(key.name);
  std::uint64_t number = 0;
  if (!key.is_number) {
    json.value(text);
  } else if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{}) {
    json.value(number);
  } else {
    json.null();
  }
}

/// A flat list with depths, because stacks nest deeper than many JSON parsers allow.
void write_json_calls(JsonWriter& json, const profile::Profile& profile, const profile::CallTree& calls) {
  json.begin_array("calls");
  for (const auto& call : calls) {
    const auto& frame = profile[call.frame];
    json.begin_object().field("depth", call.depth).field("symbol", profile[frame.name]);
    json.field("dso", profile[profile[frame.binary].name]).field("period", call.period);
    if (frame.line > 0) json.field("srcline", profile[frame.file_line]);
    if (frame.kind == store::FrameKind::inlined) json.field("inlined", true);
    json.end();
  }
  json.end();
}

void write_json_companions(JsonWriter& json, const profile::Companions& companions, const profile::Row& row) {
  const auto counts = companions.counts(row);
  json.begin_object("companions");
  for (std::size_t index = 0; index < counts.size(); ++index) json.field(companions.names()[index], counts[index]);
  const auto metrics = companions.metrics(row);
  json.end().begin_object("metrics");
  for (std::size_t index = 0; index < metrics.size(); ++index)
    json.field(companions.metric_names()[index], metrics[index]);
  json.end();
}

void write_json_event(Output& out, JsonWriter& json, const profile::Rows& rows, const ShownRows& shown) {
  const auto& event = shown.event;
  const auto& keys = rows.options().keys;
  json.begin_object().field("name", event.name).field("unit", event.counts_nanoseconds ? "ns" : "events");
  json.field("samples", event.selected.samples).field("period", event.selected.period);
  json.field("unfiltered_samples", event.unfiltered.samples).field("unfiltered_period", event.unfiltered.period);
  if (event.role.companion_of) json.field("companion_of", *event.role.companion_of);
  json.field("rows_left_out", shown.left_out.size()).begin_array("rows");
  for (const auto& row : shown.rows) {
    json.begin_object();
    for (std::size_t key = 0; key < keys.size(); ++key)
      write_key_value(json, *keys[key], rows.profile()[rows.value(row, key)]);
    json.field("samples", row.self.samples).field("period", row.self.period);
    if (shown.children) json.field("children_period", row.children_period);
    json.field("percent", rounded_percent(shown.share(row.self.period)));
    json.field("percent_error", rounded_percent(shown.error(row)));
    if (!shown.companions.names().empty()) write_json_companions(json, shown.companions, row);
    if (row.inlined) json.field("inlined", true);
    if (!row.calls.empty()) write_json_calls(json, rows.profile(), row.calls);
    json.end();
    out.spill();
  }
  json.end().end();
}

}  // namespace

void write_report_json(Output& out, const profile::Rows& rows, const ReportStyle& style) {
  JsonWriter json{out, 4};
  json.begin_result();
  if (!style.header.empty()) {
    json.begin_object("header");
    for (const auto& [name, value] : style.header) json.field(name, value);
    json.end();
  }
  if (style.waits) write_wait_rows_json(json, "waits", *style.waits, {});
  write_thread_times_json(json, rows.profile().thread_times);
  json.begin_array("events");
  for (std::size_t event = 0; event < rows.profile().events.size(); ++event) {
    write_json_event(out, json, rows, ShownRows{rows, event, style});
  }
  json.end().end_result(rows.profile().ledger);
}

}  // namespace hodo::output
