#include "compat/papi/set_counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

std::string list_of(const std::vector<std::string>& names) { return fmt::format("{}", fmt::join(names, ",")); }

Counters open_counters(const std::vector<std::string>& names, const Subject& subject) {
  const int refusal = subject.ids.empty() ? PAPI_ENOEVNT : PAPI_EPERM;
  try {
    Counters counters{subject.scope, subject.ids};
    counters.setup(counters.add_events(list_of(names)));
    const auto counts = counters.total(0).counts;
    require(
        counts.size() == names.size() && std::ranges::count(counts, CountStatus::unsupported, &EventCount::status) == 0,
        refusal);
    return counters;
  } catch (const Error&) {
    throw Failure{refusal};
  }
}

}  // namespace

int SetCounts::try_out(const std::vector<std::string>& names) {
  // Programs make the same set again and again.
  static std::mutex mutex;
  static auto& fitting = *new std::set<std::vector<std::string>>;
  const std::lock_guard lock{mutex};
  if (fitting.contains(names)) return PAPI_OK;
  try {
    Counters counters = open_counters(names, {});
    counters.start();
    std::vector<std::uint64_t> values(names.size());
    if (names.size() != 1 && !counters.peek(values)) return PAPI_ECNFLCT;
    fitting.insert(names);
    return PAPI_OK;
  } catch (const Failure& failure) {
    return failure.code;
  }
}

SetCounts::SetCounts(const std::vector<std::string>& names, const Subject& subject, bool is_multiplexed)
    : own_{subject.scope == Counters::Scope::this_thread ? hodo_compat_open_counts(list_of(names).c_str()) : nullptr,
           hodo_compat_close_counts},
      own_base_(names.size()),
      counters_{open_counters(names, subject)},
      is_multiplexed_{is_multiplexed},
      peeked_(names.size()),
      now_(names.size()),
      base_(names.size()) {}

bool SetCounts::look() {
  if (!is_multiplexed_) {
    const bool is_exact = counters_.peek(peeked_);
    for (std::size_t index = 0; index < now_.size(); ++index) now_[index].raw = peeked_[index];
    return is_exact;
  }
  counters_.read();
  std::ranges::transform(counters_.total(0).counts, now_.begin(), [](const EventCount& count) {
    return Reading{count.raw, count.time_enabled_ns,
                   count.status == CountStatus::counted ? count.time_enabled_ns : count.time_running_ns};
  });
  return true;
}

bool SetCounts::read(std::span<long long> values, bool resets) {
  const bool is_own = quick_reader() == __builtin_thread_pointer();
  const bool is_exact = (is_own && !resets) || look();
  if (is_own) read_quickly(values.data());
  for (std::size_t index = 0; index < now_.size(); ++index) {
    const auto since = [&](std::uint64_t Reading::* field) {
      return static_cast<long double>(now_[index].*field - base_[index].*field);
    };
    const long double running_ns = since(&Reading::running_ns);
    if (!is_own)
      values[index] = static_cast<long long>(since(&Reading::raw) *
                                             (running_ns != 0 ? since(&Reading::enabled_ns) / running_ns : 1));
    if (resets) own_base_[index] += values[index];
  }
  if (resets) base_ = now_;
  return is_exact;
}

}  // namespace hodo::papi
