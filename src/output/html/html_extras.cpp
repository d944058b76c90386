#include "output/html/html_extras.hpp"

#include <map>

#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "output/html/page_table.hpp"
#include "output/report/wait_words.hpp"

namespace hodo::output {
namespace {

constexpr WaitsStyle page_rows{.most_rows = 200};
constexpr std::size_t widest_cell = 120;

std::string cell_name(const std::string& name) { return fit_width(symbols::shorten(name), widest_cell); }

void set_function(PageTable& table, const std::string& name) {
  table.set("Function", cell_name(name));
  table.link("function", symbols::shorten(name).substr(0, widest_cell));
}

/// A click on the row selects that time of that thread.
void set_moment(PageTable& table, const profile::Profile& profile, const auto& stretch, Tid tid) {
  const auto start = static_cast<double>(stretch.start - std::min(stretch.start, profile.timeline_start));
  table.set_time("At", start);
  table.link("tid", static_cast<double>(raw(tid)));
  table.link("from", start);
  table.link("to", start + static_cast<double>(stretch.duration_ns));
}

void write_wait_tables(JsonWriter& json, const profile::Profile& profile, const profile::Waits& waits) {
  PageTable sums{"Waits"};
  for (const profile::WaitRow& row : first_rows(waits.rows, page_rows)) {
    sums.add_row();
    sums.set_time("Total", row.total_ns);
    sums.set_whole("Count", row.count);
    sums.set_time("p99", row.p99_ns);
    sums.set_time("Most", row.max_ns);
    sums.set("Cause", std::string{name_of(row.cause)});
    set_function(sums, row.symbol);
    sums.link("event", std::string{"off-cpu"});
    sums.set("Ended by", fit_width(wakers_text(row.wakers, row.total_ns, page_rows), widest_cell));
  }
  sums.write(json);

  PageTable longest{"Longest waits"};
  for (const profile::SingleWait& wait : waits.longest) {
    longest.add_row();
    longest.set_time("Took", wait.duration_ns);
    set_moment(longest, profile, wait, wait.tid);
    longest.link("event", std::string{"off-cpu"});
    longest.set("Thread", fmt::format("{}-{}", wait.comm, raw(wait.tid)));
    longest.set("Cause", std::string{name_of(wait.cause)});
    longest.set("Function", cell_name(wait.symbol));
    if (wait.waker) longest.set("Ended by", fit_width(waker_text(*wait.waker, page_rows), widest_cell));
  }
  longest.write(json);

  PageTable threads{"Threads"};
  for (const store::ThreadTime& thread : first_rows(waits.threads, {.most_rows = 1000})) {
    threads.add_row();
    threads.set("Thread", fmt::format("{}-{}", thread.comm, raw(thread.tid)));
    threads.link("tid", static_cast<double>(raw(thread.tid)));
    threads.set_time("Wall", thread.wall_ns);
    threads.set_time("Running", thread.on_cpu_ns());
    threads.set_time("Runnable", thread.runnable_ns);
    threads.set_time("Blocked", thread.blocked_ns());
    threads.set_whole("Waits", thread.waits);
  }
  threads.write(json);
}

void write_slow_tables(JsonWriter& json, const profile::Profile& profile, const profile::SlowCalls& slow) {
  if (slow.calls.empty()) return;
  PageTable causes{"Why calls were slow", fmt::format("{}: {} of {} took longer than {}", cell_name(slow.region),
                                                      with_commas(slow.calls.size()), counted(slow.call_count, "call"),
                                                      time_text(slow.threshold_ns))};
  for (const profile::SlowCause& cause : first_rows(slow.causes, page_rows)) {
    causes.add_row();
    causes.set_time("Extra", cause.excess_ns);
    causes.set_whole("Calls", cause.calls);
    causes.set("State", state_text(cause));
    set_function(causes, cause.symbol);
    if (cause.kind != profile::Spent::cpu) causes.link("event", std::string{"off-cpu"});
    causes.set("Ended by", fit_width(wakers_text(cause.wakers, cause.slow_ns, page_rows), widest_cell));
  }
  causes.add_row();
  causes.set_time("Extra", slow.unexplained_ns);
  causes.set("State", std::string{"unexplained"});
  causes.write(json);

  PageTable calls{"Slowest calls"};
  for (const profile::SlowCall& call : first_rows(slow.calls, page_rows)) {
    calls.add_row();
    calls.set_time("Took", call.duration_ns);
    set_moment(calls, profile, call, call.tid);
    calls.set("Thread", fmt::format("{}-{}", call.comm, raw(call.tid)));
    const profile::SlowCause* cause = call.main_cause ? &slow.causes[*call.main_cause] : nullptr;
    calls.set("Mostly",
              cause != nullptr ? fmt::format("{} in {}", state_text(*cause), cell_name(cause->symbol)) : "unexplained");
    if (cause != nullptr && cause->kind != profile::Spent::cpu) calls.link("event", std::string{"off-cpu"});
  }
  calls.write(json);
}

/// Each event's total, the changes that are beyond the noise, and then the largest others.
void write_comparison_table(JsonWriter& json, const diff::Comparison& comparison) {
  PageTable table{"Changes", fmt::format("Since {}", base_name(comparison.files.before[0]))};
  auto rows = comparison.rows;
  std::ranges::stable_sort(rows, std::greater{}, [](const diff::Row& row) {
    return std::pair{row.kind == diff::RowKind::total, row.significant};
  });
  for (const diff::Row& row : first_rows(rows, page_rows)) {
    table.add_row();
    table.set("Event", row.unit == "ns" ? row.event + " [ms]" : row.event);
    const auto shown = [&](std::optional<double> value) { return value && row.unit == "ns" ? *value / 1e6 : value; };
    table.set("Before", shown(row.before));
    table.set("After", shown(row.after));
    table.set("Change", shown(row.change()));
    table.set("Noise", shown(row.margin));
    table.set("Verdict", std::string{!row.significant ? "within the noise" : row.growth() > 0 ? "grew" : "shrank"});
    row.kind == diff::RowKind::total ? table.set("Function", std::string{"all"}) : set_function(table, row.name);
    table.set("Binary", row.binary);
    table.link("event", row.event);
  }
  table.write(json);
}

/// Every line that has code, so that the sampled ones have their surroundings.
void write_sources(JsonWriter& json, const profile::Annotation& annotation) {
  constexpr std::size_t most_bytes = 300'000;
  for (const profile::AnnotatedEvent& event : annotation.events) {
    std::size_t bytes = 0;
    for (const profile::AnnotatedFunction& function : event.functions) {
      std::map<std::pair<std::string_view, std::uint32_t>, std::pair<std::string_view, std::uint64_t>> lines;
      for (const auto& instruction : function.instructions) {
        auto& [text, period] = lines[{instruction.position.file, instruction.position.line}];
        text = instruction.source.substr(0, 2 * widest_cell);
        period += instruction.weight.period;
      }
      if (function.lines.empty() || bytes > most_bytes / annotation.events.size()) continue;
      const std::string_view main_file = function.lines[0].position.file;
      bytes += function.name.size();
      json.begin_object()
          .field("event", event.name)
          .field("name", function.name)
          .field("module", function.module)
          .begin_array("lines");
      for (const auto& [place, line] : lines) {
        if (line.second == 0 && (place.first != main_file || bytes > most_bytes / annotation.events.size())) continue;
        json.begin_array().value(base_name(place.first)).value(place.second).value(line.first).value(line.second).end();
        bytes += base_name(place.first).size() + line.first.size() + 24;
      }
      json.end().end();
    }
  }
}

}  // namespace

void write_page_extras(JsonWriter& json, const profile::Profile& profile, const PageExtras& extras) {
  json.begin_array("tables");
  if (extras.comparison) write_comparison_table(json, *extras.comparison);
  if (extras.slow) write_slow_tables(json, profile, *extras.slow);
  if (extras.waits) write_wait_tables(json, profile, *extras.waits);
  json.end().begin_array("sources");
  write_sources(json, extras.source);
  json.end().key("changes");
  if (!extras.comparison) return void(json.null());
  json.begin_array();
  for (std::size_t count = 0; const diff::Row& row : extras.comparison->rows) {
    if (row.kind != diff::RowKind::function || !row.significant || ++count > page_rows.most_rows) continue;
    json.begin_object()
        .field("event", row.event)
        .field("name", row.name)
        .field("module", row.binary)
        .field("grew", row.growth() > 0)
        .end();
  }
  json.end();
}

}  // namespace hodo::output
