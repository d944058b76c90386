#include "metrics/group_library.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/core/environment.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "events/syntax.hpp"
#include "events/tables.hpp"
#include "metrics/group_file.hpp"

namespace hodo::metrics {
namespace {

struct EmbeddedGroup {
  std::string_view file;
  std::string_view text;
};

constexpr EmbeddedGroup embedded_groups[] = {
#include "embedded/groups.inc"
};

using NamePair = std::pair<std::string_view, std::string_view>;

/// Other tools' names for our groups.
constexpr NamePair group_synonyms[] = {{"instructions-per-clock", "ipc"},
                                       {"branch-mispredict-rate", "branches"},
                                       {"branch", "branches"},
                                       {"caches", "cache"},
                                       {"mem", "memory"},
                                       {"TopdownL1", "topdown"},
                                       {"TopdownL2", "topdown2"}};

/// LIKWID's folder for each kind of core.
constexpr NamePair likwid_folders[] = {{"Nehalem", "nehalem"},
                                       {"Westmere", "westmere"},
                                       {"Sandy Bridge", "sandybridge"},
                                       {"Sandy Bridge-EP", "sandybridgeEP"},
                                       {"Ivy Bridge", "ivybridge"},
                                       {"Ivy Bridge-EP", "ivybridgeEP"},
                                       {"Haswell", "haswell"},
                                       {"Haswell-EP", "haswellEP"},
                                       {"Broadwell", "broadwell"},
                                       {"Broadwell-EP", "broadwellEP"},
                                       {"Skylake", "skylake"},
                                       {"Skylake-X", "skylakeX"},
                                       {"Cascade Lake", "CLX"},
                                       {"Ice Lake", "ICL"},
                                       {"Ice Lake-SP", "ICX"},
                                       {"Tiger Lake", "TGL"},
                                       {"Rocket Lake", "RKL"},
                                       {"Sapphire Rapids", "SPR"},
                                       {"Emerald Rapids", "EMR"},
                                       {"Granite Rapids", "GNR"},
                                       {"Zen", "zen"},
                                       {"Zen 2", "zen2"},
                                       {"Zen 3", "zen3"},
                                       {"Zen 4", "zen4"},
                                       {"Zen 5", "zen5"},
                                       {"Neoverse N1", "arm8_n1"}};

std::string_view translate(std::span<const NamePair> pairs, std::string_view name) {
  const auto found =
      std::find_if(pairs.begin(), pairs.end(), [&](auto& pair) { return equal_ignoring_case(pair.first, name); });
  return found == pairs.end() ? "" : found->second;
}

/// Narrowest first, and last the empty name. Without the top-down register, FAMILY-guest goes before each.
std::vector<std::string> families_of(const events::CoreModel& core, const events::Machine& machine) {
  const bool is_guest =
      core.is_in("icelake") && !machine.is_hybrid() && !machine.core_pmus().empty() && !machine.has_topdown_register();
  std::vector<std::string> families;
  for (const auto family : split(core.families, " ")) {
    if (is_guest) families.push_back(fmt::format("{}-guest", family));
    families.emplace_back(family);
  }
  families.emplace_back();
  return families;
}

/// Files are called NAME.txt or NAME.FAMILY.txt. Of those with one name, the narrowest family wins for each core type.
void add_sources(const std::vector<GroupSource>& files, const events::Resolver& resolver,
                 std::vector<GroupSource>& sources) {
  const events::Machine& machine = resolver.machine();
  const auto& cores = resolver.tables().cores();
  std::vector<GroupSource> chosen;
  for (const auto& core : cores) {
    if (&core != &cores.front() && (!machine.is_hybrid() || machine.pmu(core.pmu) == nullptr)) continue;
    std::set<std::string_view> names;
    for (const auto& family : families_of(core, machine)) {
      for (const auto& file : files) {
        const auto parts = split(base_name(file.path), ".");
        if (parts.size() != (family.empty() ? 2 : 3) || !equal_ignoring_case(parts.back(), "txt") ||
            (!family.empty() && parts[1] != family))
          continue;
        if (names.insert(parts[0]).second) chosen.push_back({std::string{parts[0]}, file.path, file.text, core.pmu});
      }
    }
  }
  std::ranges::stable_sort(chosen, {}, &GroupSource::name);
  sources.insert(sources.end(), chosen.begin(), chosen.end());
}

std::vector<GroupSource> files_of(const std::string& folder) {
  std::vector<GroupSource> files;
  for (const auto& file : list_folder(folder)) files.push_back({.path = fmt::format("{}/{}", folder, file)});
  return files;
}

Group load_group_file(const std::string& path, const events::Resolver& resolver) {
  const auto text = read_file(path);
  const auto start = text.substr(std::min(text.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), text.size()), 64);
  // A group file's title may stand in square brackets.
  const bool is_list = start.starts_with('[') && trim(std::string_view{start}.substr(1)).starts_with('{');
  const bool is_json = to_lower(path).ends_with(".json") || start.starts_with('{') || is_list;
  if (is_json) return resolve_group(parse_intel_metrics(text, path).all, resolver, false);
  return resolve_group(parse_group_file(text, path), resolver);
}

const GroupSource* find_source(const std::vector<GroupSource>& sources, std::string_view name) {
  // LIKWID's ENERGY and our energy can both be had, by their exact names.
  auto found = std::find_if(sources.begin(), sources.end(), [&](auto& source) { return source.name == name; });
  if (found == sources.end()) {
    found = std::find_if(sources.begin(), sources.end(),
                         [&](auto& source) { return equal_ignoring_case(source.name, name); });
  }
  return found == sources.end() ? nullptr : &*found;
}

bool is_file_not_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

UsageError no_such_group(std::string_view name, std::vector<std::string> known, const events::Resolver& resolver) {
  const auto failure = fmt::format("cannot use the group '{}'", name);
  const auto synonym = translate(group_synonyms, name);
  const auto stem = to_lower(synonym.empty() ? name : synonym) + ".";
  const auto is_variant = [&](const EmbeddedGroup& group) { return group.file.starts_with(stem); };
  if (std::any_of(std::begin(embedded_groups), std::end(embedded_groups), is_variant)) {
    return {failure, fmt::format("the CPU {} is not known to have events for it", resolver.machine().cpu_id().text()),
            "run 'hodo list groups' to see this CPU's groups"};
  }
  if (const auto& faults = resolver.ledger().warnings(); !faults.empty()) {
    return {failure, "no group, metric or file has that name, and " + faults.front().message,
            events::suggestion(name, known, faults.front().remedy)};
  }
  return {failure, "no group, metric or file has that name",
          events::suggestion(
              name, known,
              std::string{"run 'hodo list groups' to see the groups"} +
                  (resolver.tables().intel_files().empty() ? "; vendors' metrics need 'hodo tables' or --event-path"
                                                           : ""))};
}

}  // namespace

