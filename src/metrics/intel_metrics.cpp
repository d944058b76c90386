#include "metrics/intel_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"
#include "events/intel_json.hpp"
#include "metrics/machine_constants.hpp"

namespace hodo::metrics {
namespace {

using events::field_text;
using events::TableEntry;
using events::titled_field;

constexpr std::size_t max_reference_depth = 32;
constexpr std::size_t max_expanded_bytes = 8 << 20;
constexpr std::size_t max_file_metrics = 10'000;

Formula parse_typed_formula(std::string_view text) { return Formula::parse(with_plain_punctuation(text)); }

/// The Name for each Alias in a metric's Events or Constants.
std::map<std::string, std::string, std::less<>> names_by_alias(const JsonValue& list) {
  std::map<std::string, std::string, std::less<>> names;
  for (const auto& entry : list.items()) {
    if (auto name = field_text(entry, "Name"); !name.empty())
      names.emplace(field_text(entry, "Alias"), std::move(name));
  }
  return names;
}

class IntelMetricsReader {
 public:
  /// Metrics may refer to later ones, so all are declared before any is read.
  void declare(const TableEntry& entry) {
    const auto name = entry.text("MetricName");
    if (name.empty()) throw Error{"it has no MetricName", ""};
    expressions_.emplace(name, entry.text("MetricExpr"));
  }

  void read(const TableEntry& entry) {
    Metric metric{.name = entry.text("MetricName"), .description = entry.text("BriefDescription")};
    if (entry.text("MetricExpr").empty()) {
      read_intel_form(entry, metric);
    } else {
      read_perf_form(entry, metric);
    }
    result_.all.metrics.push_back(std::move(metric));
    const auto group_list = entry.text("MetricGroup");
    const auto groups = split(group_list, ";,");
    result_.groups_of.emplace_back(groups.begin(), groups.end());
  }

  IntelMetrics finish() && { return std::move(result_); }

 private:
  /// Aliases and references make a short file's formulas long.
  const std::string& charged(const std::string& text) {
    expanded_bytes_ += text.size();
    if (expanded_bytes_ > max_expanded_bytes) {
      throw Error{"written out in full, the file's formulas pass the limit of " + size_text(max_expanded_bytes), ""};
    }
    return text;
  }

  Formula event(const std::string& variable) {
    if (events_.insert(variable).second) {
      auto text = variable;
      std::replace(text.begin(), text.end(), '@', '/');  // perf's stand-in, since '/' divides.
      result_.all.events.push_back({variable, text, text});
    }
    return Formula::variable(variable);
  }

  void read_intel_form(const TableEntry& entry, Metric& metric) {
    const auto text = entry.text("Formula");
    if (text.empty()) throw Error{"it has no Formula and no MetricExpr", ""};
    const bool is_topdown = equal_ignoring_case(entry.text("Category"), "TMA");
    metric.unit = entry.text("UnitOfMeasure");
    if (equal_ignoring_case(metric.unit, "percent")) {
      metric.unit = "%";
      metric.is_share = is_topdown;
    }
    const auto event_names = names_by_alias(titled_field(*entry.fields, "Events"));
    const auto constant_names = names_by_alias(titled_field(*entry.fields, "Constants"));
    metric.formula = parse_typed_formula(charged(text)).bind([&](std::string_view alias) {
      if (const auto named = event_names.find(alias); named != event_names.end()) return event(charged(named->second));
      const auto constant = constant_names.find(alias);
      if (constant == constant_names.end()) return Formula::variable(std::string{alias});
      const auto& name = charged(constant->second);
      if (const auto number = parse_double(name)) return Formula::number(*number);
      // The top-down formulas mean by this the ticks in the measured time, and the others the ticks in a second.
      if (is_topdown && name == "SYSTEM_TSC_FREQ") return Formula::parse("nominal_hz * time");
      return Formula::variable("#" + name);
    });
  }

  /// perf's formulas name events directly, and other metrics too.
  Formula expand(std::string_view name, const std::string& expression, std::size_t depth) {
    if (depth > max_reference_depth) {
      throw Error{fmt::format("metrics refer to each other in a circle, or more than {} deep", max_reference_depth),
                  ""};
    }
    // There '^' is an exclusive or, and only ever stands between truths.
    std::string text;
    for (const char letter : charged(expression)) text += letter == '^' ? std::string{"!="} : std::string{letter};
    return parse_typed_formula(text).bind([&](std::string_view variable) {
      if (const auto other = expressions_.find(variable); other != expressions_.end() && variable != name) {
        return expand(other->first, other->second, depth + 1);
      }
      const bool is_event = !variable.starts_with('#') && !is_constant(variable);
      return is_event ? event(std::string{variable}) : Formula::variable(std::string{variable});
    });
  }

