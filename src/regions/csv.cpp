#include <fmt/core.h>

#include "base/escape.hpp"
#include "regions/distribution.hpp"
#include "regions/tables.hpp"

namespace hodo::regions {
namespace {

constexpr std::string_view region_csv_heading =
    "region,pid,thread,thread_name,calls,items,kind,event,group,unit,status,value,exclusive,per_call,per_item,p50,p99,"
    "max,coverage,reason\n";

struct CsvFigure {
  std::string_view kind, name, group, unit, status;
  std::string value, exclusive;
  std::optional<double> to_divide;
  double coverage = 1;
  std::string_view reason;
};

std::string exact_text(const counting::Count& count) {
  if (!count.has_value()) return {};
  return count.scale == 1 ? std::to_string(count.amount.estimate) : fmt::format("{}", *count.value());
}

class RegionCsv {
 public:
  RegionCsv(TextBuffer& out, const counting::Region* row) : out_{out}, row_{row} {}

  void add_values(const counting::Values& values) {
    for (std::size_t index = 0; index < values.counts.size(); ++index) {
      const bool has_exclusive = row_ != nullptr && index < row_->exclusive_counts.size();
      add_count("count", values.counts[index], has_exclusive ? exact_text(row_->exclusive_counts[index]) : "");
    }
    for (const auto& metric : values.metrics) {
      const auto* status = !metric.value ? "undefined" : metric.out_of_range ? "out-of-range" : metric.coverage < 1 ? "estimated" : "counted";
      add({"metric", metric.name, metric.group, metric.unit, status, metric.value ? fmt::format("{}", *metric.value) : "", "",
           std::nullopt, metric.value ? metric.coverage : 0, metric.reason});
    }
  }

  void add_time(std::string_view kind, std::uint64_t time_ns, std::string exclusive) {
    add({kind, "time", "", "ns", "counted", std::to_string(time_ns), std::move(exclusive), static_cast<double>(time_ns)});
  }

  void add_count(std::string_view kind, const counting::Count& count, std::string exclusive) {
    add({kind, count.event, count.group, count.unit, counting::status_name(count.status), exact_text(count), std::move(exclusive),
         count.value(), count.has_value() ? count.amount.coverage() : 0, count.reason});
  }

 private:
  void field(std::string_view text) {
    append_csv_field(out_, text);
    out_.append(',');
  }

  void add(const CsvFigure& figure) {
    const bool is_idle = figure.kind.starts_with("idle");
    const std::uint64_t calls = row_ == nullptr ? 0 : is_idle ? row_->idle_calls : row_->calls;
    const std::uint64_t items = row_ == nullptr || is_idle ? 0 : row_->items;
    if (row_ != nullptr) {
      field(row_->name);
      for (const auto& id : {row_->pid, row_->thread}) field(id ? std::to_string(*id) : "");
      field(row_->thread_name);
      out_.print("{},{},", calls, items);
    } else {
      out_.append(",,,,,,");
    }
    for (const auto text : {figure.kind, figure.name, figure.group, figure.unit, figure.status}) field(text);
    field(figure.value);
    field(figure.exclusive);
    for (const std::uint64_t divisor : {calls, items}) {
      field(figure.to_divide && divisor != 0 ? fmt::format("{}", *figure.to_divide / static_cast<double>(divisor)) : "");
    }
    const auto* spread = row_ != nullptr && figure.to_divide && !is_idle ? find_distribution(*row_, figure.name) : nullptr;
    out_.append(spread != nullptr ? fmt::format("{},{},{},", spread->p50, spread->p99, spread->max) : ",,,");
    out_.print("{},", figure.coverage);
    append_csv_field(out_, figure.reason);
    out_.append('\n');
  }

  TextBuffer& out_;
  const counting::Region* row_;
};

}  // namespace

void write_region_csv(TextBuffer& out, const counting::StatResult& result) {
  out.append(region_csv_heading);
  RegionCsv{out, nullptr}.add_values(result.values);
  if (!result.regions) return;
  for (const counting::Region& row : *result.regions) {
    RegionCsv csv{out, &row};
    csv.add_time("time", row.time_ns, std::to_string(row.exclusive_time_ns));
    csv.add_values(row.values);
    if (row.idle_calls != 0) csv.add_time("idle-time", row.idle_time_ns, "");
    for (const counting::Count& count : row.idle_counts) csv.add_count("idle-count", count, "");
  }
}

}  // namespace hodo::regions
