#include "metrics/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "events/tables.hpp"
#include "metrics/group_library.hpp"

namespace hodo::metrics {
namespace {

using events::Section;

struct Query {
  std::set<Section> sections;
  bool groups = false;
  bool metrics = false;
  std::vector<std::string> patterns;
};

/// perf's words, and the plurals that people try.
constexpr std::pair<std::string_view, Section> section_words[] = {{"sw", Section::software},
                                                                  {"software", Section::software},
                                                                  {"hw", Section::hardware},
                                                                  {"hardware", Section::hardware},
                                                                  {"hwcache", Section::cache},
                                                                  {"pmu", Section::pmu},
                                                                  {"pmu", Section::vendor},
                                                                  {"vendor", Section::vendor},
                                                                  {"tracepoint", Section::tracepoint},
                                                                  {"tracepoints", Section::tracepoint}};

Query parse_query(const std::vector<std::string>& words) {
  const std::set all_sections{Section::software, Section::hardware, Section::cache,
                              Section::pmu,      Section::vendor,   Section::tracepoint};
  Query query;
  for (const auto& word : words) {
    const auto lower = to_lower(word);
    bool names_section = false;
    for (const auto& [known, section] : section_words) {
      if (lower != known) continue;
      names_section = true;
      query.sections.insert(section);
    }
    if (lower == "events" || lower == "event") {
      query.sections = all_sections;
    } else if (lower == "groups" || lower == "group" || lower == "metricgroup" || lower == "metricgroups") {
      query.groups = true;
    } else if (lower == "metrics" || lower == "metric") {
      query.metrics = true;
    } else if (!names_section) {
      query.patterns.push_back(word);
    }
  }
  if (query.patterns.size() == words.size()) query = {all_sections, true, true, query.patterns};
  return query;
}

ListedMetric list_metric(const Metric& metric, std::string group) {
  return {metric.name, metric.unit, std::move(group), metric.description, metric.formula.text()};
}

ListedGroup list_group(const Group& group, std::string source, const events::Machine& machine) {
  ListedGroup listed{group.name, std::move(source), group.summary, group.explanation};
  for (const auto& event : group.events) {
    for (auto& entry : events::describe_event(event, machine)) {
      if (listed.unavailable.empty()) listed.unavailable = entry.unavailable;
      listed.events.push_back(std::move(entry));
    }
  }
  for (const auto& metric : group.metrics) listed.metrics.push_back(list_metric(metric, group.name));
  return listed;
}

Listing empty_listing(const events::Resolver& resolver) {
  std::vector<std::string_view> titles;
  for (const auto& core : resolver.tables().cores()) titles.push_back(core.title);
  return {.cpu_id = resolver.machine().cpu_id().text(), .cpu_title = fmt::format("{}", fmt::join(titles, " and "))};
}

class Search {
 public:
  Search(const events::Resolver& resolver, const std::vector<std::string>& words)
      : resolver_{resolver}, query_{parse_query(words)}, filter_{query_.patterns}, listing_{empty_listing(resolver)} {}

  Listing run() && {
    collect();
    std::string advice;
    if (found_nothing() && !query_.sections.empty()) advice = try_as_events();
    if (found_nothing()) {
      search_descriptions_ = true;
      collect();
    }
    if (query_.sections.contains(Section::vendor)) {
      if (auto warning = resolver_.tables().missing_model_warning()) listing_.ledger.add(std::move(*warning));
    }
    listing_.ledger.merge(resolver_.ledger());
    if (found_nothing()) listing_.ledger.add({"no-match", Finding::quoted, advice, {.detail = why_nothing()}});
    return std::move(listing_);
  }

 private:
  [[nodiscard]] bool found_nothing() const {
    return listing_.events.empty() && listing_.groups.empty() && listing_.metrics.empty();
  }

  [[nodiscard]] std::string why_nothing() const {
    if (query_.sections == std::set{Section::tracepoint} && resolver_.machine().tracefs_root().empty()) {
      return "tracepoints are named in tracefs, which is not mounted or which only root may read";
    }
    return fmt::format("nothing matches '{}'", fmt::join(query_.patterns, "' or '"));
  }

