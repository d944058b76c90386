#include "events/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "events/encoder.hpp"
#include "events/tables.hpp"
#include "events/tracepoints.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

std::string filter_key(std::string_view text) {
  auto key = spelling_key(text);
  std::replace(key.begin(), key.end(), '-', '_');
  return key;
}

void copy_encoding(const EncodedEvent& event, std::size_t index, ListedEvent& listed) {
  if (index < event.encodings.size()) listed.encoding = event.encodings[index];
  listed.unit = event.unit;
  listed.scale = event.scale;
  listed.scope = event.scope;
  listed.default_period = event.default_period;
}

std::string reason_if_no_counters(EventKind kind, const Machine& machine) {
  return kind == EventKind::hardware && !machine.is_only_named() && machine.core_pmus().empty()
             ? missing_pmu_reason(machine, "cpu")
             : "";
}

/// A machine with the same CPU and all its usual PMUs. Files in Intel's format imply Intel's registers.
Machine usual_machine(const Machine& machine) {
  const auto& cpu = machine.cpu_id();
  const bool is_known_vendor = cpu.is_intel() || cpu.is_amd() || cpu.is_arm();
  return Machine{{.sysfs_root = "",
                  .cpu = is_known_vendor ? cpu : CpuId{"GenuineIntel"},
                  .event_path = machine.description().event_path}};
}

class Catalog {
 public:
  Catalog(const Resolver& resolver, const NameFilter& filter, bool search_descriptions)
      : resolver_{resolver}, machine_{resolver.machine()}, filter_{filter}, search_descriptions_{search_descriptions} {}

  void add(Section section) {
    if (section == Section::pmu) return add_aliases();
    if (section == Section::vendor) return add_tables();
    if (section == Section::tracepoint) return add_tracepoints();
    for (const auto& generic : generic_events()) {
      const auto its_section = generic.kind != EventKind::hardware  ? Section::software
                               : generic.type == PERF_TYPE_HW_CACHE ? Section::cache
                                                                    : Section::hardware;
      if (its_section != section || !wants(generic.name, generic.description)) continue;
      set_generic(generic, events_.emplace_back(ListedEvent{generic.name, "", generic.description, section}));
    }
  }

  std::vector<ListedEvent> finish() && { return std::move(events_); }

 private:
  [[nodiscard]] bool wants(std::string_view name, std::string_view description = {}) const {
    return filter_.matches(name) || (search_descriptions_ && filter_.matches(description));
  }

  void set_generic(const GenericEvent& generic, ListedEvent& listed) const {
    const bool is_tool = generic.kind != EventKind::hardware && generic.kind != EventKind::software;
    listed.pmu = is_tool ? "tool" : generic.kind == EventKind::hardware ? "cpu" : "software";
    listed.unit = generic.unit;
    listed.unavailable = reason_if_no_counters(generic.kind, machine_);
    if (is_tool) return;
    listed.encoding.emplace();
    listed.encoding->attr.type = generic.type;
    listed.encoding->attr.config = generic.config;
  }

  void add_aliases() {
    std::set<std::string> seen;
    for (const auto& pmu_name : machine_.pmu_names()) {
      const Pmu* pmu = machine_.pmu(pmu_name);
      if (pmu == nullptr) continue;
      // All the units of one kind go by one name.
      const auto stem = pmu_name.substr(0, pmu_name.find_last_not_of("0123456789") + 1);
      const auto kind = pmu->is_shared && stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : pmu_name;
      for (const auto& alias_name : pmu->alias_names()) {
        auto name = fmt::format("{}/{}/", kind, alias_name);
        const auto alias = wants(name) && seen.insert(name).second ? pmu->alias(alias_name) : std::nullopt;
        if (!alias) continue;
        auto& listed = events_.emplace_back(ListedEvent{std::move(name), kind, alias->terms, Section::pmu});
        try {
          Encoder encoder{machine_, listed.name};
          encoder.add_alias(*pmu, *alias);
          const auto event = std::move(encoder).finish();
          copy_encoding(event, 0, listed);
          listed.unavailable = event.unsupported;
        } catch (const UsageError& error) {
          listed.unavailable = error.what();
        }
      }
    }
  }

