#include "compat/likwid/groups.hpp"

#include <fmt/core.h>
#include <hodo-compat/likwid.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>

#include "base/core/error.hpp"
#include "metrics/group_library.hpp"

namespace hodo::likwid {
namespace {

Group::Event event_named(const std::string& typed) {
  const std::size_t colon = typed.find(':');
  const std::string rest = colon != std::string::npos ? typed.substr(colon + 1) : "";
  return {typed, typed.substr(0, colon), rest.substr(0, rest.find(':'))};
}

Group custom_group(const std::string& list, const events::Resolver& resolver) {
  Group group{list, "Custom", "Custom", "Custom"};
  for (const auto& item : resolver.resolve_list(list)) {
    for (const auto& event : item.events) group.events.push_back(event_named(event.name));
  }
  return group;
}

char* text_of(int group, const auto& pick) {
  return or_else<char*>(nullptr, [&] { return pick(entry(groups(), group, "group")).data(); });
}

}  // namespace

Group find_group(const std::string& text) {
  const auto machine = events::Machine::host();
  const events::Resolver resolver{machine};
  if (text.find_first_of(":,") != std::string::npos) return custom_group(text, resolver);
  const metrics::Group found = metrics::load_group(text, resolver);
  Group group{text, found.name, found.summary, found.explanation};
  for (const auto& event : found.events) group.events.push_back(event_named(event.name));
  for (const auto& metric : found.metrics)
    group.metrics.push_back(metric.unit.empty() ? metric.name : fmt::format("{} [{}]", metric.name, metric.unit));
  return group;
}

std::deque<Group>& groups() {
  static auto& known = *new std::deque<Group>;  // Exit handlers may still use it.
  return known;
}

std::vector<int>& thread_cpus() {
  static auto& cpus = *new std::vector<int>;
  return cpus;
}

void explain(const std::exception& error) noexcept {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const bool has_remedy = ours != nullptr && !ours->remedy().empty();
  std::fprintf(stderr, "hodo: %s%s%s\n", error.what(), has_remedy ? "; " : "",
               has_remedy ? ours->remedy().c_str() : "");
}

void refuse_number(int number, const char* noun) { throw Error{fmt::format("there is no {} {}", noun, number), ""}; }

}  // namespace hodo::likwid

using namespace hodo::likwid;

int perfmon_getNumberOfThreads() { return static_cast<int>(thread_cpus().size()); }

int perfmon_getNumberOfGroups() { return static_cast<int>(groups().size()); }

int perfmon_getNumberOfEvents(int group) {
  return or_else(-EINVAL, [&] { return entry(groups(), group, "group").events.size(); });
}

int perfmon_getNumberOfMetrics(int group) {
  return or_else(-EINVAL, [&] { return entry(groups(), group, "group").metrics.size(); });
}

char* perfmon_getGroupName(int group) { return text_of(group, std::mem_fn(&Group::name)); }

char* perfmon_getGroupInfoShort(int group) { return text_of(group, std::mem_fn(&Group::summary)); }

char* perfmon_getGroupInfoLong(int group) { return text_of(group, std::mem_fn(&Group::explanation)); }

char* perfmon_getEventName(int group, int event) {
  return text_of(group, [&](Group& one) -> auto& { return entry(one.events, event, "event").name; });
}

char* perfmon_getCounterName(int group, int event) {
  return text_of(group, [&](Group& one) -> auto& { return entry(one.events, event, "event").counter; });
}

char* perfmon_getMetricName(int group, int metric) {
  return text_of(group, [&](Group& one) -> auto& { return entry(one.metrics, metric, "metric"); });
}

int perfmon_getGroups(char*** names, char*** summaries, char*** explanations) {
  return or_else(-EINVAL, [&] {
    const auto machine = hodo::events::Machine::host();
    std::map<std::string, hodo::metrics::GroupDefinition> found;
    for (const auto& source : hodo::metrics::group_sources(hodo::events::Resolver{machine}))
      found.try_emplace(source.name, source.read());
    for (char*** list : {names, summaries, explanations}) *list = new char*[found.size()];
    for (std::size_t index = 0; const auto& [name, definition] : found) {
      (*names)[index] = ::strdup(name.c_str());
      (*summaries)[index] = ::strdup(definition.summary.c_str());
      (*explanations)[index++] = ::strdup(definition.explanation.c_str());
    }
    return found.size();
  });
}

void perfmon_returnGroups(int count, char** names, char** summaries, char** explanations) {
  for (char** list : {names, summaries, explanations}) {
    for (int index = 0; index < count; ++index) std::free(list[index]);
    delete[] list;
  }
}