  [[nodiscard]] bool wants(std::string_view name, std::string_view description) const {
    return filter_.matches(name) || (search_descriptions_ && filter_.matches(description));
  }

  void collect() {
    listing_.events =
        events::list_events(resolver_, {query_.sections.begin(), query_.sections.end()}, filter_, search_descriptions_);
    if (!query_.groups && !query_.metrics) return;
    std::set<std::string> seen;
    const auto sources = group_sources(resolver_);
    for (const auto& source : sources) {
      if (seen.insert(source.name).second) add_group_file(source, sources);
    }
    for (const auto& file : intel_metric_files(resolver_)) add_intel_metrics(file);
  }

  void add_group_file(const GroupSource& source, const std::vector<GroupSource>& sources) {
    const auto origin = source.is_built_in() ? "built-in" : source.path;
    ListedGroup group{.name = source.name, .source = origin};
    try {
      const auto definition = source.read();
      const auto is_wanted = [this](const Metric& metric) { return query_.metrics && wants(metric.name, ""); };
      if (!wants(definition.name, definition.summary) &&
          std::none_of(definition.metrics.begin(), definition.metrics.end(), is_wanted)) {
        return;
      }
      group = list_group(resolve_source(source, sources, resolver_), origin, resolver_.machine());
    } catch (const Error& error) {
      group.unavailable = error.what();
    }
    for (const auto& metric : group.metrics) {
      if (query_.metrics && wants(metric.name, "")) listing_.metrics.push_back(metric);
    }
    if (query_.groups && wants(group.name, group.summary)) listing_.groups.push_back(std::move(group));
  }

  void add_intel_metrics(const IntelMetrics& file) {
    std::map<std::string, std::vector<ListedMetric>> members;
    for (std::size_t index = 0; index < file.all.metrics.size(); ++index) {
      const auto& metric = file.all.metrics[index];
      const auto& groups = file.groups_of[index];
      for (const auto& group : groups) {
        if (query_.groups && filter_.matches(group)) members[group].push_back(list_metric(metric, group));
      }
      if (!query_.metrics || !wants(metric.name, metric.description)) continue;
      listing_.metrics.push_back(list_metric(metric, fmt::format("{}", fmt::join(groups, ";"))));
    }
    const bool is_perfs = file.all.name == events::MappedFileRow::perf_type;
    for (auto& [name, metrics] : members) {
      listing_.groups.push_back(
          {.name = name,
           .source = is_perfs ? file.all.name : "intel-json",
           .summary = counted(metrics.size(), "metric") + (is_perfs ? " of perf's" : " of Intel's"),
           .metrics = std::move(metrics)});
    }
  }

  /// Returns the resolver's advice if they are none.
  std::string try_as_events() {
    try {
      for (const auto& pattern : query_.patterns) {
        auto entries = events::describe_events(resolver_, pattern);
        listing_.events.insert(listing_.events.end(), entries.begin(), entries.end());
      }
      return {};
    } catch (const UsageError& error) {
      return error.remedy();
    }
  }

  const events::Resolver& resolver_;
  Query query_;
  events::NameFilter filter_;
  bool search_descriptions_ = false;
  Listing listing_;
};

}  // namespace

Listing search(const events::Resolver& resolver, const std::vector<std::string>& words) {
  return Search{resolver, words}.run();
}

Listing describe(const events::Resolver& resolver, const std::vector<std::string>& event_lists,
                 const std::vector<std::string>& groups) {
  auto listing = empty_listing(resolver);
  for (const auto& list : event_lists) {
    auto entries = events::describe_events(resolver, list);
    listing.events.insert(listing.events.end(), entries.begin(), entries.end());
  }
  for (const auto& name : groups) {
    const auto group = load_group(name, resolver);
    listing.groups.push_back(list_group(group, name, resolver.machine()));
    listing.ledger.merge(group.ledger);
  }
  listing.ledger.merge(resolver.ledger());
  return listing;
}

}  // namespace hodo::metrics