  static EncodedEvent encode_entry(const TableEvent& entry, const Machine& machine) {
    Encoder encoder{machine, entry.name};
    const auto pmus = pmus_of_table(machine, entry.pmu);
    if (pmus.empty()) encoder.refuse(missing_pmu_reason(machine, entry.pmu));
    if (!pmus.empty()) encoder.add_table_event(*pmus.front(), entry);
    return std::move(encoder).finish();
  }

  void add_tables() {
    const auto usual = usual_machine(machine_);
    for (const auto& entry : resolver_.tables().all([this](auto& name, auto& text) { return wants(name, text); })) {
      auto& listed =
          events_.emplace_back(ListedEvent{entry.name, entry.pmu, entry.description, Section::vendor, entry.source});
      listed.needs_precise = entry.needs_precise;
      listed.deprecated = entry.deprecated;
      if (!entry.unsupported.empty()) {
        listed.unavailable = entry.unsupported;
      } else if (entry.pmu.empty()) {
        set_generic(find_generic_event(entry.terms).value(), listed);
      } else {
        const auto here = encode_entry(entry, machine_);
        const auto shown = here.is_supported() ? here : encode_entry(entry, usual);
        copy_encoding(shown, 0, listed);
        listed.unavailable = machine_.is_only_named() ? shown.unsupported : here.unsupported;
      }
    }
  }

  void add_tracepoints() {
    for (const auto& tracepoint : find_tracepoints(machine_, "*", "*")) {
      if (!wants(tracepoint.name())) continue;
      auto& listed = events_.emplace_back(ListedEvent{tracepoint.name(), "tracepoint", "", Section::tracepoint});
      if (const auto id = tracepoint.id(machine_)) {
        listed.encoding.emplace();
        listed.encoding->attr.type = PERF_TYPE_TRACEPOINT;
        listed.encoding->attr.config = *id;
      } else {
        listed.unavailable = "this user may not read its id in tracefs";
      }
    }
  }

  const Resolver& resolver_;
  const Machine& machine_;
  const NameFilter& filter_;
  bool search_descriptions_;
  std::vector<ListedEvent> events_;
};

}  // namespace

NameFilter::NameFilter(const std::vector<std::string>& patterns) {
  for (const auto& pattern : patterns)
    keys_.push_back(has_wildcard(pattern) ? spelling_key(pattern) : filter_key(pattern));
}

bool NameFilter::matches(std::string_view name) const {
  if (keys_.empty()) return true;
  const auto key = filter_key(name);
  return std::any_of(keys_.begin(), keys_.end(), [&](const std::string& wanted) {
    return has_wildcard(wanted) ? matches_wildcard(wanted, spelling_key(name)) : key.find(wanted) != std::string::npos;
  });
}

std::vector<ListedEvent> list_events(const Resolver& resolver, const std::vector<Section>& sections,
                                     const NameFilter& filter, bool search_descriptions) {
  Catalog catalog{resolver, filter, search_descriptions};
  for (const auto section : sections) catalog.add(section);
  return std::move(catalog).finish();
}

std::vector<ListedEvent> describe_event(const EncodedEvent& event, const Machine& machine) {
  std::vector<ListedEvent> entries;
  for (std::size_t index = 0; index < std::max<std::size_t>(1, event.encodings.size()); ++index) {
    auto& listed = entries.emplace_back(ListedEvent{.name = event.name, .source = "typed"});
    copy_encoding(event, index, listed);
    if (listed.encoding) listed.pmu = listed.encoding->pmu;
    listed.unavailable = event.is_supported() ? reason_if_no_counters(event.kind, machine) : event.unsupported;
  }
  return entries;
}

std::vector<ListedEvent> describe_events(const Resolver& resolver, std::string_view list) {
  std::vector<ListedEvent> entries;
  for (const auto& group : resolver.resolve_list(list)) {
    for (const auto& event : group.events) {
      for (auto& entry : describe_event(event, resolver.machine())) entries.push_back(std::move(entry));
    }
  }
  return entries;
}

}  // namespace hodo::events
