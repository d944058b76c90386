#include "sql/schema.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <map>

#include "base/core/arithmetic.hpp"
#include "perfdata/wait_causes.hpp"

namespace hodo::sql {
namespace {

using store::SampleBatch;
using Text = std::function<std::string_view(std::int64_t)>;

std::int64_t whole(auto value) {
  if constexpr (std::is_enum_v<decltype(value)>) {
    return static_cast<std::int64_t>(raw(value));
  } else {
    return static_cast<std::int64_t>(value);
  }
}
std::int64_t unless(auto value, auto missing) { return value == missing ? null : whole(value); }
std::int64_t row_number(std::size_t row) { return whole(row); }

class Schema {
 public:
  explicit Schema(const std::optional<Contents>& contents) : contents_{contents} {}

  [[nodiscard]] std::vector<Column> samples() const {
    std::vector<Column> columns{
        {"id", row_number},
        {"event", of_sample(&SampleBatch::event),
         [*this](auto id) -> std::string_view { return contents_->event_names[index(id)]; }},
        {"time_ns", [*this](auto row) {
           return event_of(row).has(PERF_SAMPLE_TIME) ? whole(table().at(&SampleBatch::time, row)) : null;
         }}};
    add_thread(columns, [*this](auto row) { return table().at(&SampleBatch::thread, row); });
    const auto host = [*this](std::size_t row) -> auto& {
      return table().catalog[contents_->hosts[raw(table().at(&SampleBatch::stack, row))]];
    };
    columns.insert(columns.end(),
                   {{"cpu", [*this](auto row) { return unless(table().at(&SampleBatch::cpu, row), no_cpu); }},
                    {.name = "period", .number = of_sample(&SampleBatch::period), .is_sum = true},
                    region([*this](auto row) { return table().at(&SampleBatch::region, row); }),
                    {"symbol", [host](auto row) { return whole(host(row).name); }, texts()},
                    {"dso", [*this, host](auto row) { return whole(table().catalog[host(row).binary].name); }, texts()},
                    {"stack_id", of_sample(&SampleBatch::stack)}});
    return columns;
  }

  /// The root is left out.
  [[nodiscard]] std::vector<Column> stacks() const {
    const auto node = [*this](std::size_t row) -> auto& { return table().stacks[id_at<store::NodeId>(row + 1)]; };
    return {{"id", [](auto row) { return whole(row + 1); }},
            {"parent_id", [node](auto row) { return unless(node(row).parent, store::root_node); }},
            {"last_id", [node](auto row) { return whole(node(row).end) - 1; }},
            {"depth", [node](auto row) { return whole(node(row).depth); }},
            {"frame_id", [node](auto row) { return whole(node(row).frame); }},
            {"function_id", [*this](auto row) { return whole(contents_->hosts[row + 1]); }}};
  }

  [[nodiscard]] std::vector<Column> frames() const {
    static constexpr std::string_view kinds[] = {"function", "inlined", "unresolved", "marker"};
    const auto frame = [*this](std::size_t row) -> auto& { return table().catalog.frames[row]; };
    return {{"id", row_number},
            text("symbol", frame, &store::Frame::name),
            {"dso", [*this, frame](auto row) { return whole(table().catalog[frame(row).binary].name); }, texts()},
            {"kind", [frame](auto row) { return whole(frame(row).kind); }, [](auto kind) { return kinds[kind]; }},
            {"is_kernel", [*this, frame](auto row) { return whole(table().catalog[frame(row).binary].is_kernel); }},
            text("file", frame, &store::Frame::path),
            {"line", [frame](auto row) { return unless(frame(row).line, 0U); }}};
  }

  [[nodiscard]] std::vector<Column> threads() const {
    const auto time = [*this](std::string_view name, auto figure) {
      return Column{name, [*this, figure](auto row) {
                      const store::ThreadTime* times = contents_->threads[row].times;
                      return times != nullptr ? whole(std::invoke(figure, *times)) : null;
                    }};
    };
    return {{"pid", [*this](auto row) { return unless(contents_->threads[row].pid, no_pid); }},
            {"tid", [*this](auto row) { return unless(contents_->threads[row].tid, no_tid); }},
            {"comm", row_number, [*this](auto row) { return contents_->threads[index(row)].comm; }},
            time("wall_ns", &store::ThreadTime::wall_ns),
            time("running_ns", &store::ThreadTime::on_cpu_ns),
            time("runnable_ns", &store::ThreadTime::runnable_ns),
            time("blocked_ns", &store::ThreadTime::blocked_ns)};
  }

