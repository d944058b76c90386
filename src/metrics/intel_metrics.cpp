#include "metrics/intel_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/json_value.hpp"
#include "base/text.hpp"
#include "metrics/machine_constants.hpp"

namespace hodo::metrics {
namespace {

constexpr std::size_t max_reference_depth = 32;
constexpr std::size_t max_expanded_bytes = 8 << 20;

class IntelMetricsReader {
 public:
  explicit IntelMetricsReader(const JsonValue& list) {
    for (const auto& fields : list.items()) by_name_.emplace(fields["MetricName"].text(), &fields);
  }

  void read(const JsonValue& fields) {
    Metric metric{.name = fields["MetricName"].text(),
                  .description = std::string{trim(fields["BriefDescription"].text())}};
    if (metric.name.empty()) throw Error{"it has no MetricName", ""};
    if (fields["MetricExpr"].is_null()) {
      read_intel_form(fields, metric);
    } else {
      read_perf_form(fields, metric);
    }
    result_.all.metrics.push_back(std::move(metric));
    const auto groups = split(fields["MetricGroup"].text(), ";,");
    result_.groups_of.emplace_back(groups.begin(), groups.end());
  }

  IntelMetrics finish() && { return std::move(result_); }

 private:
  Formula event(const std::string& variable) {
    if (events_.insert(variable).second) {
      auto text = variable;
      std::replace(text.begin(), text.end(), '@', '/');  // perf's stand-in, since '/' divides.
      result_.all.events.push_back({variable, text, text});
    }
    return Formula::variable(variable);
  }

  void read_intel_form(const JsonValue& fields, Metric& metric) {
    const bool is_topdown = fields["Category"].text() == "TMA";
    metric.unit = fields["UnitOfMeasure"].text();
    metric.is_share = is_topdown && metric.unit == "percent";
    if (metric.unit == "percent") metric.unit = "%";
    metric.formula = Formula::parse(fields["Formula"].text()).bind([&](std::string_view alias) {
      for (const auto& entry : fields["Events"].items()) {
        if (entry["Alias"].text() == alias && !entry["Name"].text().empty()) return event(entry["Name"].text());
      }
      for (const auto& entry : fields["Constants"].items()) {
        if (entry["Alias"].text() != alias) continue;
        const auto& name = entry["Name"].text();
        if (const auto number = parse_double(name)) return Formula::number(*number);
        // The top-down formulas mean by this the ticks in the measured time, and the others the ticks in a second.
        if (is_topdown && name == "SYSTEM_TSC_FREQ") return Formula::parse("nominal_hz * time");
        return Formula::variable("#" + name);
      }
      return Formula::variable(std::string{alias});
    });
  }

  /// perf's formulas name events directly, and other metrics too.
  Formula expand(const JsonValue& fields, std::size_t depth) {
    if (depth > max_reference_depth) throw Error{"metrics refer to each other in a circle", ""};
    const auto& text = fields["MetricExpr"].text();
    if ((expanded_bytes_ += text.size()) > max_expanded_bytes) throw Error{"metrics refer to each other too often", ""};
    return Formula::parse(text).bind([&](std::string_view variable) {
      if (const auto other = by_name_.find(variable); other != by_name_.end() && other->second != &fields) {
        return expand(*other->second, depth + 1);
      }
      const bool is_event = !variable.starts_with('#') && !is_constant(variable);
      return is_event ? event(std::string{variable}) : Formula::variable(std::string{variable});
    });
  }

  void read_perf_form(const JsonValue& fields, Metric& metric) {
    metric.formula = expand(fields, 0);
    // "100%" or "1e-6MB/s": a factor, then the unit.
    const std::string_view scaled_unit = fields["ScaleUnit"].text();
    for (auto length = std::min<std::size_t>(scaled_unit.size(), 32); length > 0; --length) {
      const auto factor = parse_double(scaled_unit.substr(0, length));
      if (!factor) continue;
      metric.unit = trim(scaled_unit.substr(length));
      if (*factor == 1) return;
      metric.formula = Formula::parse("factor * value").bind([&](std::string_view part) {
        return part == "factor" ? Formula::number(*factor) : metric.formula;
      });
      return;
    }
    metric.unit = scaled_unit;
  }

  std::map<std::string_view, const JsonValue*> by_name_;
  std::set<std::string> events_;
  std::size_t expanded_bytes_ = 0;
  IntelMetrics result_;
};

}  // namespace

GroupDefinition IntelMetrics::select(std::string_view name) const {
  GroupDefinition chosen{
      .name = std::string{name}, .summary = "Intel's metrics", .core_pmu = all.core_pmu, .events = all.events};
  const auto is_named = [&](const std::string& known) {
    return equal_ignoring_case(known, name) || equal_ignoring_case("tma_" + known, name);
  };
  for (const auto& metric : all.metrics) {
    if (is_named(metric.name)) chosen.metrics.push_back(metric);
  }
  if (!chosen.metrics.empty()) return chosen;
  for (std::size_t index = 0; index < all.metrics.size(); ++index) {
    if (std::any_of(groups_of[index].begin(), groups_of[index].end(), is_named))
      chosen.metrics.push_back(all.metrics[index]);
  }
  return chosen;
}

IntelMetrics parse_intel_metrics(std::string_view json, const std::string& file_name) {
  const auto root = JsonValue::parse(json, file_name);
  const auto& list = root.is_array() ? root : root["Metrics"];
  const auto failure = fmt::format("cannot read the metrics in '{}'", file_name);
  if (!list.is_array() || list.items().empty()) throw Error{failure, "it has no list of Metrics"};
  IntelMetricsReader reader{list};
  for (const auto& fields : list.items()) {
    try {
      reader.read(fields);
    } catch (const Error& error) {
      throw Error{failure,
                  fmt::format("metric {} '{}': {}", &fields - list.items().data() + 1, fields["MetricName"].text(),
                              error.what()),
                  error.remedy()};
    }
  }
  auto metrics = std::move(reader).finish();
  const auto file = base_name(file_name);
  metrics.all.name = file.substr(0, file.rfind('.'));
  metrics.all.summary = "Intel's metrics";
  return metrics;
}

}  // namespace hodo::metrics
