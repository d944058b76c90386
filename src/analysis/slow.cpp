#include "analysis/slow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/chosen_calls.hpp"
#include "analysis/own_functions.hpp"
#include "base/core/arithmetic.hpp"
#include "base/core/error.hpp"
#include "base/text/display.hpp"

namespace hodo::analysis {
namespace {

using perfdata::WaitCause;
using profile::Spent;

/// The slow calls have their ranks, from 0 for the slowest. The others have this.
constexpr std::uint32_t ordinary = UINT32_MAX;

struct Comparison {
  ChosenCalls chosen;
  std::vector<std::uint32_t> ranks;
  std::size_t shown_rank = 0;
  const store::Event* cpu_event = nullptr;  ///< Null for a trace, which says exactly where the time went.
};

/// `Name` is a pointer to a symbol while summing, and then its text.
template <class Name>
using CauseOf = std::tuple<Spent, Name, WaitCause>;

/// On a CPU, in the sampled event's unit, and otherwise in nanoseconds. Each call counts as often as its weight says.
struct CauseSum {
  std::uint64_t in_ordinary = 0;
  HashMap<std::uint32_t, std::uint64_t> by_rank;
  WakerSums wakers;

  void add(const CauseSum& other) {
    in_ordinary += other.in_ordinary;
    for (const auto& [rank, amount] : other.by_rank) by_rank[rank] += amount;
    wakers.add(other.wakers);
  }
};

/// Sums one worker's samples and waits by the calls that they fall in.
class alignas(64) CallSummer final : public store::SampleSink {
 public:
  explicit CallSummer(const Comparison& comparison) : comparison_{comparison} {}

  void add(const store::Sample& sample) override {
    const store::WaitDetails* wait = sample.wait;
    if (wait == nullptr && (sample.event != comparison_.cpu_event || sample.count == 0)) return;
    const Timestamp last = sample.time + (wait != nullptr ? sample.period : 1);
    if (wait != nullptr && comparison_.cpu_event == nullptr) waits.emplace_back(sample.tid, sample.time, last);
    comparison_.chosen.for_each_part(
        sample.tid, sample.time, last, [&](std::size_t call, Timestamp start, Timestamp end) {
          const std::string& symbol = functions_.of(sample).name;
          if (wait == nullptr)
            return add_part(call, {Spent::cpu, &symbol, WaitCause::unknown}, sample.time, sample.period);
          const auto waker = WakerSums::Identity::of(*wait, functions_);
          const CauseOf<const std::string*> cause{wait->is_runnable ? Spent::runnable : Spent::blocked, &symbol,
                                                  wait->cause};
          add_part(call, cause, start, end - start);
          if (!waker || comparison_.ranks[call] == ordinary) return;
          causes[cause].wakers.of(*waker).add(end - start, wait->waker_stack, comparison_.chosen.calls[call].weight);
          if (comparison_.ranks[call] == comparison_.shown_rank) timeline.back().waker = waker->named();
        });
  }

  void add_part(std::size_t call, const CauseOf<const std::string*>& cause, Timestamp start, std::uint64_t amount) {
    const std::uint32_t rank = comparison_.ranks[call];
    CauseSum& sum = causes[cause];
    (rank == ordinary ? sum.in_ordinary : sum.by_rank[rank]) += amount * comparison_.chosen.calls[call].weight;
    if (rank == comparison_.shown_rank)
      timeline.push_back({start, amount, std::get<0>(cause), *std::get<1>(cause), std::get<2>(cause)});
  }

  HashMap<CauseOf<const std::string*>, CauseSum> causes;
  std::vector<profile::Stretch> timeline;
  std::vector<std::tuple<Tid, Timestamp, Timestamp>> waits;  ///< Only beside a trace.

 private:
  const Comparison& comparison_;
  OwnFunctions functions_;
};

/// Gives a summer the times for which each function of a trace was the innermost of the program's own.
class TracedTime final : public store::CallSink {
 public:
  TracedTime(const Comparison& comparison, std::deque<CallSummer>& summers)
      : comparison_{comparison}, summers_{summers} {}

 private:
  struct Thread {
    std::vector<std::uint32_t> own_functions;  ///< One for each open call.
    Timestamp since{};
  };

