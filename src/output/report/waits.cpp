#include "output/report/waits.hpp"

#include "base/text/escape.hpp"
#include "output/report/thread_times.hpp"
#include "output/report/wait_words.hpp"
#include "perfdata/wait_causes.hpp"

namespace hodo::output {
namespace {

std::string cause_text(perfdata::WaitCause cause) { return std::string{perfdata::name_of(cause)}; }

/// From the program's own function outwards.
void write_stack_text(Output& out, std::string_view title, const std::string& symbol, const profile::NamedStack& stack,
                      const WaitsStyle& style) {
  constexpr std::size_t most_frames = 8;
  std::string text;
  auto frame = std::ranges::find(stack, symbol);
  for (std::size_t shown = 0; frame != stack.end() && shown < most_frames && (shown == 0 || frame[-1] != "main");
       ++frame, ++shown)
    text += (shown == 0 ? "" : " ← ") + printable(shown_name(*frame, style));
  if (text.empty()) return;
  out.print("  {:<10}", title);
  append_wrapped(out, text, 12, out.terminal_width());
}

void write_longest_text(Output& out, const profile::Waits& waits, const WaitsStyle& style) {
  constexpr auto right = Table::Align::right;
  constexpr std::size_t rows_with_stacks = 3;
  for (const profile::WaitRow& row : first_rows(waits.rows, {rows_with_stacks})) {
    if (row.stack.empty()) continue;
    out.print("\nThe longest wait of {} ({})\n", printable(shown_name(row.symbol, style)), cause_text(row.cause));
    write_stack_text(out, "waiter", row.symbol, row.stack, style);
    if (!row.wakers.empty()) write_stack_text(out, "ended by", row.wakers[0].symbol, row.wakers[0].stack, style);
  }
  if (waits.longest.empty()) return;
  Table table{{{"Longest", right}, {"At", right}, {"Tid", right}, {"Thread"}, {"Cause"}, {"Function"}, {"Ended by"}}};
  for (const profile::SingleWait& wait : waits.longest) {
    table.add_row({time_text(wait.duration_ns), moment_text(wait.start), std::to_string(raw(wait.tid)), wait.comm,
                   cause_text(wait.cause), shown_name(wait.symbol, style),
                   wait.waker ? waker_text(*wait.waker, style) : ""});
  }
  out.append('\n');
  table.write_text(out, out.terminal_width());
}

void write_path_text(Output& out, const std::vector<profile::PathStep>& path, const WaitsStyle& style) {
  constexpr auto right = Table::Align::right;
  if (path.empty()) return;
  std::uint64_t total_ns = 0;
  for (const profile::PathStep& step : path) total_ns += step.total_ns();
  const Timestamp origin = std::ranges::min(path, {}, &profile::PathStep::start).start;
  out.print("The critical path takes {}, through {}\n\n", time_text(total_ns), counted(path.size(), "thread"));
  Table table{{{"Share", right},
               {"On path", right},
               {"From", right},
               {"On CPU", right},
               {"Runnable", right},
               {"Blocked", right},
               {"Tid", right},
               {"Step"},
               {"Blocked in"}}};
  for (const profile::PathStep& step : first_rows(path, style)) {
    const bool blocks_much = step.blocked_ns > step.total_ns() / 10;
    table.add_row(
        {percent_text(step.total_ns(), total_ns), time_text(step.total_ns()), time_text(step.start - origin),
         time_text(step.running_ns), time_text(step.runnable_ns), time_text(step.blocked_ns),
         std::to_string(raw(step.thread.tid)), step.thread.label,
         blocks_much ? fmt::format("{} ({})", shown_name(step.blocked_in, style), cause_text(step.cause)) : ""});
  }
  table.write_text(out, out.terminal_width());
}

void write_path_json(JsonWriter& json, const std::vector<profile::PathStep>& path) {
  json.begin_array("critical_path");
  for (const profile::PathStep& step : path) {
    json.begin_object()
        .field("step", step.thread.label)
        .field("comm", step.thread.comm)
        .field("pid", raw(step.thread.pid))
        .field("tid", raw(step.thread.tid));
    json.field("start_ns", raw(step.start)).field("total_ns", step.total_ns()).field("on_cpu_ns", step.running_ns);
    json.field("runnable_ns", step.runnable_ns)
        .field("blocked_ns", step.blocked_ns)
        .field("symbol", text_or_null(step.blocked_in));
    json.field("cause", text_or_null(step.blocked_in.empty() ? "" : perfdata::name_of(step.cause))).end();
  }
  json.end();
}

}  // namespace

void write_wait_rows_text(Output& out, const profile::Waits& waits, const WaitsStyle& style) {
  constexpr auto right = Table::Align::right;
  Table table{
      {{"Waiting", right}, {"Count", right}, {"p99", right}, {"Max", right}, {"Cause"}, {"Function"}, {"Ended by"}}};
  const auto rows = first_rows(waits.rows, style);
  for (const profile::WaitRow& row : rows) {
    table.add_row({time_text(row.total_ns), with_commas(row.count), time_text(row.p99_ns), time_text(row.max_ns),
                   cause_text(row.cause), shown_name(row.symbol, style), wakers_text(row.wakers, row.total_ns, style)});
  }
  table.write_text(out, out.terminal_width());
  if (rows.size() < waits.rows.size())
    out.print("and {} ('hodo waits --rows 0' shows all)\n", counted(waits.rows.size() - rows.size(), "more row"));
}

void write_waits_text(Output& out, const profile::Waits& waits, const WaitsStyle& style) {
  if (waits.critical_path) return write_path_text(out, *waits.critical_path, style);
  if (const store::AllThreadsTime& all = waits.all_threads; all.count != 0) {
    out.print("{}: {} on a CPU, {} runnable, {} blocked\n\n", counted(all.count, "thread"), time_text(all.on_cpu_ns),
              time_text(all.runnable_ns), time_text(all.blocked_ns));
  }
  write_wait_rows_text(out, waits, style);
  write_longest_text(out, waits, style);
  if (waits.recording_cost_ns)
    out.print("\nRecording the waits took at least {} of the time on a CPU.\n", time_text(*waits.recording_cost_ns));
}

void write_wait_rows_json(JsonWriter& json, std::string_view key, const profile::Waits& waits,
                          const WaitsStyle& style) {
  json.begin_array(key);
  for (const profile::WaitRow& row : first_rows(waits.rows, style)) {
    json.begin_object()
        .field("symbol", row.symbol)
        .field("cause", perfdata::name_of(row.cause))
        .field("count", row.count);
    json.field("total_ns", row.total_ns)
        .field("p99_ns", row.p99_ns)
        .field("max_ns", row.max_ns)
        .field("syscall", text_or_null(row.system_call));
    write_stack_json(json, row.stack);
    write_wakers_json(json, row.wakers);
    json.end();
  }
  json.end();
}

void write_waits_json(Output& out, const profile::Waits& waits, const WaitsStyle& style) {
  JsonWriter json{out};
  json.begin_result();
  write_wait_rows_json(json, "rows", waits, style);
  json.begin_array("longest");
  for (const profile::SingleWait& wait : waits.longest) {
    json.begin_object()
        .field("pid", raw(wait.pid))
        .field("tid", raw(wait.tid))
        .field("comm", wait.comm)
        .field("start_ns", raw(wait.start));
    json.field("duration_ns", wait.duration_ns)
        .field("symbol", wait.symbol)
        .field("cause", perfdata::name_of(wait.cause));
    write_stack_json(json, wait.stack);
    json.key("waker");
    if (wait.waker) {
      begin_waker_json(json, *wait.waker);
      json.field("tid", raw(wait.waker_tid) > 0 ? std::optional{raw(wait.waker_tid)} : std::nullopt).end();
    } else {
      json.null();
    }
    json.end();
  }
  json.end();
  if (waits.critical_path) write_path_json(json, *waits.critical_path);
  write_thread_times_json(json, waits.threads);
  json.field("recording_cost_ns", waits.recording_cost_ns).end_result(waits.ledger);
}

void write_waits_csv(Output& out, const profile::Waits& waits, const WaitsStyle& style) {
  using std::to_string;
  if (waits.critical_path) {
    Table table{{{"step"}, {"tid"}, {"start_ns"}, {"total_ns"}, {"on_cpu_ns"}, {"runnable_ns"}, {"blocked_ns"}}};
    for (const profile::PathStep& step : first_rows(*waits.critical_path, style)) {
      table.add_row({step.thread.label, to_string(raw(step.thread.tid)), to_string(raw(step.start)),
                     to_string(step.total_ns()), to_string(step.running_ns), to_string(step.runnable_ns),
                     to_string(step.blocked_ns)});
    }
    return table.write_csv(out);
  }
  Table table{
      {{"symbol"}, {"cause"}, {"count"}, {"total_ns"}, {"p99_ns"}, {"max_ns"}, {"syscall"}, {"waker"}, {"waker_comm"}}};
  for (const profile::WaitRow& row : first_rows(waits.rows, style)) {
    const profile::Waker waker = row.wakers.empty() ? profile::Waker{} : row.wakers[0];
    table.add_row({row.symbol, cause_text(row.cause), to_string(row.count), to_string(row.total_ns),
                   to_string(row.p99_ns), to_string(row.max_ns), row.system_call, waker.symbol, waker.comm});
  }
  table.write_csv(out);
}

}  // namespace hodo::output
