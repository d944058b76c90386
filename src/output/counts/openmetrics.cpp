#include "output/counts/openmetrics.hpp"

#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "base/text/escape.hpp"

namespace hodo::output {
namespace {

/// `name="value",`; nothing for an empty value, which both formats take to mean no label.
std::string metric_label(std::string_view name, std::string_view value) {
  if (value.empty()) return {};
  std::string text = fmt::format("{}=\"", name);
  for (std::size_t start = 0, end = 0; start <= value.size(); start = end + 1) {
    end = std::min(value.find('\n', start), value.size());
    if (start > 0) text += "\\n";
    for (const char c : printable(value.substr(start, end - start))) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
  }
  return text + "\",";
}

/// Collects samples in any order, since a family's must be written together.
class Exposition {
 public:
  explicit Exposition(std::string common_labels) : common_labels_{std::move(common_labels)} {}

  /// Everything is a gauge: a result does not grow, and the two formats disagree on how a counter is named.
  template <class Number>
  void add(const std::string& name, std::string_view help, const std::string& labels, Number value) {
    Family& family = families_["hodo_" + name];
    family.help = help;
    std::string all = common_labels_ + labels;
    // An event may be listed twice, but a series may not.
    if (const int copy = ++family.uses[labels]; copy > 1) all += metric_label("copy", std::to_string(copy));
    if (!all.empty()) all = fmt::format("{{{}}}", all.substr(0, all.size() - 1));
    family.samples.print("hodo_{}{} {}\n", name, all, value);
  }

  void add_seconds(const std::string& name, std::string_view help, const std::string& labels, std::uint64_t time_ns) {
    add(name + "_seconds", help, labels, static_cast<double>(time_ns) / 1e9);
  }

  void write(Output& out) const {
    for (const auto& [name, family] : families_) {
      out.print("# TYPE {0} gauge\n# HELP {0} {1}\n", name, family.help);
      out.write(family.samples.view());
    }
    out.append("# EOF\n");
  }

 private:
  struct Family {
    std::string_view help;
    TextBuffer samples;
    std::unordered_map<std::string, int> uses;
  };

  std::string common_labels_;
  std::map<std::string, Family> families_;
};

void expose_spreads(Exposition& all, const std::string& name, const std::string& labels,
                    const std::vector<results::Spread>& spreads, double scale = 1) {
  for (const auto& spread : spreads) {
    const auto over = labels + metric_label("over", over_name(spread.over));
    for (const auto& [statistic, value] :
         {std::pair{"min", spread.min}, {"max", spread.max}, {"mean", spread.mean()}}) {
      all.add(name + "_spread", "The least, greatest and mean value over rows, runs or ranks.",
              over + metric_label("statistic", statistic), value * scale);
    }
  }
}

void expose_counts(Exposition& all, const std::string& prefix, const std::string& where,
                   const std::vector<results::Count>& counts) {
  for (const auto& count : counts) {
    const auto labels = where + metric_label("event", count.event) + metric_label("group", count.group) +
                        metric_label("unit", count.unit);
    constexpr std::string_view help = "An event's count, scaled up if its coverage is below 1.";
    if (count.has_value() && count.scale == 1) {
      all.add(prefix + "event_value", help, labels, count.amount.estimate);
    } else if (count.has_value()) {
      all.add(prefix + "event_value", help, labels, *count.value());
    }
    all.add(prefix + "event_coverage_ratio", "The share of the time for which an event was really counted.",
            labels + metric_label("status", results::status_name(count.status)),
            count.has_value() ? count.amount.coverage() : 0);
    expose_spreads(all, prefix + "event", labels, count.spreads);
  }
}

void expose_values(Exposition& all, const std::string& prefix, const std::string& where,
                   const results::Values& values) {
  expose_counts(all, prefix, where, values.counts);
  for (const auto& metric : values.metrics) {
    const auto labels = where + metric_label("metric", metric.name) + metric_label("group", metric.group) +
                        metric_label("unit", metric.unit);
    if (metric.value) all.add(prefix + "metric_value", "A metric worked out from counts.", labels, *metric.value);
    all.add(prefix + "metric_coverage_ratio", "The least coverage of a metric's operands; 0 if it has no value.",
            labels, metric.value ? metric.coverage : 0);
    expose_spreads(all, prefix + "metric", labels, metric.spreads);
  }
}

void expose_region(Exposition& all, const results::Region& region) {
  const auto where = metric_label("region", region.name) +
                     metric_label("thread", region.thread ? std::to_string(*region.thread) : "") +
                     metric_label("thread_name", region.thread_name) +
                     metric_label("run", region.run ? std::to_string(*region.run) : "");
  all.add("region_calls", "How often a region was entered.", where, region.calls);
  all.add("region_items", "The items of work that a region handled.", where, region.items);
  if (region.untimed_calls != 0)
    all.add("region_untimed_calls", "The calls whose ends were not seen.", where, region.untimed_calls);
  if (region.has_time()) {
    all.add_seconds("region_time", "The time in a region and those inside it.", where, region.time_ns);
    all.add_seconds("region_exclusive_time", "The time in a region but not those inside it.", where,
                    region.exclusive_time_ns);
  }
  expose_spreads(all, "region_time", where, region.time_spreads, 1e-9);
  expose_values(all, "region_", where, region.values);
  expose_counts(all, "region_exclusive_", where, region.exclusive_counts);
  for (const auto& each : region.distributions) {
    const auto labels = where + metric_label("event", each.event) + metric_label("unit", each.unit);
    const std::pair<std::string_view, std::optional<std::uint64_t>> statistics[] = {
        {"min", each.min}, {"p50", each.p50},   {"p90", each.p90},
        {"p99", each.p99}, {"p999", each.p999}, {"max", each.max}};
    for (const auto& [statistic, value] : statistics) {
      if (!value) continue;
      all.add("region_per_call", "How the time or an event varies from call to call.",
              labels + metric_label("statistic", statistic), *value);
    }
  }
}

}  // namespace

void write_openmetrics(Output& out, const results::StatResult& result, std::string_view source) {
  Exposition all{metric_label("host", result.job.host) +
                 metric_label("rank", result.job.rank ? std::to_string(*result.job.rank) : "") +
                 metric_label("source", source)};
  all.add_seconds("elapsed", "For how long the measurement ran.", metric_label("target", result.target),
                  result.elapsed_ns);
  if (result.exit_status) all.add("exit_status", "The measured command's exit status.", "", *result.exit_status);
  expose_values(all, "", "", result.values);
  for (const auto& row : result.rows) expose_values(all, "row_", metric_label("row", row.label), row.values);
  if (result.regions) {
    for (const auto& region : *result.regions) expose_region(all, region);
  }
  for (const Warning& warning : result.ledger.warnings()) {
    all.add("warning", "A limit on how far the result can be trusted.",
            metric_label("code", warning.code) + metric_label("message", warning.message), 1);
  }
  all.write(out);
}

}  // namespace hodo::output