  void name_function(std::uint32_t /*function*/, const std::string& name) override {
    is_own_.push_back(!is_of_runtime(name));
    names_.push_back(name);
  }
  void begin_call(const store::CallingThread& thread, const store::CallStart& start) override {
    auto& open = advance(thread, start.time).own_functions;
    open.push_back(is_own_[start.function] || open.empty() ? start.function : open.back());
  }
  void end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd /*how*/) override {
    advance(thread, time).own_functions.pop_back();
  }
  void add_gap(const store::CallingThread& /*thread*/, Timestamp /*start*/, Timestamp /*end*/,
               std::string_view /*cause*/) override {}

  Thread& advance(const store::CallingThread& calling, Timestamp now) {
    if (threads_.empty()) gather_waits();
    if (calling.number >= threads_.size()) threads_.resize(calling.number + std::size_t{1});
    Thread& thread = threads_[calling.number];
    Timestamp start = std::exchange(thread.since, now);
    if (thread.own_functions.empty() || start == now) return thread;
    const auto add = [&](Timestamp end) {
      if (start >= end) return;
      comparison_.chosen.for_each_part(calling.tid, start, end, [&](std::size_t call, Timestamp from, Timestamp to) {
        summers_[0].add_part(call, {Spent::cpu, &names_[thread.own_functions.back()], WaitCause::unknown}, from,
                             to - from);
      });
    };
    auto wait = std::ranges::partition_point(waits_, [&](const auto& one) {
      return std::tie(std::get<0>(one), std::get<2>(one)) <= std::tie(calling.tid, start);
    });
    for (; wait != waits_.end() && std::get<0>(*wait) == calling.tid && std::get<1>(*wait) < now;
         start = std::get<2>(*wait++))
      add(std::get<1>(*wait));
    add(now);
    return thread;
  }

  /// A scan gives its calls after its samples.
  void gather_waits() {
    for (CallSummer& summer : summers_) std::ranges::copy(std::exchange(summer.waits, {}), std::back_inserter(waits_));
    std::ranges::sort(waits_);
  }

  const Comparison& comparison_;
  std::deque<CallSummer>& summers_;
  std::deque<std::string> names_;
  std::vector<bool> is_own_;
  std::vector<Thread> threads_;
  std::vector<std::tuple<Tid, Timestamp, Timestamp>> waits_;
};

std::uint64_t p99_of(std::span<const ChosenCalls::Call> calls) {
  std::vector<std::uint64_t> durations(calls.size());
  std::ranges::transform(calls, durations.begin(), &ChosenCalls::Call::duration_ns);
  const auto place = durations.end() - static_cast<std::ptrdiff_t>(
                                           std::min(calls.size(), std::max<std::size_t>(calls.size() / 100, 1) + 1));
  std::ranges::nth_element(durations, place);
  return *place;
}

class Explainer {
 public:
  Explainer(replay::Session& session, const SlowRequest& request) : session_{session}, request_{request} {
    const auto kept = session.recording().header().kept_calls();
    comparison_.chosen = ChosenCalls::of(session, request.query.filter, request.region);
    comparison_.shown_rank = slow_.shown_call = request.shown_call;
    slow_.region = comparison_.chosen.name;
    for (const ChosenCalls::Call& call : comparison_.chosen.calls) slow_.call_count += call.weight;
    if (kept && request.query.filter.empty()) slow_.call_count = kept->of_count;
    slow_.threshold_ns = request.slower_than_ns ? *request.slower_than_ns
                         : kept                 ? kept->threshold_ns
                                                : p99_of(comparison_.chosen.calls);
  }

  profile::SlowCalls run() && {
    rank_calls();
    if (request_.shown_call != 0 && request_.shown_call >= slow_.calls.size())
      throw UsageError{fmt::format("there is no slow call number {}", request_.shown_call + 1),
                       fmt::format("'{}' has {}", slow_.region, slow_.calls.size()),
                       "choose a lower number, or lower --slower-than"};
    const auto causes = sum_causes();
    weigh(causes);
    add_timeline();
    add_warnings();
    return std::move(slow_);
  }

 private:
  using Causes = std::map<CauseOf<std::string>, CauseSum>;