  void read_perf_form(const TableEntry& entry, Metric& metric) {
    metric.formula = expand(metric.name, entry.text("MetricExpr"), 0);
    // "100%" or "1e-6MB/s": a factor, then the unit.
    const std::string scaled_unit = entry.text("ScaleUnit");
    for (auto length = std::min<std::size_t>(scaled_unit.size(), 32); length > 0; --length) {
      const auto factor = parse_double(scaled_unit.substr(0, length));
      if (!factor) continue;
      metric.unit = trim(scaled_unit.substr(length));
      if (metric.unit.starts_with(',')) {
        throw Error{fmt::format("its ScaleUnit, '{}', has a comma in the number", scaled_unit), "",
                    "write it as 0.001 or 1000"};
      }
      if (*factor == 1) return;
      metric.formula = Formula::parse("factor * value").bind([&](std::string_view part) {
        return part == "factor" ? Formula::number(*factor) : metric.formula;
      });
      return;
    }
    metric.unit = scaled_unit;
  }

  std::map<std::string, std::string, std::less<>> expressions_;
  std::set<std::string> events_;
  std::size_t expanded_bytes_ = 0;
  IntelMetrics result_;
};

Error bad_metric(const std::string& file_name, std::size_t number, const TableEntry& entry, const Error& error) {
  return {fmt::format("cannot read the metrics in '{}'", file_name),
          fmt::format("metric {} '{}': {}", number, (*entry.fields)["MetricName"].text(), error.what()),
          error.remedy()};
}

/// Calls `take` with each metric and its kind of core, which is empty if it is for all.
template <class Take>
void for_each_metric(const events::PerfTables& tables, Take take) {
  for (const auto& [path, entries] : tables.files()) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      try {
        if (entries[index].text("MetricName").empty()) continue;
        const auto unit = entries[index].text("Unit");
        take(entries[index], unit == "cpu_core" || unit == "cpu_atom" || unit == "cpu_lowpower" ? unit : "");
      } catch (const Error& error) {
        throw bad_metric(path, index + 1, entries[index], error);
      }
    }
  }
}

}  // namespace

GroupDefinition IntelMetrics::select(std::string_view name) const {
  GroupDefinition chosen{
      .name = std::string{name}, .summary = all.summary, .core_pmu = all.core_pmu, .events = all.events};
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
  const auto& list = events::entries_of(root, "Metrics");
  const auto failure = fmt::format("cannot read the metrics in '{}'", file_name);
  if (!list.is_array() || list.items().empty()) throw Error{failure, "it has no list of Metrics"};
  if (list.items().size() > max_file_metrics) {
    throw Error{failure, fmt::format("it has more than the limit of {} metrics", with_commas(max_file_metrics))};
  }
  IntelMetricsReader reader;
  for (const auto step : {&IntelMetricsReader::declare, &IntelMetricsReader::read}) {
    for (const auto& fields : list.items()) {
      try {
        (reader.*step)({&fields});
      } catch (const Error& error) {
        throw bad_metric(file_name, static_cast<std::size_t>(&fields - list.items().data()) + 1, {&fields}, error);
      }
    }
  }
  auto metrics = std::move(reader).finish();
  const auto file = base_name(file_name);
  metrics.all.name = file.substr(0, file.rfind('.'));
  metrics.all.summary = "Intel's metrics";
  return metrics;
}

std::vector<IntelMetrics> read_perf_metrics(const events::PerfTables& tables) {
  std::map<std::string, IntelMetricsReader, std::greater<>> readers;  // So cpu_core comes before cpu_atom.
  for_each_metric(tables, [&](const TableEntry& entry, const std::string& core) { readers[core].declare(entry); });
  for_each_metric(tables, [&](const TableEntry& entry, const std::string& core) {
    for (auto& [name, reader] : readers) {
      if (core.empty()) reader.declare(entry);
    }
  });
  for_each_metric(tables, [&](const TableEntry& entry, const std::string& core) { readers[core].read(entry); });
  std::vector<IntelMetrics> all;
  for (auto& [core, reader] : readers) {
    GroupDefinition& definition = all.emplace_back(std::move(reader).finish()).all;
    definition.name = events::MappedFileRow::perf_type;
    definition.summary = "perf's metrics";
    definition.core_pmu = core;
  }
  return all;
}

}  // namespace hodo::metrics
