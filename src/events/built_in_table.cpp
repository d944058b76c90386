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
      rows.push_back({family, name, definition, line});
    }
  }
  return rows;
}

TableEvent to_table_event(const BuiltInRow& row, const CoreModel& core) {
  TableEvent event{.name = std::string{row.name}, .description = std::string{row.description}, .source = "built-in"};
  event.corrects_vendor = row.definition.starts_with('!');
  const auto parts = split(row.definition, "/!");
  if (row.definition == "-") {
    event.unsupported = fmt::format("no single counter of this CPU is known to give it ({})", row.description);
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