  void rank_calls() {
    const auto& calls = comparison_.chosen.calls;
    std::vector<std::uint32_t> slowest;
    for (const ChosenCalls::Call& call : calls) {
      const bool is_slow = call.duration_ns() > slow_.threshold_ns;
      if (is_slow) slowest.push_back(static_cast<std::uint32_t>(comparison_.ranks.size()));
      comparison_.ranks.push_back(ordinary);
      (is_slow ? slow_.slow_count : ordinary_count_) += call.weight;
      (is_slow ? slow_ns_ : ordinary_ns_) += call.duration_ns() * call.weight;
    }
    std::ranges::stable_sort(slowest, std::greater{}, [&](std::uint32_t index) { return calls[index].duration_ns(); });
    for (const std::uint32_t index : slowest) {
      const ChosenCalls::Call& call = calls[index];
      comparison_.ranks[index] = static_cast<std::uint32_t>(slow_.calls.size());
      slow_.calls.push_back({call.pid, call.tid, call.comm->name, call.start, call.duration_ns()});
      weights_.push_back(call.weight);
    }
    slow_.ordinary_mean_ns =
        static_cast<double>(ordinary_ns_) / static_cast<double>(std::max<std::uint64_t>(ordinary_count_, 1));
    slow_.slow_mean_ns =
        static_cast<double>(slow_ns_) / static_cast<double>(std::max<std::uint64_t>(slow_.slow_count, 1));
    slow_.excess_ns = excess(static_cast<double>(slow_ns_), static_cast<double>(ordinary_ns_));
  }

  [[nodiscard]] std::int64_t excess(double in_slow, double in_ordinary) const {
    return std::llround(in_slow - in_ordinary * static_cast<double>(slow_.slow_count) /
                                      static_cast<double>(std::max<std::uint64_t>(ordinary_count_, 1)));
  }

  [[nodiscard]] const store::Event* choose_cpu_event() const {
    if (!session_.recording().index().aux_buffers.empty()) return nullptr;
    const auto& events = session_.events();
    const auto clock =
        std::ranges::find_if(events, [](const store::Event* event) { return event->is_clock() && !event->is_wait; });
    return clock != events.end() ? *clock : events.front();
  }

  Causes sum_causes() {
    comparison_.cpu_event = choose_cpu_event();
    replay::Query query{.columns = request_.query.columns, .skips_samples = comparison_.cpu_event == nullptr};
    query.columns.stacks = query.columns.kernel_names = query.columns.wait_causes = query.columns.context = true;
    query.columns.unsampled = query.columns.inlined_in_libc = false;
    std::deque<CallSummer> summers;
    while (summers.size() < session_.workers()) summers.emplace_back(comparison_);
    TracedTime traced{comparison_, summers};
    slow_.ledger =
        session_.scan(query, {.sinks = store::pointers_to(summers), .calls = query.skips_samples ? &traced : nullptr})
            .ledger;
    Causes causes;
    for (const CallSummer& summer : summers) {
      for (const auto& [key, sum] : summer.causes)
        causes[{std::get<0>(key), *std::get<1>(key), std::get<2>(key)}].add(sum);
      std::ranges::copy(summer.timeline, std::back_inserter(parts_));
    }
    return causes;
  }

  /// A count of cycles or the like is spread over the calls' time on a CPU.
  [[nodiscard]] double nanoseconds_a_unit(const Causes& causes) const {
    if (comparison_.cpu_event == nullptr || comparison_.cpu_event->is_clock()) return 1;
    std::uint64_t units = 0;
    std::uint64_t waited_ns = 0;
    for (const auto& [key, sum] : causes) {
      std::uint64_t& total = std::get<0>(key) == Spent::cpu ? units : waited_ns;
      total += sum.in_ordinary;
      for (const auto& [rank, amount] : sum.by_rank) total += amount;
    }
    if (!session_.has_waits() || units == 0) return 0;
    return static_cast<double>(less_by(slow_ns_ + ordinary_ns_, waited_ns)) / static_cast<double>(units);
  }

  [[nodiscard]] double usual_in(const CauseSum& sum) const {
    return static_cast<double>(sum.in_ordinary) / static_cast<double>(std::max<std::uint64_t>(ordinary_count_, 1));
  }

