#include "output/report/thread_times.hpp"

#include <algorithm>

#include "base/text/display.hpp"

namespace hodo::output {

void write_thread_times_text(Output& out, std::span<const store::ThreadTime> threads, std::size_t most_rows) {
  if (threads.empty()) return;
  constexpr auto right = Table::Align::right;
  Table table{{{"Start", right},
               {"Wall", right},
               {"On CPU", right},
               {"Runnable", right},
               {"Blocked", right},
               {"Waits", right},
               {"Tid", right},
               {"Thread"}}};
  const auto time = [](std::uint64_t nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); };
  const Timestamp origin = std::ranges::min(threads, {}, &store::ThreadTime::start).start;
  const std::size_t shown = most_rows == 0 ? threads.size() : std::min(most_rows, threads.size());
  for (const auto& thread : threads.first(shown)) {
    table.add_row({time(thread.start - origin), time(thread.wall_ns), time(thread.on_cpu_ns()),
                   time(thread.runnable_ns), time(thread.blocked_ns()), with_commas(thread.waits),
                   std::to_string(raw(thread.tid)), thread.label});
  }
  table.write_text(out, out.terminal_width());
  if (shown < threads.size()) out.print("and {}\n", counted(threads.size() - shown, "more thread"));
  out.append('\n');
}

void write_thread_times_json(JsonWriter& json, std::span<const store::ThreadTime> threads) {
  if (threads.empty()) return;
  json.begin_array("threads");
  for (const auto& thread : threads) {
    json.begin_object().field("pid", raw(thread.pid)).field("tid", raw(thread.tid)).field("comm", thread.comm);
    json.field("wall_ns", thread.wall_ns).field("on_cpu_ns", thread.on_cpu_ns()).field("off_cpu_ns", thread.off_cpu_ns);
    json.field("runnable_ns", thread.runnable_ns).field("blocked_ns", thread.blocked_ns());
    json.field("preempted_ns", thread.preempted_ns).field("waits", thread.waits).field("start_ns", raw(thread.start));
    if (thread.parent != no_pid) json.field("ppid", raw(thread.parent));
    if (!thread.command_line.empty()) json.field("cmdline", thread.command_line);
    json.end();
  }
  json.end();
}

}  // namespace hodo::output
