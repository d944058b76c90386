#include "analysis/variances.hpp"

#include <utility>

#include "analysis/aggregate.hpp"
#include "analysis/describe.hpp"

namespace hodo::analysis {
namespace {

/// Samples come at regular steps, so an unbroken streak of them in one function measures its length to within a step,
/// however long it is: a variance of at most a quarter of a squared period, here rounded up for streaks that form by
/// chance. A lone sample stands for a visit that might as well have been missed, and adds a whole squared period.
constexpr double streak_variance = 1.0 / 3;

/// Passes the selected samples on. The others only break streaks.
class StreakSink final : public store::SampleSink {
 public:
  StreakSink(std::size_t event_count, store::SampleSink& next) : events_(event_count), next_{next} {}

  void add(const store::Sample& sample) override {
    const store::Function* function = sample.leaf.location->function;
    auto& event = events_[raw(sample.event->id)];
    auto& last = event.last_on_stream[sample.cpu != no_cpu ? raw(sample.cpu) : raw(sample.tid)];
    if (last.function != function || last.tid != sample.tid) last = {function, sample.tid};
    if (!sample.selected) return;
    next_.add(sample);
    const auto period = static_cast<double>(sample.period);
    const double squared = period > 1 ? period * period : 0;
    const double variance = ++last.samples == 1 ? squared : streak_variance * squared;
    event.variances[function] += variance - std::exchange(last.variance, variance);
  }

  [[nodiscard]] double variance_of(std::size_t event, const store::Function* function) const {
    const auto found = events_[event].variances.find(function);
    return found == events_[event].variances.end() ? 0 : found->second;
  }

 private:
  struct Streak {
    const store::Function* function = nullptr;
    Tid tid = no_tid;
    std::uint64_t samples = 0;
    double variance = 0;
  };
  struct EventStreaks {
    HashMap<std::int32_t, Streak> last_on_stream;
    HashMap<const store::Function*, double> variances;
  };

  std::vector<EventStreaks> events_;
  store::SampleSink& next_;
};

}  // namespace

profile::Profile aggregate_with_variances(replay::Session& session, replay::Query query) {
  query.by_time = true;
  query.rejected = replay::Query::Keep::all;
  Aggregation aggregation{session, {std::move(query)}, 1};
  std::array streaks{StreakSink{session.events().size(), *aggregation.sinks().front()}};
  const store::Account account = session.scan(aggregation.query(), {store::pointers_to(streaks)});
  profile::Profile profile = aggregation.finish(account);

  const auto indexes = indexes_of_wanted(account);
  for (std::size_t event = 0; event < account.events.size(); ++event) {
    if (account.events[event].selected.empty()) continue;
    auto& variances = profile.events[indexes[event]].self_variances;
    for (std::size_t frame = 0; frame < profile.catalog.frames.size(); ++frame) {
      variances.push_back(streaks[0].variance_of(event, aggregation.origin(id_at<store::FrameId>(frame)).function));
    }
  }
  return profile;
}

}  // namespace hodo::analysis