  void weigh(const Causes& causes) {
    const double cpu_scale = nanoseconds_a_unit(causes);
    const auto scale_of = [&](Spent kind) { return kind == Spent::cpu ? cpu_scale : 1; };
    std::vector<std::pair<profile::SlowCause, const CauseSum*>> found;
    slow_.unexplained_ns = slow_.excess_ns;
    // For each slow call, the extra time that a cause must beat to be its main one: first, what none explains.
    std::vector<double> largest;
    largest.reserve(slow_.calls.size());
    for (const profile::SlowCall& call : slow_.calls) largest.push_back(static_cast<double>(call.duration_ns));
    double usual_unexplained_ns = slow_.ordinary_mean_ns;
    for (const auto& [key, sum] : causes) {
      const auto& [kind, symbol, cause] = key;
      double in_slow = 0;
      std::uint64_t calls = 0;
      for (const auto& [rank, amount] : sum.by_rank) {
        in_slow += static_cast<double>(amount) * scale_of(kind);
        calls += weights_[rank];
        largest[rank] -= static_cast<double>(amount) / static_cast<double>(weights_[rank]) * scale_of(kind);
      }
      usual_unexplained_ns -= usual_in(sum) * scale_of(kind);
      const std::int64_t excess_ns = excess(in_slow, static_cast<double>(sum.in_ordinary) * scale_of(kind));
      slow_.unexplained_ns -= excess_ns;
      slow_.saved_ns -= std::min<std::int64_t>(excess_ns, 0);
      if (excess_ns > 0)
        found.push_back(
            {{kind, symbol, cause, static_cast<std::uint64_t>(in_slow), excess_ns, calls, sum.wakers.named()}, &sum});
    }
    std::ranges::stable_sort(found, std::greater{}, [](const auto& entry) { return entry.first.excess_ns; });
    for (double& extra_ns : largest) extra_ns = std::max(extra_ns - usual_unexplained_ns, 0.0);
    for (auto& [cause, sum] : found) {
      const double usual = usual_in(*sum);
      for (const auto& [rank, amount] : sum->by_rank) {
        const double extra_ns =
            (static_cast<double>(amount) / static_cast<double>(weights_[rank]) - usual) * scale_of(cause.kind);
        if (extra_ns > std::exchange(largest[rank], std::max(largest[rank], extra_ns)))
          slow_.calls[rank].main_cause = slow_.causes.size();
      }
      slow_.causes.push_back(std::move(cause));
    }
  }

  /// A sample stands for the time since the last thing that is known.
  void add_timeline() {
    if (slow_.calls.empty()) return;
    const profile::SlowCall& call = slow_.calls[slow_.shown_call];
    Timestamp now = call.start;
    auto& timeline = slow_.timeline;
    const auto extend = [&](profile::Stretch next, Timestamp end) {
      if (end <= now) return;
      const bool goes_on = !timeline.empty() && next.kind == Spent::cpu && timeline.back().kind == Spent::cpu &&
                           (next.symbol == timeline.back().symbol ||
                            (next.symbol.empty() && comparison_.cpu_event != nullptr && session_.has_waits()));
      next.start = now;
      if (!goes_on) timeline.push_back(std::move(next));
      timeline.back().duration_ns = end - timeline.back().start;
      now = end;
    };
    std::ranges::stable_sort(parts_, {}, &profile::Stretch::start);
    for (const profile::Stretch& part : parts_) {
      const bool is_sample = part.kind == Spent::cpu && comparison_.cpu_event != nullptr;
      // Without switches, a thread may have been off its CPU in any time that its samples do not cover.
      const bool covers_period = is_sample && !session_.has_waits() && comparison_.cpu_event->is_clock();
      if (!is_sample || covers_period)
        extend({}, part.start - (covers_period ? std::min(2 * part.duration_ns, raw(part.start)) : 0));
      extend(part, is_sample ? part.start : part.start + part.duration_ns);
    }
    extend({}, call.start + call.duration_ns);
  }

  void add_warnings() {
    if (slow_.is_estimate()) {
      slow_.ledger.add(
          {"slow-estimated",
           "{count} of the about {total} slow calls were kept, so the counts and times are scaled up from those",
           "to keep every slow call, record with a longer --slower-than, or without --keep-slow",
           {.count = slow_.calls.size(), .total = slow_.slow_count}});
    }
    if (!session_.has_waits()) {
      slow_.ledger.add({"slow-no-waits", "the recording has no context switches, so time off a CPU stays unexplained",
                        "record with --off-cpu"});
    }
    if (session_.recording().header().metadata_value(perfdata::calls_left_out_key)) {
      slow_.ledger.add({"calls-left-out",
                        "the recording has only its first calls, as they came too fast to store unasked",
                        "record with --off-cpu or --keep-slow"});
    }
  }

  replay::Session& session_;
  const SlowRequest& request_;
  Comparison comparison_;
  profile::SlowCalls slow_;
  std::vector<profile::Stretch> parts_;  ///< Of the shown call.
  std::vector<std::uint64_t> weights_;   ///< By rank.
  std::uint64_t ordinary_count_ = 0;
  std::uint64_t ordinary_ns_ = 0;
  std::uint64_t slow_ns_ = 0;
};

}  // namespace

profile::SlowCalls explain_slow_calls(replay::Session& session, const SlowRequest& request) {
  return Explainer{session, request}.run();
}

}  // namespace hodo::analysis