  [[nodiscard]] std::vector<Column> waits() const {
    const auto wait = [*this](std::size_t row) -> auto& { return table().waits[row]; };
    const auto of_wait = [&](auto column) {
      return [*this, wait, column](std::size_t row) { return whole(table().at(column, wait(row).sample)); };
    };
    std::vector<Column> columns{{"sample_id", [wait](auto row) { return whole(wait(row).sample); }},
                                {"start_ns", of_wait(&SampleBatch::time)},
                                {"duration_ns", of_wait(&SampleBatch::period)}};
    add_thread(columns, [*this, wait](auto row) { return table().at(&SampleBatch::thread, wait(row).sample); });
    columns.insert(columns.end(),
                   {{"cause", [wait](auto row) { return whole(wait(row).cause); },
                     [](auto cause) { return name_of(static_cast<perfdata::WaitCause>(cause)); }},
                    text("symbol", wait, &store::TabledWait::symbol),
                    text("system_call", wait, &store::TabledWait::system_call),
                    {"stack_id", of_wait(&SampleBatch::stack)},
                    {"waker_tid", [wait](auto row) { return unless(wait(row).waker, no_tid); }},
                    text("waker_comm", wait, &store::TabledWait::waker_comm),
                    text("waker_symbol", wait, &store::TabledWait::waker_symbol),
                    {"waker_stack_id", [wait](auto row) { return unless(wait(row).waker_stack, store::root_node); }}});
    return columns;
  }

  [[nodiscard]] std::vector<Column> calls() const {
    static constexpr std::string_view endings[] = {"returned", "thrown", "cut"};
    const auto call = [*this](std::size_t row) -> auto& { return table().calls[row].call; };
    std::vector<Column> columns{{"id", row_number},
                                region([call](auto row) { return std::uint32_t{call(row).region}; }),
                                {"start_ns", [call](auto row) { return whole(call(row).start); }},
                                {"end_ns", [call](auto row) { return whole(call(row).end); }},
                                {"duration_ns", [call](auto row) { return whole(call(row).end - call(row).start); }}};
    add_thread(columns, [*this](auto row) { return table().calls[row].thread; });
    columns.push_back({"ending", [call](auto row) { return std::min<std::int64_t>(whole(call(row).ending), 2); },
                       [](auto how) { return endings[how]; }});
    return columns;
  }

