#include "events/built_in_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/lines.hpp"
#include "base/text/text.hpp"

namespace hodo::events {
namespace {

struct TableFile {
  std::string_view name;
  std::string_view text;
};

constexpr TableFile table_files[] = {
#include "embedded/event_tables.inc"
};

struct BuiltInRow {
  std::string_view family;
  std::string_view name;
  std::string_view definition;
  std::string_view description;
};

std::vector<BuiltInRow> built_in_rows(std::string_view key) {
  std::vector<BuiltInRow> rows;
  for (const auto& file : table_files) {
    std::string_view family;
    for (auto line : split(file.text, "\n")) {
      if (line.starts_with('[')) family = line.substr(1, line.size() - 2);
      if (line.starts_with('[') || line.starts_with('#')) continue;
      const auto name = take_word(line);
      if (!key.empty() && (name.size() != key.size() || spelling_key(name) != key)) continue;
      const auto definition = take_word(line);
      const auto described = line.empty() ? std::ranges::find(rows, name, &BuiltInRow::name) : rows.end();
      rows.push_back({family, name, definition, described != rows.end() ? described->description : line});
    }
  }
  return rows;
}

/// "1c7+2*4c7-c5"
std::vector<std::pair<int, std::string>> parse_summands(std::string_view sum) {
  std::vector<std::pair<int, std::string>> summands;
  for (const std::string_view term : split(sum, "=+-")) {
    const auto parts = split(term, "*");
    const int factor = parts.size() == 2 ? static_cast<int>(parse_unsigned(parts[0]).value()) : 1;
    const bool is_taken_away = sum[static_cast<std::size_t>(term.data() - sum.data()) - 1] == '-';
    summands.emplace_back(is_taken_away ? -factor : factor, fmt::format("config=0x{}", parts.back()));
  }
  return summands;
}

TableEvent to_table_event(const BuiltInRow& row, const CoreModel& core) {
  TableEvent event{.name = std::string{row.name}, .description = std::string{row.description}, .source = "built-in"};
  event.corrects_vendor = row.definition.starts_with('!');
  const auto parts = split(row.definition, "/!");
  if (row.definition == "-") {
    event.unsupported = fmt::format("no single counter of this CPU is known to give it ({})", row.description);
  } else if (row.definition.starts_with('=')) {
    event.pmu = core.pmu;
    auto summands = parse_summands(row.definition);
    if (summands.size() == 1) {
      event.terms = summands[0].second;
    } else {
      event.unsupported = "it is a sum of several counters, so it can be counted, as a metric, but not sampled";
      event.summands = std::move(summands);
    }
  } else {
    if (parts.size() > 1) event.pmu = parts.front() == "cpu" ? core.pmu : parts.front();
    event.terms = parts.back();
  }
  return event;
}

}  // namespace

std::vector<TableEvent> built_in_events(const std::vector<CoreModel>& cores, std::string_view key) {
  const auto rows = built_in_rows(key);
  std::vector<TableEvent> events;
  std::set<std::string> settled;  // By a faster kind of core, in a way that is not particular to it.
  // A generic event counts on every kind of core, which is better than a closer definition for only some.
  for (const auto& row : rows) {
    const auto has_own = [&](const CoreModel& core) {
      return std::ranges::any_of(rows,
                                 [&](const BuiltInRow& own) { return own.name == row.name && core.is_in(own.family); });
    };
    if (cores.size() == 1 || row.family != "any" || !row.name.starts_with("PAPI_") || row.definition == "-" ||
        std::ranges::all_of(cores, has_own))
      continue;
    settled.insert(spelling_key(row.name));
    events.push_back(to_table_event(row, cores.front()));
  }
  for (const auto& core : cores) {
    auto families = split(core.families, " ");
    families.emplace_back("any");
    auto seen = settled;
    for (const auto family : families) {
      for (const auto& row : rows) {
        if (row.family != family || !seen.insert(spelling_key(row.name)).second) continue;
        auto event = to_table_event(row, core);
        if (event.pmu != core.pmu) {
          if (&core != &cores.front()) continue;
          settled.insert(spelling_key(row.name));
        }
        events.push_back(std::move(event));
      }
    }
  }
  return events;
}

}  // namespace hodo::events
