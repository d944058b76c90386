#include "compat/papi/event_set.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "compat/papi/status.hpp"
#include "kernel/signals.hpp"

namespace hodo::papi {
namespace {

/// For events that no single counter gives: a sum, or one that each kind of core counts for itself.
constexpr std::uint64_t check_period_ns = 1'000'000;

Subject subject_of(const Settings& settings) {
  using enum Counters::Scope;
  if (settings.cpu || settings.granularity == PAPI_GRN_SYS) return {cpus, {settings.cpu.value_or(::sched_getcpu())}};
  if (settings.thread) return {settings.inherits ? threads_with_children : threads, {*settings.thread}};
  return {settings.inherits ? with_children : this_thread};
}

}  // namespace

Settings& default_settings() {
  static constinit Settings settings;
  return settings;
}

Settings EventSet::settings() const { return settings_.value_or(default_settings()); }

std::vector<int> EventSet::codes() const {
  std::vector<int> codes(members_.size());
  std::ranges::transform(members_, codes.begin(), &Member::code);
  return codes;
}

int EventSet::state() const {
  const Settings now = settings();
  int state = (is_running_ ? PAPI_RUNNING : PAPI_STOPPED) | (now.is_multiplexed ? PAPI_MULTIPLEXING : 0) |
              (now.thread ? PAPI_ATTACHED : 0) | (now.cpu ? PAPI_CPU_ATTACHED : 0);
  for (const Member& member : members_) {
    if (member.watch.threshold != 0) state |= PAPI_OVERFLOWING | (member.watch.is_profile ? PAPI_PROFILING : 0);
  }
  return state;
}

void EventSet::add(int code) {
  require(!is_running_, PAPI_EISRUN);
  require(std::ranges::count(members_, code, &Member::code) == 0, PAPI_ECNFLCT);
  auto members = members_;
  members.push_back({code, parts_of(code)});
  adopt(std::move(members), settings());
}

void EventSet::remove(int code) {
  require(!is_running_, PAPI_EISRUN);
  require(std::erase_if(members_, [&](const Member& member) { return member.code == code; }) != 0);
  close();
}

void EventSet::clear() {
  require(!is_running_, PAPI_EISRUN);
  close();
  members_.clear();
  settings_.reset();
}

void EventSet::change(const Settings& settings) {
  require(!is_running_, PAPI_EISRUN);
  adopt(members_, settings);
}

void EventSet::watch(int code, Watch watch) {
  require(!is_running_, PAPI_EISRUN);
  const auto member = std::ranges::find(members_, code, &Member::code);
  require(member != members_.end(), PAPI_ENOEVNT);
  // A handler runs on the thread that it measures, and reads the counters where it may not allocate.
  const bool can_watch =
      subject_of(settings()).ids.empty() && !settings().is_multiplexed && member - members_.begin() < 63;
  require(watch.threshold == 0 || (watch.threshold > 0 && can_watch));
  close();
  member->watch = std::move(watch);
}

std::vector<std::string> EventSet::lay_out(std::vector<Member>& members, int domain) {
  std::vector<std::string> names;
  for (Member& member : members) {
    member.slots.clear();
    for (const Part& part : std::span{member.parts}.first(member.sampled ? 0 : member.parts.size())) {
      const std::string name = part.name_in(domain);
      member.slots.push_back(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
      if (member.slots.back() == names.size()) names.push_back(name);
    }
  }
  return names;
}

void EventSet::adopt(std::vector<Member> members, const Settings& settings) {
  close();
  for (Member& member : members) member.sampled.reset();
  const auto names = lay_out(members, settings.domain);
  const Subject subject = subject_of(settings);
  int outcome = names.empty() || settings.is_multiplexed ? PAPI_OK : SetCounts::try_out(names);
  for (auto name = names.begin(); settings.is_multiplexed && outcome == PAPI_OK && name != names.end(); ++name)
    outcome = SetCounts::try_out({*name});
  if (outcome == PAPI_ENOEVNT && members.size() == members_.size()) outcome = PAPI_EPERM;
  require(outcome == PAPI_OK, outcome);
  // Only opening shows whether another thread or a CPU may be counted.
  if (!subject.ids.empty()) SetCounts{names.empty() ? std::vector<std::string>{"task-clock"} : names, subject, true};
  members_ = std::move(members);
  settings_ = settings;
}

void EventSet::close() {
  sampler_.reset();
  counts_.reset();
  quick_reader_ = nullptr;
  is_counting_ = false;
  opener_ = 0;
}

void EventSet::abandon() {
  if (counts_) counts_->abandon();
  is_running_ = false;
  close();
}

void EventSet::open() {
  close();
  open_sampler();
  const auto names = lay_out(members_, settings().domain);
  if (!names.empty()) counts_.emplace(names, subject_of(settings()), settings().is_multiplexed);
  slot_values_.resize(names.size());
  opener_ = ::gettid();
}

void EventSet::open_sampler() {
  std::vector<SamplingCounter> counters;
  bool needs_timer = false;
  for (Member& member : members_) {
    member.sampled.reset();
    member.total = 0;
    if (member.watch.threshold == 0) continue;
    needs_timer = needs_timer || !member.parts[0].is_one_counter || member.parts.size() != 1;
    if (!member.parts[0].is_one_counter || member.parts.size() != 1) continue;
    member.sampled = counters.size();
    counters.push_back(
        {member.parts[0].name_in(settings().domain), static_cast<std::uint64_t>(member.watch.threshold)});
  }
  std::vector<Companion> all(counters.size());
  std::ranges::transform(counters, all.begin(), [](const auto& one) { return Companion{one.event, true}; });
  if (needs_timer) counters.push_back({"task-clock", check_period_ns});
  if (counters.empty()) return;
  for (SamplingCounter& counter : counters) counter.companions = all;
  sampler_.emplace(
      SamplerOptions{.sets = {{counters}}, .on_overflow = [this](const Sample& sample) { on_overflow(sample); }});
  sampler_->add_thread();
}

void EventSet::on_overflow(const Sample& sample) {
  const auto is_own = [&](const Member& member) { return member.sampled == sample.counter; };
  const bool is_timer = std::ranges::none_of(members_, is_own);
  for (Member& member : members_) {
    if (member.sampled) member.total = static_cast<long long>(sample.companions[*member.sampled]);
  }
  if (!is_running_ || sample.context == nullptr) return;
  is_in_handler_ = true;
  if (is_timer) (void)look(false);
  for (std::size_t index = 0; index < members_.size(); ++index) {
    Member& member = members_[index];
    const long long threshold = member.watch.threshold;
    const bool has_passed = is_timer && threshold != 0 && !member.sampled && member.value - member.total >= threshold;
    if (has_passed) member.total = member.value / threshold * threshold;
    if (has_passed || is_own(member)) member.watch.action(sample.ip, 1LL << index, sample.context);
  }
  is_in_handler_ = false;
}

bool EventSet::look(bool resets) {
  const bool is_exact = !counts_ || counts_->read(slot_values_, resets);
  if (sampler_ && !is_in_handler_) {
    const SamplingSummary summary = sampler_->summary();
    for (Member& member : members_) {
      if (member.sampled) member.total = static_cast<long long>(summary.sets[0].counters[*member.sampled].count);
    }
  }
  for (Member& member : members_) {
    member.value = member.sampled ? member.total - member.base : 0;
    for (std::size_t part = 0; part < member.slots.size(); ++part)
      member.value += member.parts[part].factor * slot_values_[member.slots[part]];
    if (resets) member.base = member.total = member.sampled ? member.total : 0;
  }
  return is_exact;
}

void EventSet::start() {
  require(!is_running_, PAPI_EISRUN);
  require(!members_.empty());
  if (opener_ != ::gettid()) open();
  if (!std::exchange(is_counting_, true) && counts_) counts_->start();
  is_running_ = true;
  std::size_t slot = 0;
  const auto is_plain = [&](const Member& member) { return member.slots.size() == 1 && member.slots[0] == slot++; };
  if (!sampler_ && std::ranges::all_of(members_, is_plain)) quick_reader_ = counts_->quick_reader();
  std::optional<kernel::BlockedSignals> untrapped;
  if (sampler_) untrapped.emplace({SIGTRAP});
  (void)look(true);
  if (sampler_ && !is_in_handler_) sampler_->start();
}

void EventSet::read(long long* values, bool resets, bool adds) {
  std::optional<kernel::BlockedSignals> untrapped;
  if (sampler_) untrapped.emplace({SIGTRAP});
  require(!is_running_ || look(resets) || values == nullptr, PAPI_ECLOST);
  for (Member& member : members_) {
    if (values != nullptr) *values = member.value + (adds ? *values : 0);
    if (values != nullptr) ++values;
    if (resets) member.value = 0;
  }
}

void EventSet::stop(long long* values) {
  require(is_running_, PAPI_ENOTRUN);
  if (sampler_ && !is_in_handler_) sampler_->stop();
  const bool is_exact = look(false);
  is_running_ = false;
  quick_reader_ = nullptr;
  if (!is_in_handler_) {
    if (counts_) counts_->stop();
    is_counting_ = false;
    if (!is_exact) close();
  }
  require(is_exact, PAPI_ECLOST);
  read(values, false);
}

}  // namespace hodo::papi
