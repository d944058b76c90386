#include "output/counts/listing.hpp"

#include <algorithm>

#include "base/core/ids.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "output/or_null.hpp"

namespace hodo::output {
namespace {

using events::ListedEvent;
using metrics::ListedGroup;
using metrics::ListedMetric;

constexpr std::string_view listing_headings[] = {"Software events", "Hardware events",
                                                 "Cache events",    "Events that the kernel names",
                                                 "Vendor events",   "Tracepoints"};
constexpr std::string_view listing_kinds[] = {"software", "hardware", "cache", "pmu", "vendor", "tracepoint"};
constexpr std::string_view listing_scopes[] = {"task", "core", "socket"};
constexpr std::size_t listing_name_column = 46;

std::optional<std::string> config_text(const ListedEvent& event, int word) {
  if (!event.encoding) return std::nullopt;
  const auto& attr = event.encoding->attr;
  return fmt::format("{:#x}", word == 0 ? attr.config : word == 1 ? attr.config1 : attr.config2);
}

std::string encoding_text(const ListedEvent& event) {
  if (!event.encoding) return {};
  const auto& attr = event.encoding->attr;
  auto text = fmt::format("{}: config={:#x}", event.pmu, attr.config);
  if (attr.config1 != 0) text += fmt::format(" config1={:#x}", attr.config1);
  if (attr.config2 != 0) text += fmt::format(" config2={:#x}", attr.config2);
  if (attr.exclude_kernel || attr.exclude_user)
    text += attr.exclude_user ? ", not in user mode" : ", not in the kernel";
  if (event.scale != 1) text += fmt::format(", times {}", event.scale);
  return text;
}

class ListingWriter {
 public:
  ListingWriter(TextBuffer& out, ListingStyle style) : out_{out}, style_{style} {}

  void write(const metrics::Listing& listing) {
    out_.print("CPU {}{}\n", printable(listing.cpu_id),
               listing.cpu_title.empty() ? "" : " (" + listing.cpu_title + ")");
    for (auto first = listing.events.begin(); first != listing.events.end();) {
      const auto last =
          std::find_if(first, listing.events.end(), [&](auto& event) { return event.section != first->section; });
      heading(first->source == "typed" ? "Events" : listing_headings[raw(first->section)]);
      write_events({first, last});
      first = last;
    }
    if (!listing.groups.empty() && !style_.details)
      heading("Groups, for hodo stat -M (hodo list -M NAME explains one)");
    for (const auto& group : listing.groups) style_.details ? explain_group(group) : write_group(group);
    if (!listing.metrics.empty()) heading("Metrics");
    for (const auto& metric : listing.metrics) write_metric(metric, true);
    if (has_marks_) out_.append("\n* cannot be counted in full on this machine; --details says why\n");
  }

 private:
  void heading(std::string_view title) { out_.print("\n{}:\n", title); }

  void row(std::string_view name, bool unavailable, std::string_view text) {
    const bool marked = unavailable && !style_.details;
    has_marks_ |= marked;
    const auto label = fmt::format("{} {}", marked ? '*' : ' ', printable(name));
    out_.append(label);
    const auto used = display_width(label);
    const bool fits = used < listing_name_column || style_.width == 0;
    if (text.empty() || !fits) out_.append('\n');
    if (text.empty()) return;
    out_.fill(!fits ? listing_name_column : used < listing_name_column ? listing_name_column - used : 1);
    append_wrapped(out_, printable(text), listing_name_column, style_.width);
  }

  void detail(std::string_view text) {
    if (!style_.details || text.empty()) return;
    out_.fill(6);
    append_wrapped(out_, printable(text), 6, style_.width);
  }

  void write_events(std::span<const ListedEvent> listed) {
    for (const auto& event : listed) {
      const bool is_typed = event.source == "typed";
      auto text = is_typed ? encoding_text(event) : event.description;
      const auto tag = [&text](std::string_view word) { text += fmt::format("{}[{}]", text.empty() ? "" : " ", word); };
      if (!is_typed && event.pmu.starts_with("cpu_")) tag(event.pmu);
      if (!event.unit.empty()) tag(event.unit);
      if (event.scope != events::Scope::task) tag(fmt::format("whole {}", listing_scopes[raw(event.scope)]));
      if (event.deprecated) tag("deprecated");
      row(event.name, !event.unavailable.empty(), text);
      if (!is_typed) detail(encoding_text(event));
      if (!event.unavailable.empty()) detail("not available: " + event.unavailable);
    }
  }

  void write_metric(const ListedMetric& metric, bool with_group) {
    auto text = metric.description;
    if (with_group && !metric.group.empty()) text += fmt::format("{}(-M {})", text.empty() ? "" : " ", metric.group);
    row(metric.unit.empty() ? metric.name : fmt::format("{} [{}]", metric.name, metric.unit), false, text);
    detail("= " + metric.formula);
  }

