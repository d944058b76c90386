#include "profile/aggregate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "profile/merge.hpp"
#include "replay/scan/session.hpp"

namespace hodo::profile {
namespace {

Event sum_event(const replay::Session& session, const replay::Event& source, const std::deque<Collector>& collectors,
                bool counts_branches) {
  const auto& attr = source.attr;
  Event event{source.name, source.is_clock() && !counts_branches};
  event.has_stacks = !counts_branches && source.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
  if (attr.type == PERF_TYPE_HARDWARE) event.hardware_id = static_cast<std::uint32_t>(attr.config);
  double periods = 0;
  double squared_periods = 0;
  for (const auto& collector : collectors) {
    const auto& totals = collector.totals()[raw(source.id)];
    event.has_stacks |= totals.has_stacks;
    event.selected += totals.selected;
    event.unfiltered += totals.unfiltered;
    periods += totals.periods;
    squared_periods += totals.squared_periods;
  }
  const bool saw_every_event = &source == session.wait_event() ||
                               (!counts_branches && !attr.freq && event.unfiltered.period == event.unfiltered.samples);
  // Kish's effective sample size, rounded so that the order of the sums leaves no trace.
  event.effective_samples = saw_every_event ? INFINITY : std::round(periods * periods / std::max(1.0, squared_periods));
  return event;
}

void warn_if_nothing_selected(Profile& profile, const Request& request) {
  Weight selected;
  Weight unfiltered;
  for (const auto& event : profile.events) {
    selected += event.selected;
    unfiltered += event.unfiltered;
  }
  const bool shows_callers = request.keep_unselected_stacks && std::ranges::any_of(profile.frames, &Frame::selected);
  if (selected.samples > 0 || shows_callers || profile.ledger.has("no-samples")) return;
  if (unfiltered.samples > 0) {
    profile.ledger.add({"no-match",
                        "the filters match none of the {total:sample}",
                        "see what the recording holds with 'hodo report --sort comm,tid,dso,symbol'",
                        {.count = 0, .total = unfiltered.samples}});
  } else if (request.counts_branches()) {
    profile.ledger.add({"no-branches", "no sample has a branch stack",
                        "record with 'perf record -b', or for a trace add --itrace=il"});
  } else {
    profile.ledger.add(
        {"no-match", "the event '{subject}' has no samples", "leave out --event", {.subject = request.event}});
  }
}

void warn_of_unrecorded_keys(const replay::Session& session, const Request& request, Ledger& ledger) {
  const auto sorts_by = [&](std::string_view name) {
    return std::find(request.keys.begin(), request.keys.end(), sort_key(name)) != request.keys.end();
  };
  if (sorts_by("region") && session.recording().header().region_names().size() == 1) {
    ledger.add({"no-regions", "no sample has a region: the program marks none, or the recorder did not start it",
                "mark regions with HODO_REGION, and record with 'hodo record -- COMMAND'"});
  }
  if ((sorts_by("cmdline") || sorts_by("step")) && !session.history().processes().has_command_lines()) {
    ledger.add({"no-command-lines", "the recording has no command lines, so processes are shown by name",
                "record with 'hodo record --command-lines'"});
  }
}

}  // namespace

std::vector<bool> events_named(const replay::Session& session, const std::string& typed) {
  const auto& events = session.events();
  const bool exact = std::any_of(events.begin(), events.end(), [&](const auto* event) { return event->name == typed; });
  std::vector<bool> wanted;
  std::vector<std::string_view> names;
  for (const auto* event : events) {
    const auto& name = event->name;
    wanted.push_back(typed.empty() ||
                     (exact ? name == typed : name.starts_with(typed + ":") || name.starts_with(typed + "/")));
    names.emplace_back(name);
  }
  if (!typed.empty() && std::find(wanted.begin(), wanted.end(), true) == wanted.end()) {
    throw Error{fmt::format("'{}' has no event '{}'", session.recording().name(), typed), "",
                fmt::format("choose one of: {}", fmt::join(names, ", "))};
  }
  return wanted;
}

bool Request::counts_branches() const {
  return std::any_of(keys.begin(), keys.end(), [](const SortKey* key) { return key->of_branch; });
}

void Request::prepare(replay::Detail& wanted) const {
  wanted.lines |= detail >= Detail::lines;
  wanted.offsets = detail == Detail::addresses;
  wanted.branches |= counts_branches();
  const auto needs_each_sample = [](const SortKey* key) { return !key->of_frame && key != sort_key("comm"); };
  wanted.summed = !timeline && !wanted.offsets && std::none_of(keys.begin(), keys.end(), needs_each_sample) &&
                  filter.pids.empty() && filter.tids.empty() && filter.cpus.empty() && filter.regions.empty() &&
                  filter.time.empty();
}

Profile aggregate(replay::Session& session, const Request& request) {
  Profile profile{.source = session.recording().name(),
                  .command_line = fmt::format("{}", fmt::join(session.recording().header().command_line, " "))};
  std::copy_if(request.keys.begin(), request.keys.end(), std::back_inserter(profile.group_keys),
               [](const SortKey* key) { return !key->of_frame; });

  auto wanted = events_named(session, request.event);
  const auto roles = event_roles(session);
  for (std::size_t index = 0; index < roles.size(); ++index) {
    if (const auto counter = roles[index].companion_of; counter && wanted[*counter]) wanted[index] = true;
  }
  std::deque<Collector> collectors;
  std::vector<replay::SampleSink*> sinks(session.workers());
  for (auto& sink : sinks) sink = &collectors.emplace_back(session, request, profile.group_keys, wanted);
  session.for_each_sample(sinks);
  merge_collectors(session, request, collectors, profile);

  std::vector<std::size_t> places;
  for (const auto* event : session.events()) {
    places.push_back(profile.events.size());
    if (!wanted[raw(event->id)]) continue;
    auto& role = profile.events.emplace_back(sum_event(session, *event, collectors, request.counts_branches())).role;
    role = roles[raw(event->id)];
    if (const auto counter = std::exchange(role.companion_of, {}); counter && wanted[*counter]) {
      role.companion_of = places[*counter];
    }
  }
  for (auto& group : profile.groups) group.event = places[group.event];
  if (const auto& index = session.recording().index(); session.options().detail.summed) {
    profile.duration_ns = index.last_sample_time - std::min(index.first_sample_time, index.last_sample_time);
  }
  profile.ledger = session.ledger();
  warn_if_nothing_selected(profile, request);
  warn_of_unrecorded_keys(session, request, profile.ledger);
  return profile;
}

void warn_unless_stacks(Profile& profile) {
  const auto shows_stacks = [](const Event& event) { return event.has_stacks && event.unfiltered.samples > 0; };
  if (std::none_of(profile.events.begin(), profile.events.end(), shows_stacks) && !profile.groups.empty()) {
    profile.ledger.add({"no-stacks", "the samples have no call stacks, so functions are shown without their callers",
                        "record with -g, or with --call-graph dwarf for code built without frame pointers"});
  }
}

}  // namespace hodo::profile