GroupDefinition GroupSource::read() const {
  return is_built_in() ? parse_group_file(text, path) : parse_group_file(read_file(path, max_group_file_size), path);
}

std::vector<GroupSource> group_sources(const events::Resolver& resolver) {
  const auto& core = resolver.tables().cores().front();
  const auto likwid_folder = translate(likwid_folders, core.title);
  std::vector<GroupSource> sources;
  for (const auto folder : split(environment_value("HODO_GROUP_PATH"), ":"))
    add_sources(files_of(std::string{folder}), resolver, sources);
  if (const auto home = environment_value("HOME"); !home.empty() && !likwid_folder.empty()) {
    add_sources(files_of(fmt::format("{}/.likwid/groups/{}", home, likwid_folder)), resolver, sources);
  }
  std::vector<GroupSource> built_in;
  for (const auto& group : embedded_groups) built_in.push_back({.path = std::string{group.file}, .text = group.text});
  add_sources(built_in, resolver, sources);
  for (const std::string_view prefix : {"/usr/local", "/usr"}) {
    if (!likwid_folder.empty())
      add_sources(files_of(fmt::format("{}/share/likwid/perfgroups/{}", prefix, likwid_folder)), resolver, sources);
  }
  return sources;
}

Group resolve_source(const GroupSource& source, const std::vector<GroupSource>& sources,
                     const events::Resolver& resolver) {
  std::vector<const GroupSource*> chosen;
  for (const GroupSource& other : sources) {
    if (other.name == source.name && std::ranges::count(chosen, other.core_pmu, &GroupSource::core_pmu) == 0 &&
        other.is_built_in() == source.is_built_in())
      chosen.push_back(&other);
  }
  const bool is_one_file = std::ranges::all_of(chosen, [&](auto* other) { return other->path == source.path; });
  if (is_one_file) return resolve_group(source.read(), resolver);
  std::vector<GroupDefinition> definitions;
  for (const GroupSource* one : chosen) definitions.emplace_back(one->read()).core_pmu = one->core_pmu;
  return resolve_for_each_core_type(definitions, resolver);
}

std::vector<IntelMetrics> intel_metric_files(const events::Resolver& resolver) {
  std::vector<IntelMetrics> files;
  for (const auto& row : resolver.tables().intel_files()) {
    if (!row.has_metrics() || !resolver.tables().can_read(row)) continue;
    if (row.is_perfs())
      return read_perf_metrics({row, [](std::string_view name) { return !name.starts_with("uncore"); }});
    files.push_back(parse_intel_metrics(read_file(row.path), row.path));
    if (row.core_pmu != "cpu") files.back().all.core_pmu = row.core_pmu;
  }
  return files;
}

Group load_group(std::string_view name_or_path, const events::Resolver& resolver) {
  const std::string name{trim(name_or_path)};
  if (name.find('/') != std::string::npos || name.ends_with(".txt") || name.ends_with(".json")) {
    return load_group_file(name, resolver);
  }
  const auto sources = group_sources(resolver);
  if (const auto* source = find_source(sources, name)) return resolve_source(*source, sources, resolver);
  if (is_file_not_folder(name)) return load_group_file(name, resolver);

  std::vector<std::string> known;
  std::vector<GroupDefinition> selected;
  for (const auto& file : intel_metric_files(resolver)) {
    auto chosen = file.select(name);
    const auto is_other_type = [&](const GroupDefinition& earlier) {
      return !earlier.core_pmu.empty() && earlier.core_pmu != chosen.core_pmu &&
             resolver.machine().pmu(chosen.core_pmu) != nullptr;
    };
    if (!chosen.metrics.empty() && std::ranges::all_of(selected, is_other_type)) selected.push_back(std::move(chosen));
    for (const auto& metric : file.all.metrics) known.push_back(metric.name);
    for (const auto& groups : file.groups_of) known.insert(known.end(), groups.begin(), groups.end());
  }
  const GroupSource* ours = find_source(sources, translate(group_synonyms, name));
  if (!selected.empty()) {
    // A guest may lack the vendor's events where ours do without them.
    Group theirs = resolve_for_each_core_type(selected, resolver, false);
    if (ours == nullptr || std::ranges::all_of(theirs.events, &events::EncodedEvent::is_supported)) return theirs;
  }
  if (ours != nullptr) return resolve_source(*ours, sources, resolver);
  for (const auto& source : sources) known.push_back(source.name);
  throw no_such_group(name, std::move(known), resolver);
}

}  // namespace hodo::metrics