  void write_group(const ListedGroup& group) {
    const bool is_file = group.source.find('/') != std::string::npos;
    row(group.name, !group.unavailable.empty(),
        is_file ? fmt::format("{} [{}]", group.summary, group.source) : group.summary);
  }

  void explain_group(const ListedGroup& group) {
    out_.print("\nGroup {}: {}\n", printable(group.name), printable(group.summary));
    if (group.events.empty() && !group.unavailable.empty()) detail("not available: " + group.unavailable);
    if (!group.events.empty()) heading("Its events");
    write_events(group.events);
    if (!group.metrics.empty()) heading("Its metrics");
    for (const auto& metric : group.metrics) write_metric(metric, false);
    if (!group.explanation.empty()) out_.append('\n');
    for (const auto line : split_lines(group.explanation)) out_.print("{}\n", printable(line));
  }

  TextBuffer& out_;
  ListingStyle style_;
  bool has_marks_ = false;
};

void write_listed_events(JsonWriter& json, const std::vector<ListedEvent>& listed) {
  json.begin_array("events");
  for (const auto& event : listed) {
    json.begin_object().field("name", event.name).field("pmu", event.pmu).field("description", event.description);
    json.field("config", config_text(event, 0))
        .field("config1", config_text(event, 1))
        .field("config2", config_text(event, 2));
    json.field("kind", event.source == "typed" ? event.source : listing_kinds[raw(event.section)])
        .field("source", event.source);
    json.field("unit", event.unit).field("scale", event.scale).field("scope", listing_scopes[raw(event.scope)]);
    if (event.encoding && event.source == "typed") {
      const auto& attr = event.encoding->attr;
      json.field("type", attr.type)
          .field("exclude_user", attr.exclude_user != 0)
          .field("exclude_kernel", attr.exclude_kernel != 0);
      json.field("precise_ip", static_cast<unsigned>(attr.precise_ip)).begin_array("cpus");
      for (const int cpu : event.encoding->cpus) json.value(cpu);
      json.end();
    }
    if (event.default_period) json.field("default_period", event.default_period);
    if (event.needs_precise) json.field("needs_precise", true);
    if (event.deprecated) json.field("deprecated", true);
    json.field("available", event.unavailable.empty()).field("reason", text_or_null(event.unavailable)).end();
  }
  json.end();
}

void write_listed_metrics(JsonWriter& json, const std::vector<ListedMetric>& listed) {
  json.begin_array("metrics");
  for (const auto& metric : listed) {
    json.begin_object().field("name", metric.name).field("unit", metric.unit).field("group", metric.group);
    json.field("description", metric.description).field("formula", metric.formula).end();
  }
  json.end();
}

}  // namespace

void write_listing_text(TextBuffer& out, const metrics::Listing& listing, ListingStyle style) {
  ListingWriter{out, style}.write(listing);
}

void write_listing_json(TextBuffer& out, const metrics::Listing& listing) {
  JsonWriter json{out};
  json.begin_result().field("cpuid", listing.cpu_id).field("cpu", text_or_null(listing.cpu_title));
  write_listed_events(json, listing.events);
  json.begin_array("groups");
  for (const auto& group : listing.groups) {
    json.begin_object().field("name", group.name).field("source", group.source).field("summary", group.summary);
    json.field("description", group.explanation).field("available", group.unavailable.empty());
    json.field("reason", text_or_null(group.unavailable));
    write_listed_events(json, group.events);
    write_listed_metrics(json, group.metrics);
    json.end();
  }
  json.end();
  write_listed_metrics(json, listing.metrics);
  json.end_result(listing.ledger);
}

void write_listing_csv(TextBuffer& out, const metrics::Listing& listing) {
  Table table{{{"kind"},
               {"name"},
               {"group"},
               {"pmu"},
               {"config"},
               {"config1"},
               {"unit"},
               {"description"},
               {"formula"},
               {"unavailable"}}};
  const auto add_events = [&](const std::vector<ListedEvent>& listed, const std::string& group) {
    for (const auto& event : listed) {
      table.add_row({"event", event.name, group, event.pmu, config_text(event, 0).value_or(""),
                     config_text(event, 1).value_or(""), event.unit, event.description, "", event.unavailable});
    }
  };
  const auto add_metrics = [&](const std::vector<ListedMetric>& listed) {
    for (const auto& metric : listed) {
      table.add_row(
          {"metric", metric.name, metric.group, "", "", "", metric.unit, metric.description, metric.formula, ""});
    }
  };
  add_events(listing.events, "");
  for (const auto& group : listing.groups) {
    table.add_row({"group", group.name, "", "", "", "", "", group.summary, "", group.unavailable});
    add_events(group.events, group.name);
    if (listing.metrics.empty()) add_metrics(group.metrics);
  }
  add_metrics(listing.metrics);
  table.write_csv(out);
}

}  // namespace hodo::output