  [[nodiscard]] std::vector<Column> fields() const {
    const auto payload = [*this](std::size_t row) -> auto& { return table().payloads[contents_->fields[row].payload]; };
    const auto field = [*this, payload](std::size_t row) -> auto& {
      return contents_->fields_by_event[raw(event_of(payload(row).first).id)][contents_->fields[row].number];
    };
    const auto give = [payload, field](std::size_t row, sqlite3_context* result) {
      const auto copy = [&](std::string_view text) {
        sqlite3_result_text(result, text.empty() ? "" : text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
      };
      if (field(row).kind != perfdata::TracepointField::Kind::number) return copy(field(row).text(payload(row).second));
      if (const auto number = field(row).number(payload(row).second))
        field(row).holds_address(*number) ? copy(fmt::format("{:#x}", *number))
                                          : sqlite3_result_int64(result, whole(*number));
    };
    return {{"sample_id", [payload](auto row) { return whole(payload(row).first); }},
            {"name", row_number, [field](auto row) { return field(index(row)).name; }},
            {.name = "value", .any = give}};
  }

  [[nodiscard]] std::vector<Column> events() const {
    const auto totals = [*this](std::size_t row) -> auto& { return table().account.events[row]; };
    return {{"name", row_number, [*this](auto row) -> std::string_view { return contents_->event_names[index(row)]; }},
            {"unit", row_number,
             [totals](auto row) {
               return totals(index(row)).event.counts_nanoseconds() || totals(index(row)).event.is_wait ? "ns"
                                                                                                        : "events";
             }},
            {"samples", [totals](auto row) { return whole(totals(row).unfiltered.samples); }},
            {"period", [totals](auto row) { return whole(totals(row).unfiltered.period); }}};
  }

  [[nodiscard]] std::vector<Column> ledger() const {
    const auto facts = [*this](std::size_t row) -> auto& { return table().account.ledger.findings()[row].facts; };
    const auto words = [*this](std::string_view name, std::string Warning::* part) {
      return Column{name, row_number,
                    [*this, part](auto row) -> std::string_view { return contents_->warnings[index(row)].*part; }};
    };
    return {words("code", &Warning::code),
            {"subject", row_number, [facts](auto row) -> std::string_view { return facts(index(row)).subject; }},
            {"count", [facts](auto row) { return facts(row).count ? whole(*facts(row).count) : null; }},
            {"total", [facts](auto row) { return facts(row).total ? whole(*facts(row).total) : null; }},
            words("message", &Warning::message),
            words("remedy", &Warning::remedy)};
  }

 private:
  static std::size_t index(std::int64_t code) { return static_cast<std::size_t>(code); }
  [[nodiscard]] const store::SampleTable& table() const { return contents_->table; }
  [[nodiscard]] const perfdata::Event& event_of(std::size_t sample) const {
    return table().account.events[raw(table().at(&SampleBatch::event, sample))].event;
  }

  [[nodiscard]] Text texts() const {
    return [*this](auto id) -> std::string_view { return table().catalog[id_at<store::TextId>(index(id))]; };
  }
  [[nodiscard]] Column text(std::string_view name, auto entry, auto member) const {
    return {name,
            [*this, entry, member](auto row) {
              return table().catalog[entry(row).*member].empty() ? null : whole(entry(row).*member);
            },
            texts()};
  }
  [[nodiscard]] std::function<std::int64_t(std::size_t)> of_sample(auto column) const {
    return [*this, column](std::size_t row) { return whole(table().at(column, row)); };
  }
  [[nodiscard]] Column region(auto number_of) const {
    return {"region",
            [*this, number_of](auto row) {
              return unless(std::min<std::size_t>(number_of(row), table().regions.size()), 0U);
            },
            [*this](auto number) { return table().region_name(static_cast<std::uint32_t>(number)); }};
  }
  void add_thread(std::vector<Column>& columns, auto id_of) const {
    const auto thread = [*this, id_of](std::size_t row) -> auto& { return table().threads[raw(id_of(row))]; };
    columns.insert(columns.end(), {{"pid", [thread](auto row) { return unless(thread(row).pid, no_pid); }},
                                   {"tid", [thread](auto row) { return unless(thread(row).tid, no_tid); }},
                                   text("comm", thread, &store::Thread::comm)});
  }

  const std::optional<Contents>& contents_;
};

}  // namespace

Contents::Contents(store::SampleTable tabulated, Bytes tracing_data)
    : table{std::move(tabulated)},
      hosts(table.stacks.size()),
      warnings{table.account.ledger.warnings()},
      formats{tracing_data} {
  table.stacks.for_each_node([&](store::NodeId id, const auto& /*node*/) {
    hosts[raw(id)] = table.stacks[table.stacks.host_of(table.catalog, id)].frame;
  });
  for (const store::EventTotals& totals : table.account.events) {
    event_names.push_back(totals.event.unique_name());
    fields_by_event.push_back(own_fields_of(formats, totals.event.attr));
  }
  for (std::uint32_t payload = 0; payload < table.payloads.size(); ++payload) {
    const auto& known = fields_by_event[raw(table.at(&SampleBatch::event, table.payloads[payload].first))];
    for (std::uint32_t number = 0; number < known.size(); ++number) fields.push_back({payload, number});
  }
  std::map<Tid, Thread> by_id;
  for (const store::Thread& thread : table.threads)
    by_id[thread.tid] = {thread.pid, thread.tid, table.catalog[thread.comm]};
  for (const store::ThreadTime& times : table.thread_times) {
    by_id.erase(times.tid);
    threads.push_back({times.pid, times.tid, times.comm, &times});
  }
  for (const auto& [tid, thread] : by_id) threads.push_back(thread);
}

std::vector<Table> make_tables(const std::optional<Contents>& contents, const std::function<void()>& fill) {
  const Schema schema{contents};
  const auto size = [&](auto count) { return [&contents, fill, count] { return fill(), count(*contents); }; };
  return {{"samples", size([](auto& all) { return all.table.size(); }), schema.samples(), 1'000'000},
          {"stacks", size([](auto& all) { return less_by(all.table.stacks.size(), 1); }), schema.stacks(), 300'000},
          {"frames", size([](auto& all) { return all.table.catalog.frames.size(); }), schema.frames(), 10'000},
          {"threads", size([](auto& all) { return all.threads.size(); }), schema.threads(), 100},
          {"waits", size([](auto& all) { return all.table.waits.size(); }), schema.waits(), 100'000},
          {"calls", size([](auto& all) { return all.table.calls.size(); }), schema.calls(), 100'000},
          {"fields", size([](auto& all) { return all.fields.size(); }), schema.fields(), 3'000'000},
          {"events", size([](auto& all) { return all.event_names.size(); }), schema.events(), 10},
          {"ledger", size([](auto& all) { return all.warnings.size(); }), schema.ledger(), 10}};
}

}  // namespace hodo::sql
