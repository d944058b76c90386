#include "replay/scan/gate.hpp"

#include <algorithm>

namespace hodo::replay {

Gate::Gate(const Query& query, Filter filter, std::vector<store::EventTotals> events, std::size_t module_count,
           SampleSink& sink)
    : filter_{std::move(filter)},
      rejected_{query.rejected},
      counts_branches_{query.counts_branches},
      weighs_latency_{query.weighs_latency},
      sink_{sink},
      events_{std::move(events)},
      module_count_{module_count},
      unresolved_(events_.size()) {}

std::vector<Weight>& Gate::unresolved_in(const Event& event) {
  auto& by_module = unresolved_[raw(event.id)];
  if (by_module.empty()) by_module.resize(module_count_);
  return by_module;
}

void Gate::count_unnamed(const Sample& sample) {
  // A wait repeats the place of a sample, and the start of a trace has no place.
  if (sample.event->is_wait || (sample.execution != nullptr && raw(sample.leaf.address) == 0)) return;
  unresolved_in(*sample.event)[raw(sample.leaf.location->module().id)] += {sample.count, sample.period};
}

void Gate::add_branches(const Sample& sample, store::EventTotals& totals) {
  Sample at_target = sample;
  at_target.period = 1;
  at_target.stack = {};
  for (const Branch& branch : sample.branches) {
    at_target.leaf = branch.to;
    at_target.branches = {&branch, 1};
    pass(at_target, totals);
  }
}

/// A wait is cut to the chosen times.
void Gate::add_wait(const Sample& sample, store::EventTotals& totals) {
  if (filter_.accepts_all()) {
    totals.blocked_ns += sample.wait->is_runnable ? 0 : sample.period;
    last_time_ = std::max(last_time_, sample.time + sample.period - 1U);
    return pass(sample, totals);
  }
  Sample part = sample;
  std::uint64_t outside_ns = sample.period;
  const bool is_blocked = !sample.wait->is_runnable && filter_.accepts_at_any_time(sample);
  for_each_part(filter_.times(), sample.time, sample.time + sample.period, [&](Timestamp start, Timestamp end) {
    part.time = start;
    part.period = end - start;
    outside_ns -= part.period;
    totals.blocked_ns += is_blocked ? part.period : 0;
    const std::uint64_t delivered = delivered_;
    pass(part, totals);
    if (delivered_ != delivered) last_time_ = std::max(last_time_, end - 1U);
  });
  const bool is_all_outside = outside_ns == sample.period;
  totals.unfiltered += {is_all_outside ? 1U : 0U, outside_ns};
  if (is_all_outside) reject(sample);
}

void Gate::add_by_latency(const Sample& sample, store::EventTotals& totals) {
  // Where the weight has three parts, the access's latency is the first.
  const std::uint64_t mask = sample.event->has(PERF_SAMPLE_WEIGHT_STRUCT) ? UINT32_MAX : UINT64_MAX;
  Sample weighed = sample;
  weighed.period = std::max<std::uint64_t>(sample.fields != nullptr ? sample.fields->weight & mask : 0, 1);
  totals.squared_latencies += static_cast<double>(weighed.period) * static_cast<double>(weighed.period);
  pass(weighed, totals);
}

bool Gate::has_wanted_caller(const Sample& sample) {
  const auto is_wanted = [&](const store::InlinedCall& call) { return filter_.accepts(*call.function); };
  return std::ranges::any_of(sample.stack, [&](const ResolvedAddress& entry) {
    return filter_.accepts(*entry.location->function) || std::ranges::any_of(entry.location->inlined, is_wanted);
  });
}

void Gate::reject(const Sample& sample) {
  if (rejected_ == Query::Keep::none) return;
  if (rejected_ == Query::Keep::callers) {
    if (!filter_.accepts_context(sample) || !has_wanted_caller(sample)) return;
    note_delivery(sample.time, sample.count);
  }
  Sample rejected = sample;
  rejected.selected = false;
  sink_.add(rejected);
}

void Gate::add_run(store::SampleRun& run) {
  if (counts_branches_ || weighs_latency_ || rejected_ != Query::Keep::none) return SampleSink::add_run(run);
  const Sample& first = run.common();
  store::EventTotals& totals = events_[raw(first.event->id)];
  const auto weight = [&] { return Weight{run.members.size(), run.members.size() * first.period}; };
  totals.read += weight();
  totals.squared_periods += static_cast<double>(weight().period) * static_cast<double>(first.period);
  const std::span unresolved{unresolved_in(*first.event)};
  for (auto member = run.members.begin(); member != run.members.end();) {
    const ModuleId module = member->place->module;
    std::uint64_t unnamed = 0;
    for (; member != run.members.end() && member->place->module == module; ++member)
      unnamed += member->place->lacks_name ? 1 : 0;
    unresolved[raw(module)] += {unnamed, unnamed * first.period};
  }
  if (!totals.wanted) return;
  totals.unfiltered += weight();
  if (!filter_.accepts_all()) {
    if (!filter_.accepts_context(first)) return;
    const auto is_unwanted = [&](const auto& member) { return !filter_.accepts(*member.place->function); };
    run.members = run.members.first(run.members.size() - std::ranges::remove_if(run.members, is_unwanted).size());
    if (run.members.empty()) return;
  }
  totals.selected += weight();
  note_delivery(first.time, run.members.size());
  sink_.add_run(run);
}

void Gate::add_gap(const store::Gap& gap) {
  if (filter_.accepts(gap)) sink_.add_gap(gap);
}

void Gate::add_figures_to(store::Account& account) const {
  for (std::size_t event = 0; event < events_.size(); ++event) account.events[event].add(events_[event]);
  account.tally += {.unresolved = unresolved_};
  for (const auto& [place, samples] : folded_) {
    const auto [event, location] = place;
    account.tally.folded_samples[{raw(event->id), location->function->name, location->folded_with->name}] += samples;
  }
  account.delivered += delivered_;
  account.first_time = std::min(account.first_time, first_time_);
  account.last_time = std::max(account.last_time, last_time_);
}

void CallGate::begin_call(const store::CallingThread& thread, const store::CallStart& start) {
  if (thread.number >= threads_.size()) threads_.resize(thread.number + std::size_t{1});
  threads_[thread.number].starts.push_back(start);
}

void CallGate::end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) {
  auto& [starts, passed] = threads_[thread.number];
  const Timestamp start = starts.back().time;
  if (passed == starts.size() ||
      (filter_.is_long_enough(time - start) && filter_.accepts(thread, start, time, starts.back().region))) {
    for (; passed < starts.size(); ++passed) sink_.begin_call(thread, starts[passed]);
    sink_.end_call(thread, time, how);
    --passed;
  }
  starts.pop_back();
}

void CallGate::add_gap(const store::CallingThread& thread, Timestamp start, Timestamp end, std::string_view cause) {
  if (filter_.accepts(thread, start, end, thread.region)) sink_.add_gap(thread, start, end, cause);
}

}  // namespace hodo::replay
