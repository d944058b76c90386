#include "events/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "events/built_in_table.hpp"
#include "events/intel_events.hpp"

namespace hodo::events {

const std::vector<CoreModel>& Tables::cores() const {
  if (cores_.empty()) cores_ = core_models(machine_.cpu_id());
  return cores_;
}

const std::vector<MappedFileRow>& Tables::intel_files() const {
  if (intel_files_) return *intel_files_;
  const auto event_path = machine_.event_path();
  const auto& files = intel_files_.emplace(find_mapped_files(event_path, machine_.cpu_id()));
  for (const MappedFileRow& file : files) {
    if (file.is_perfs() || is_known_event_type(file.type)) continue;
    ledger_.add({"event-type-unknown",
                 "mapfile.csv gives '{subject}' the unknown EventType '{detail}', so that file is not used",
                 "if it has events or metrics, write core, hybridcore, uncore or metrics",
                 {.subject = file.path, .detail = file.type}});
  }
  if (!event_path.empty() && std::none_of(files.begin(), files.end(), std::mem_fn(&MappedFileRow::has_core_events))) {
    ledger_.add({"event-path-unused",
                 "mapfile.csv in '{subject}' has no row of the EventType 'core' for the CPU {detail}, so the built-in "
                 "names and libpfm4's are used",
                 "add one, or take a newer file from https://github.com/intel/perfmon",
                 {.subject = event_path, .detail = machine_.cpu_id().text()}});
  }
  return files;
}

bool Tables::can_read(const MappedFileRow& file) const {
  if (is_readable(file.path)) return true;
  ledger_.add({"event-file-missing",
               "mapfile.csv names '{subject}', which cannot be read",
               "check the name and its letter case, or copy it from https://github.com/intel/perfmon",
               {.subject = file.path}});
  return false;
}

const Tables::IntelTable& Tables::intel(Side side) const {
  auto& loaded = side == Side::core ? intel_core_ : intel_uncore_;
  if (loaded) return *loaded;
  IntelTable table;
  for (const auto& file : intel_files()) {
    // People copy only the core files, so an uncore one may be absent: libpfm4 and the kernel have its usual events.
    const bool is_wanted = side == Side::core ? file.has_core_events() && can_read(file)
                                              : file.has_uncore_events() && is_readable(file.path);
    if (!is_wanted) continue;
    const auto is_of_side = [side](std::string_view name) {
      return !name.ends_with("metrics.json") && name.starts_with("uncore") == (side == Side::uncore);
    };
    for (auto& event : file.is_perfs() ? read_perf_events(PerfTables{file, is_of_side})
                                       : parse_intel_events(read_file(file.path), file.path, file.core_pmu)) {
      table.by_key.emplace(spelling_key(event.name), table.events.size());
      table.events.push_back(std::move(event));
    }
  }
  for (const auto& ours : table.events.empty() ? std::vector<TableEvent>{} : built_in_events(cores())) {
    if (!ours.corrects_vendor) continue;
    for (auto [at, end] = table.by_key.equal_range(spelling_key(ours.name)); at != end; ++at)
      table.events[at->second].terms = ours.terms;
  }
  return loaded.emplace(std::move(table));
}

const std::vector<LibpfmTable>& Tables::libpfm(Side side) const {
  if (side == Side::uncore) {
    if (!libpfm_uncore_) libpfm_uncore_ = LibpfmTable::of_uncore(cores().front());
    return *libpfm_uncore_;
  }
  if (!libpfm_core_) {
    libpfm_core_.emplace();
    for (const auto& core : cores()) {
      if (auto table = LibpfmTable::of_core(core, !machine_.description().cpu))
        libpfm_core_->push_back(std::move(*table));
    }
  }
  return *libpfm_core_;
}

std::vector<TableEvent> Tables::find_in_files(std::string_view name, Side side) const {
  const auto key = spelling_key(name);
  const auto& table = intel(side);
  std::set<std::size_t> matches;
  for (auto [at, end] = table.by_key.equal_range(key); at != end; ++at) matches.insert(at->second);

  // Intel has names that differ only in '.' and '_'. One for each PMU is wanted, and the exact spelling wins.
  std::vector<TableEvent> found;
  for (const bool exact : {true, false}) {
    for (const auto index : matches) {
      const auto& event = table.events[index];
      if (exact && !equal_ignoring_case(event.name, name)) continue;
      if (std::none_of(found.begin(), found.end(), [&](auto& other) { return other.pmu == event.pmu; }))
        found.push_back(event);
    }
  }
  return found;
}

std::vector<TableEvent> Tables::find(std::string_view name) const {
  const auto known = found_.find(name);
  return (known != found_.end() ? known : found_.emplace(name, search(name)).first)->second;
}

std::vector<TableEvent> Tables::search(std::string_view name) const {
  const auto key = spelling_key(name);
  if (key.empty()) return {};
  const Side side = key.starts_with("UNC_") ? Side::uncore : Side::core;
  auto found = find_in_files(name, side);
  if (found.empty()) found = built_in_events(cores(), key);
  if (!found.empty()) return found;
  for (const auto& pmu : libpfm(side)) {
    if (auto event = pmu.find(key)) found.push_back(std::move(*event));
  }
  // perf has names such as LLC_MISSES.MEM_READ for some uncore events.
  const bool may_be_uncore = found.empty() && std::ranges::any_of(intel_files(), &MappedFileRow::is_perfs);
  return may_be_uncore ? find_in_files(name, Side::uncore) : found;
}

std::vector<TableEvent> Tables::compose(std::string_view specification) const {
  std::vector<TableEvent> found;
  for (const auto& pmu : libpfm(spelling_key(specification).starts_with("UNC_") ? Side::uncore : Side::core)) {
    if (auto event = pmu.encode(specification)) found.push_back(std::move(*event));
  }
  return found;
}

std::vector<TableEvent> Tables::all(const EventChooser& wanted) const {
  std::vector<TableEvent> events;
  std::set<std::string> known;
  const auto add_new = [&](std::vector<TableEvent> source) {
    std::erase_if(source, [&](const TableEvent& event) { return known.contains(spelling_key(event.name)); });
    for (auto& event : source) {
      known.insert(spelling_key(event.name));
      if (wanted(event.name, event.description)) events.push_back(std::move(event));
    }
  };
  add_new(intel(Side::core).events);
  add_new(intel(Side::uncore).events);
  add_new(built_in_events(cores()));
  for (const Side side : {Side::core, Side::uncore}) {
    if (!intel(side).events.empty()) continue;
    std::vector<TableEvent> source;
    for (const auto& pmu : libpfm(side)) {
      for (auto& event : pmu.all(wanted)) source.push_back(std::move(event));
    }
    add_new(std::move(source));
  }
  return events;
}

const std::vector<std::string>& Tables::names() const {
  if (names_) return *names_;
  std::vector<std::string> names;
  // Wanting none saves encoding them.
  std::ignore = all([&names](const std::string& name, const std::string& /*description*/) {
    names.push_back(name);
    return false;
  });
  return names_.emplace(std::move(names));
}

bool Tables::has_libpfm_pmu(std::string_view name) const {
  const auto lower = to_lower(name);
  const auto uncore = cores().front().libpfm_uncore;
  if (!uncore.empty() && lower.starts_with(uncore)) return true;
  const auto& tables = libpfm(Side::core);
  return std::any_of(tables.begin(), tables.end(), [&](const LibpfmTable& table) { return table.name() == lower; });
}

std::optional<Finding> Tables::missing_model_warning() const {
  if (!intel(Side::core).events.empty() || !libpfm(Side::core).empty() || cores().front().is_in("neoverse")) {
    return std::nullopt;
  }
  return Finding{"model-tables-missing",
                 "the model tables for the CPU {subject} are missing; generic, raw and kernel-advertised events work",
                 "install them with 'hodo tables', or name a folder of them with --event-path or HODO_EVENT_PATH",
                 {.subject = machine_.cpu_id().text()}};
}

}  // namespace hodo::events
