#include "output/counts/stat_lines.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text/display.hpp"

namespace hodo::output {
namespace {

void add_line_note(StatLine& line, std::string_view note) {
  if (!note.empty()) line.note += fmt::format("{}{}", line.note.empty() ? "" : "; ", note);
}

void mark_estimate(StatLine& line, double coverage) {
  if (coverage >= 1) return;
  line.value.insert(0, "~");
  line.coverage = fmt::format("{:.1f}%", std::floor(1000 * coverage) / 10);
  add_line_note(line, fmt::format("estimated from {} of the time", line.coverage));
}

void note_confidence(StatLine& line) {
  const auto* runs = find_spread(*line.spreads, results::Over::runs);
  if (runs == nullptr || !runs->margin_95()) return;
  const double share = runs->mean() == 0 ? 0 : *runs->margin_95() / std::abs(runs->mean());
  add_line_note(line, fmt::format("± {} ({:.2f}%)", line.format(*runs->margin_95()), 100 * share));
}

StatLine line_of_count(const results::Count& count) {
  const bool is_time = count.unit == "ns";
  StatLine line{.group = count.group,
                .name = count.event,
                .unit = is_time ? "ms" : count.unit,
                .spreads = &count.spreads,
                .divisor = is_time ? 1e6 : 1,
                .whole = !is_time && count.scale == 1};
  if (!count.has_value()) {
    line.value = count.status == results::Status::unsupported ? "unsupported" : "not scheduled";
    if (count.socket_wide) add_line_note(line, count.reason);
    return line;
  }
  line.value = line.whole ? with_commas(count.amount.estimate) : line.format(*count.value());
  note_confidence(line);
  mark_estimate(line, count.amount.coverage());
  if (count.user_only) add_line_note(line, "user mode only");
  if (count.socket_wide) add_line_note(line, "socket-wide");
  for (const auto& part : count.parts) {
    add_line_note(line, fmt::format("{} {}", part.pmu, with_commas(part.amount.estimate)));
  }
  return line;
}

StatLine line_of_metric(const results::MetricValue& metric) {
  StatLine line{
      .group = metric.group, .name = metric.name, .unit = metric.unit, .spreads = &metric.spreads, .is_metric = true};
  line.value = metric.value ? line.format(*metric.value) : "unavailable";
  note_confidence(line);
  if (metric.value) mark_estimate(line, metric.coverage);
  if (metric.out_of_range) add_line_note(line, "outside its valid range");
  add_line_note(line, metric.reason);
  return line;
}

}  // namespace

std::string StatLine::format(double number) const {
  const double shown = number / divisor;
  const double size = std::abs(shown);
  if (size >= 1e18 || (size > 0 && size < 1e-6)) return fmt::format("{:.3e}", shown);
  if (size > 0 && size < 0.001) return fmt::format("{:.6f}", shown);
  const int decimals = whole ? (shown == std::floor(shown) || size >= 1000 ? 0 : 1) : size >= 1e5 ? 0 : 3;
  const double step = std::pow(10, decimals);
  const double rounded = std::round(size * step) / step;
  const std::string fraction = fmt::format("{:.{}f}", rounded - std::floor(rounded), decimals);
  return (shown < 0 ? "-" : "") + with_commas(static_cast<std::uint64_t>(rounded)) + fraction.substr(1);
}

std::vector<StatLine> stat_lines(const results::Values& values) {
  std::vector<StatLine> lines;
  lines.reserve(values.counts.size() + values.metrics.size());
  for (const auto& count : values.counts) lines.push_back(line_of_count(count));
  for (const auto& metric : values.metrics) lines.push_back(line_of_metric(metric));
  return lines;
}

}  // namespace hodo::output
