// LIKWID's calls that count whole CPUs, over hodo::Counters.
#include <hodo-compat/likwid.h>

#include <algorithm>
#include <hodo/counters.hpp>
#include <map>
#include <mutex>

#include "compat/likwid/groups.hpp"

namespace hodo::likwid {
namespace {

enum class Span : std::uint8_t { last, total };

struct Monitor {
  std::mutex mutex;
  std::optional<Counters> counters;
  std::map<std::tuple<int, int, Span>, Measurement> answers;  ///< Programs ask for one value at a time.
  int verbosity = DEBUGLEV_ONLY_ERROR;
};

Monitor& monitor() {
  static auto& state = *new Monitor;  // Exit handlers may still use it.
  return state;
}

template <class Value>
Value with_counters(Value failure, const auto& action) {
  return or_else(failure, [&] {
    const std::lock_guard lock{monitor().mutex};
    if (!monitor().counters) throw Error{"no CPUs are being counted", "", "call perfmon_init first"};
    return action(*monitor().counters);
  });
}

int change(const auto& action) {
  return with_counters(-EINVAL, [&](Counters& counters) {
    monitor().answers.clear();
    action(counters);
    return 0;
  });
}

double answer(int group, int thread, Span span, const auto& pick) {
  return with_counters(no_value, [&](const Counters& counters) {
    const int cpu = entry(thread_cpus(), thread, "thread");
    const std::tuple key{group, cpu, span};
    auto& answers = monitor().answers;
    if (!answers.contains(key))
      answers[key] = span == Span::last ? counters.last(group, cpu) : counters.total(group, cpu);
    return pick(answers[key]);
  });
}

double count_of(int group, int event, int thread, Span span) {
  return answer(group, thread, span, [&](const Measurement& measured) {
    const EventCount& count = entry(measured.counts, event, "event");
    return count.has_value() ? static_cast<double>(count.value) * count.scale : no_value;
  });
}

double metric_of(int group, int metric, int thread, Span span) {
  return answer(group, thread, span, [&](const Measurement& measured) {
    return entry(measured.metrics, metric, "metric").value.value_or(no_value);
  });
}

double seconds_of(const Measurement& measured) { return static_cast<double>(measured.time_ns) / 1e9; }

}  // namespace
}  // namespace hodo::likwid

using namespace hodo::likwid;
using hodo::Counters;

void HPMmode(int /*mode*/) {}
int HPMinit() { return 0; }
int HPMaddThread(int /*cpu*/) { return 0; }
void HPMfinalize() {}

int perfmon_init(int count, const int* cpus) {
  return or_else(-EINVAL, [&] {
    if (count <= 0 || cpus == nullptr) throw hodo::Error{"cannot count", "no CPU is given"};
    const std::lock_guard lock{monitor().mutex};
    if (monitor().counters) return 0;
    monitor().counters.emplace(Counters::Scope::cpus, std::vector<int>{cpus, cpus + count});
    thread_cpus().assign(cpus, cpus + count);
    groups().clear();
    return 0;
  });
}

void perfmon_finalize() {
  const std::lock_guard lock{monitor().mutex};
  monitor().counters.reset();
  monitor().answers.clear();
  groups().clear();
  thread_cpus().clear();
}

void perfmon_setVerbosity(int level) { monitor().verbosity = level; }

int perfmon_addEventSet(const char* events) {
  return with_counters(-EINVAL, [&](Counters& counters) {
    Group group = find_group(events != nullptr ? events : "");
    const int number = group.is_custom() ? counters.add_events(group.source) : counters.add_group(group.source);
    groups().push_back(std::move(group));
    return number;
  });
}

int perfmon_setupCounters(int group) {
  return change([&](Counters& counters) { counters.setup(group); });
}

int perfmon_startCounters() {
  return change([](Counters& counters) { counters.start(); });
}

int perfmon_stopCounters() {
  return change([](Counters& counters) {
    counters.stop();
    if (monitor().verbosity == DEBUGLEV_ONLY_ERROR) return;
    for (const auto& warning : counters.last(*counters.active_set()).warnings)
      explain(hodo::Error{warning.message, "", warning.remedy});
  });
}

int perfmon_switchActiveGroup(int group) {
  return change([&](Counters& counters) { counters.switch_to(group); });
}

int perfmon_readCounters() {
  return change([](Counters& counters) { counters.read(); });
}

int perfmon_readCountersCpu(int /*cpu*/) { return perfmon_readCounters(); }

int perfmon_readGroupCounters(int group) {
  return group == perfmon_getIdOfActiveGroup() ? perfmon_readCounters() : -EINVAL;
}

int perfmon_readGroupThreadCounters(int group, int /*thread*/) { return perfmon_readGroupCounters(group); }

int perfmon_getIdOfActiveGroup() {
  const std::lock_guard lock{monitor().mutex};
  return monitor().counters ? monitor().counters->active_set().value_or(-1) : active_marker_group();
}

double perfmon_getResult(int group, int event, int thread) { return count_of(group, event, thread, Span::total); }

double perfmon_getLastResult(int group, int event, int thread) { return count_of(group, event, thread, Span::last); }

double perfmon_getMetric(int group, int metric, int thread) { return metric_of(group, metric, thread, Span::total); }

double perfmon_getLastMetric(int group, int metric, int thread) { return metric_of(group, metric, thread, Span::last); }

double perfmon_getTimeOfGroup(int group) { return answer(group, 0, Span::total, seconds_of); }

double perfmon_getLastTimeOfGroup(int group) { return answer(group, 0, Span::last, seconds_of); }
