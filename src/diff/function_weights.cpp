#include "diff/function_weights.hpp"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <utility>

#include "replay/scan/session.hpp"

namespace hodo::diff {
namespace {

/// Samples come at regular steps, so an unbroken streak of them in one function measures its length to within a step,
/// however long it is: a variance of at most a quarter of a squared period, here rounded up for streaks that form by
/// chance. A lone sample stands for a visit that might as well have been missed, and adds a whole squared period.
constexpr double streak_variance = 1.0 / 3;

class WeighingSink final : public replay::SampleSink {
 public:
  WeighingSink(const replay::Session& session, const replay::FilterOptions& filter)
      : filter_{filter, session.recording()}, events_(session.events().size()) {}

  void add(const replay::Sample& sample) override {
    const auto* function = sample.leaf.location->function;
    auto& event = events_[raw(sample.event->id)];
    auto& last = event.last_on_stream[sample.cpu != no_cpu ? raw(sample.cpu) : raw(sample.tid)];
    if (last.function != function || last.tid != sample.tid) last = {function, sample.tid};
    if (!filter_.accepts(sample) || !filter_.accepts_function(*function)) return;

    const auto [entry, is_new] = event.index_of.try_emplace(function, event.weights.size());
    if (is_new) event.weights.emplace_back(function, Reading{});
    auto& reading = event.weights[entry->second].second;
    const auto period = static_cast<double>(sample.period);
    reading.value += period;
    const double squared = period > 1 ? period * period : 0;
    const double variance = ++last.samples == 1 ? squared : streak_variance * squared;
    reading.variance += variance - std::exchange(last.variance, variance);
  }

  [[nodiscard]] std::vector<FunctionWeight> functions_of(const replay::Event& event) const {
    std::vector<FunctionWeight> functions;
    for (const auto& [function, reading] : events_[raw(event.id)].weights) {
      const bool is_named = function->kind == replay::Function::Kind::symbol;
      functions.push_back({is_named ? function->name : "", function->module->name, reading});
    }
    return functions;
  }

 private:
  struct Streak {
    const replay::Function* function = nullptr;
    Tid tid = no_tid;
    std::uint64_t samples = 0;
    double variance = 0;
  };
  struct EventState {
    absl::flat_hash_map<std::int32_t, Streak> last_on_stream;
    absl::flat_hash_map<const replay::Function*, std::size_t> index_of;
    std::vector<std::pair<const replay::Function*, Reading>> weights;
  };

  replay::Filter filter_;
  std::vector<EventState> events_;
};

/// Every wait ends in the scheduler, so only the sum tells anything. Being preempted is the machine's doing.
FunctionWeight weigh_waits(std::span<const replay::ThreadTime> threads) {
  constexpr double stray_share_of_life = 0.02;
  double waited_ns = 0;
  double lived_ns = 0;
  for (const auto& thread : threads) {
    waited_ns += static_cast<double>(thread.off_cpu_ns - thread.preempted_ns);
    lived_ns += static_cast<double>(thread.wall_ns);
  }
  return {"[waiting]", "", {waited_ns, std::pow(stray_share_of_life * lived_ns, 2)}};
}

}  // namespace

std::vector<EventWeights> weigh_functions(replay::Session& session, const replay::FilterOptions& filter) {
  WeighingSink sink{session, filter};
  session.for_each_sample_in_order(sink);
  const auto threads = session.thread_times();
  std::vector<EventWeights> events;
  for (const auto* event : session.events()) {
    const auto& attr = event->attr;
    const bool is_software = attr.type == PERF_TYPE_SOFTWARE;
    auto functions = sink.functions_of(*event);
    if (event == session.wait_event() && !threads.empty()) {
      if (!filter.empty()) continue;
      functions = {weigh_waits(threads)};
    }
    if (is_software && attr.config == PERF_COUNT_SW_DUMMY && functions.empty()) continue;
    events.push_back({event->name, event->is_clock() ? "ns" : "", std::move(functions)});
  }
  return events;
}

}  // namespace hodo::diff
