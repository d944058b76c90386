#include "counting/live_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "counting/shortfalls.hpp"

namespace hodo::counting {
namespace {

EventCount public_count(const results::Count& count) {
  const results::Amount& amount = count.amount;
  return {count.event,
          count.status,
          amount.estimate,
          amount.raw,
          amount.time_enabled_ns,
          amount.time_running_ns,
          count.has_value() ? amount.coverage() : 0,
          count.scale,
          count.unit,
          count.reason};
}

MetricResult public_metric(const results::MetricValue& metric) {
  return {metric.name,         metric.value, metric.value ? metric.coverage : 0,
          metric.out_of_range, metric.unit,  metric.reason};
}

}  // namespace

LiveSet::LiveSet(EventSet set, std::vector<CountTarget> targets, OpenOptions options)
    : set_{std::move(set)}, plan_{make_plan(set_, kernel_driver())}, targets_{std::move(targets)}, options_{options} {
  std::vector<int> cpus;
  for (const CountTarget& target : targets_) {
    if (target.cpu >= 0) cpus.push_back(target.cpu);
  }
  const auto shared = socket_targets(plan_, cpus, kernel_driver());
  targets_.insert(targets_.end(), shared.begin(), shared.end());
  outcomes_.resize(plan_.slots.size());
  base_ = last_ = total_ = Snapshot{targets_.size(), plan_.slots.size()};
}

void LiveSet::open() {
  if (collector_) return;
  collector_.emplace(set_, plan_, targets_, kernel_driver(), options_);
  outcomes_ = collector_->outcomes();
  base_ = collector_->read();
  if (options_.user_reads) pages_.emplace(plan_, *collector_);
}

void LiveSet::make_way() {
  const auto is_breakpoint = [](const Slot& slot) { return slot.source.resource == Resource::breakpoint; };
  if (std::any_of(plan_.slots.begin(), plan_.slots.end(), is_breakpoint)) collector_.reset();
}

void LiveSet::start() {
  interval_start_ = Clock::now();
  collector_->start();
}

void LiveSet::end_interval() {
  const Snapshot& latest = collector_->read();
  const auto now = Clock::now();
  last_ = latest.since(base_);
  base_ = latest;
  total_ += last_;
  last_ns_ = static_cast<std::uint64_t>((now - std::exchange(interval_start_, now)).count());
  total_ns_ += last_ns_;
}

void LiveSet::stop() {
  collector_->stop();
  end_interval();
}

bool LiveSet::next_turn() {
  collector_->next_turn();
  rotated_ |= collector_->has_rotated();
  return collector_->turn() != 0;
}

Selection LiveSet::select(std::optional<int> id) const {
  if (!id) return select_all(targets_.size());
  const auto breakdown = targets_.front().cpu >= 0 ? Breakdown::cpu : Breakdown::thread;
  for (RowLayout& layout : lay_out_rows(targets_, breakdown, kernel_driver())) {
    if (layout.row.cpu == id || layout.row.thread == id) return std::move(layout.selection);
  }
  throw Error{fmt::format("there are no counts for {}", *id), "it is not a measured thread or CPU", "see ids()"};
}

Measurement LiveSet::measurement(Span span, std::optional<int> id) const {
  Measurement result{.time_ns = span == Span::last ? last_ns_ : total_ns_};
  const Readings readings{span == Span::last ? last_ : total_, base_, targets_, outcomes_, rotated_};
  results::Values values = tally(set_, plan_, readings, select(id), {result.time_ns});
  Ledger ledger = set_.ledger;
  if (total_ns_ > 0) note_shortfalls(ledger, set_, plan_, outcomes_, values);
  result.warnings = ledger.warnings();
  for (results::Count& count : values.counts) {
    if (total_ns_ == 0 && count.status == results::Status::not_scheduled)
      count.reason = "its set has not ended an interval";
    result.counts.push_back(public_count(count));
  }
  for (const results::MetricValue& metric : values.metrics) result.metrics.push_back(public_metric(metric));
  return result;
}

bool LiveSet::peek(std::span<std::uint64_t> values, const SelfReader& reader) {
  if (values.size() < set_.events.size()) return false;
  if (reader.try_read_carefully(values, plan_, collector_->latest().at(0), schedule_of_peek_)) return true;

  schedule_of_peek_ = reader.schedule();
  const Snapshot& latest = collector_->read();
  bool exact = plan_.turns == 1;
  for (std::size_t event = 0; event < set_.events.size(); ++event) {
    values[event] = 0;
    bool open = false;
    for (std::size_t target = 0; target < targets_.size(); ++target) {
      results::Amount times;
      for (const std::size_t slot : plan_.event_slots[event]) {
        const Cell& cell = latest.at(target)[slot];
        values[event] += cell.value;
        open |= cell.open;
        exact &= set_.core_types > 1 ? !plan_.groups[plan_.slots[slot].group].shares_counters
                                     : cell.time_running_ns == cell.time_enabled_ns;
        times += {0, 0, cell.time_enabled_ns, cell.time_running_ns};
      }
      exact &= times.status() != results::Status::not_scheduled;
    }
    exact &= open;
  }
  return exact;
}

}  // namespace hodo::counting
