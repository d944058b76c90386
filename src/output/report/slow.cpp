#include "base/text/escape.hpp"
#include "output/report/wait_words.hpp"
#include "perfdata/wait_causes.hpp"

namespace hodo::output {
namespace {

using profile::Spent;

constexpr auto right = Table::Align::right;
constexpr std::size_t most_calls_in_text = 10;

std::string kind_name(Spent kind) {
  return kind == Spent::cpu ? "cpu" : kind == Spent::blocked ? "blocked" : "runnable";
}

void write_causes_text(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  // Of all that took longer, as what took less has no share in that.
  const std::int64_t longer_ns = slow.excess_ns + slow.saved_ns - std::min<std::int64_t>(slow.unexplained_ns, 0);
  const auto share = [&](std::int64_t part) {
    return part < 0 ? ""
                    : fmt::format("{:.1f}%", 100 * static_cast<double>(part) /
                                                 static_cast<double>(std::max<std::int64_t>(longer_ns, 1)));
  };
  Table table{{{"Extra", right}, {"Share", right}, {"Calls", right}, {"State"}, {"Function"}, {"Ended by"}}};
  for (const profile::SlowCause& cause : first_rows(slow.causes, style)) {
    table.add_row({time_text(cause.excess_ns), share(cause.excess_ns), with_commas(cause.calls), state_text(cause),
                   shown_name(cause.symbol, style), wakers_text(cause.wakers, cause.slow_ns, style)});
  }
  if (slow.saved_ns > longer_ns / 200) table.add_row({time_text(-slow.saved_ns), "", "", "less elsewhere", "", ""});
  table.add_row({time_text(slow.unexplained_ns), share(slow.unexplained_ns), "", "unexplained", "", ""});
  table.write_text(out, out.terminal_width());
}

void write_calls_text(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  Table table{{{"Call", right}, {"Took", right}, {"At", right}, {"Tid", right}, {"Thread"}, {"Mostly"}, {""}}};
  std::size_t number = 0;
  for (const profile::SlowCall& call : first_rows(slow.calls, {most_calls_in_text})) {
    const profile::SlowCause* cause = call.main_cause ? &slow.causes[*call.main_cause] : nullptr;
    table.add_row({std::to_string(++number), time_text(call.duration_ns), moment_text(call.start),
                   std::to_string(raw(call.tid)), call.comm, cause != nullptr ? state_text(*cause) : "unexplained",
                   cause != nullptr ? shown_name(cause->symbol, style) : ""});
  }
  table.write_text(out, out.terminal_width());
}

/// Where there are too many stretches, the longest.
void write_timeline_text(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  constexpr std::uint64_t bar_width = 24;
  const profile::SlowCall& call = slow.calls[slow.shown_call];
  auto stretches = slow.timeline;
  std::ranges::stable_sort(stretches, std::greater{}, &profile::Stretch::duration_ns);
  stretches.resize(first_rows(stretches, style).size());
  std::ranges::sort(stretches, {}, &profile::Stretch::start);
  out.print("Call {}, which took {}{}\n\n", slow.shown_call + 1, time_text(call.duration_ns),
            stretches.size() < slow.timeline.size()
                ? fmt::format(": the longest {} of its {} stretches", stretches.size(), slow.timeline.size())
                : "");
  Table table{{{"From", right}, {"For", right}, {""}, {"State"}, {"Function"}, {"Ended by"}}};
  for (const profile::Stretch& stretch : stretches) {
    const auto column = [&](std::uint64_t ns) {
      return std::min(bar_width - 1, ns / (call.duration_ns / bar_width + 1));
    };
    const std::uint64_t first = column(stretch.start - call.start);
    std::string bar(bar_width, '.');
    std::fill_n(&bar[first], column(stretch.start - call.start + stretch.duration_ns) - first + 1, '#');
    table.add_row({time_text(stretch.start - call.start), time_text(stretch.duration_ns), bar, state_text(stretch),
                   shown_name(stretch.symbol, style), stretch.waker ? waker_text(*stretch.waker, style) : ""});
  }
  table.write_text(out, out.terminal_width());
}

void write_spent_json(JsonWriter& json, const auto& spent) {
  json.field("kind", kind_name(spent.kind))
      .field("symbol", text_or_null(spent.symbol))
      .field("cause", text_or_null(cause_name(spent)));
}

}  // namespace

void write_slow_text(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  out.print("{}: {}{} of {} took longer than {}\n", printable(slow.region), slow.is_estimate() ? "about " : "",
            with_commas(slow.slow_count), counted(slow.call_count, "call"), time_text(slow.threshold_ns));
  if (slow.calls.empty()) return;
  out.print("They took {} on average and the others {}, which makes {} extra\n\n", time_text(slow.slow_mean_ns),
            time_text(slow.ordinary_mean_ns), time_text(slow.excess_ns));
  write_causes_text(out, slow, style);
  out.append('\n');
  write_calls_text(out, slow, style);
  out.append('\n');
  write_timeline_text(out, slow, style);
}

void write_slow_json(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  JsonWriter json{out};
  json.begin_result()
      .field("region", slow.region)
      .field("call_count", slow.call_count)
      .field("slow_count", slow.slow_count);
  json.field("threshold_ns", slow.threshold_ns)
      .field("ordinary_mean_ns", slow.ordinary_mean_ns)
      .field("slow_mean_ns", slow.slow_mean_ns);
  json.field("excess_ns", slow.excess_ns)
      .field("saved_ns", slow.saved_ns)
      .field("unexplained_ns", slow.unexplained_ns)
      .begin_array("causes");
  for (const profile::SlowCause& cause : first_rows(slow.causes, style)) {
    write_spent_json(json.begin_object(), cause);
    json.field("excess_ns", cause.excess_ns).field("slow_ns", cause.slow_ns).field("calls", cause.calls);
    write_wakers_json(json, cause.wakers);
    json.end();
  }
  json.end().begin_array("calls");
  for (const profile::SlowCall& call : first_rows(slow.calls, style)) {
    json.begin_object()
        .field("pid", raw(call.pid))
        .field("tid", raw(call.tid))
        .field("comm", call.comm)
        .field("start_ns", raw(call.start));
    json.field("duration_ns", call.duration_ns).field("main_cause", call.main_cause).end();
  }
  json.end().begin_array("timeline");
  for (const profile::Stretch& stretch : slow.timeline) {
    write_spent_json(json.begin_object(), stretch);
    json.field("start_ns", raw(stretch.start)).field("duration_ns", stretch.duration_ns);
    json.field("waker", text_or_null(stretch.waker ? std::string_view{stretch.waker->symbol} : "")).end();
  }
  json.end().end_result(slow.ledger);
}

void write_slow_csv(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style) {
  using std::to_string;
  Table table{{{"kind"}, {"symbol"}, {"cause"}, {"excess_ns"}, {"slow_ns"}, {"calls"}, {"waker"}}};
  for (const profile::SlowCause& cause : first_rows(slow.causes, style)) {
    table.add_row({kind_name(cause.kind), cause.symbol, std::string{cause_name(cause)}, to_string(cause.excess_ns),
                   to_string(cause.slow_ns), to_string(cause.calls),
                   cause.wakers.empty() ? "" : cause.wakers[0].symbol});
  }
  table.add_row({"saved", "", "", to_string(-slow.saved_ns), "", "", ""});
  table.add_row({"unexplained", "", "", to_string(slow.unexplained_ns), "", "", ""});
  table.write_csv(out);
}

}  // namespace hodo::output
