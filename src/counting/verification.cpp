#include "counting/verification.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "counting/known_loops.hpp"
#include "counting/live_set.hpp"
#include "events/wildcard.hpp"
#include "kernel/system.hpp"
#include "metrics/group_library.hpp"

namespace hodo::counting {
namespace {

struct KnownLoop {
  std::string_view title;
  std::uint64_t turns;
  void (*run)(const LinkedLines&, std::uint64_t turns);
  bool starts_cold = false;
};

template <auto loop>
void without_lines(const LinkedLines& /*lines*/, std::uint64_t turns) {
  loop(turns);
}

constexpr KnownLoop empty_loop{"an empty loop", 20'000'000, without_lines<run_empty_loop>};
constexpr KnownLoop chain_loop{"a chain of additions", 2'000'000, without_lines<run_addition_chain>};
constexpr KnownLoop random_loop{"random branches", 4'000'000, without_lines<run_random_branches>};
constexpr KnownLoop double_loop{"double-precision products", 10'000'000, without_lines<run_double_arithmetic>};
constexpr KnownLoop single_loop{"single-precision products", 10'000'000, without_lines<run_single_arithmetic>};
constexpr KnownLoop fault_loop{"fresh pages", 4'000, without_lines<run_page_faults>};
constexpr KnownLoop chase_loop{"a chase through memory", LinkedLines::count,
                               [](const LinkedLines& lines, std::uint64_t turns) { lines.chase(turns); }, true};
constexpr KnownLoop stream_loop{"a stream from memory", LinkedLines::count,
                                [](const LinkedLines& lines, std::uint64_t turns) { lines.stream(turns); }, true};

struct Expectation {
  enum class Of : std::uint8_t {
    count,   ///< Of an event; `value` is for one turn.
    metric,  ///< Of a group.
    rate,    ///< A metric in billions a second; `value` is the amount for one turn.
  };
  std::string_view subject;
  Of of;
  std::string_view metric;  ///< Its name, with wildcards.
  std::string_view figure;
  const KnownLoop* loop;
  double value;
  double tolerance;
};

constexpr auto expectations = [] {
  using enum Expectation::Of;
  return std::to_array<Expectation>({
      {"page-faults", count, "", "faults", &fault_loop, 1, 0.01},
      // Two loops of very different speeds, so that a counter of something else cannot pass by chance.
      {"instructions", count, "", "instructions", &empty_loop, 2, 0.01},
      {"instructions", count, "", "instructions", &chain_loop, chain_length + 2, 0.01},
      {"cycles", count, "", "cycles", &chain_loop, chain_length, 0.15},
      {"branches", count, "", "branches", &random_loop, 2, 0.01},
      {"branch-misses", count, "", "mispredictions", &random_loop, 0.5, 0.1},
      {"ipc", metric, "IPC", "instructions a cycle", &chain_loop, (chain_length + 2.0) / chain_length, 0.15},
      {"branches", metric, "Branch mispredict rate", "percent mispredicted", &random_loop, 25, 0.1},
      {"flops", rate, "Floating-point rate", "operations", &double_loop, 3, 0.05},
      {"flops_dp", rate, "Double-precision rate", "operations", &double_loop, 3, 0.05},
      {"flops_sp", rate, "Single-precision rate", "operations", &single_loop, 5, 0.05},
      {"cache", metric, "L1 *misses per 1000 instructions", "level 1 misses in 1000 instructions", &chase_loop,
       1000.0 / 3, 0.25},
      {"topdown", metric, "Backend *", "percent backend bound", &chase_loop, 95, 0.2},
      {"memory", rate, "Memory *bandwidth", "bytes read", &stream_loop, LinkedLines::line_size, 0.25},
  });
}();

class Verifier {
 public:
  explicit Verifier(const events::Resolver& resolver)
      : resolver_{resolver}, groups_{metrics::group_sources(resolver)} {}

  /// Other work can only disturb a count, so the best of a few tries stands.
  [[nodiscard]] Check check(const Expectation& expectation, const std::string& core_type) const {
    constexpr int most_tries = 3;
    const KnownLoop& loop = *expectation.loop;
    const bool is_ratio = expectation.of == Expectation::Of::metric;
    Check best{.subject = std::string{expectation.subject},
               .is_group = expectation.of != Expectation::Of::count,
               .core_type = core_type,
               .figure = fmt::format("{} in {}", expectation.figure, loop.title),
               .expected = expectation.value * (is_ratio ? 1 : static_cast<double>(loop.turns)),
               .tolerance = expectation.tolerance};
    // Another tool's group of the same name in other letters has other metrics.
    if (best.is_group && std::ranges::count(groups_, best.subject, &metrics::GroupSource::name) == 0) {
      best.reason = "this CPU is not known to have events for it";
      return best;
    }
    try {
      const std::vector names{best.subject + (best.is_group ? "" : ":u")};
      LiveSet set{best.is_group ? make_event_set(resolver_, {}, names) : make_event_set(resolver_, names, {}),
                  {{kernel::Target::thread(::gettid())}},
                  {}};
      set.open();
      for (int tries = 0; tries < most_tries && (tries == 0 || best.verdict() == Check::Verdict::wrong); ++tries) {
        Check next = best;
        take_figure(measure(set, loop), expectation, next);
        if (tries == 0 || (next.error() && std::abs(*next.error()) < std::abs(best.error().value_or(0)))) best = next;
      }
    } catch (const Error& error) {
      best.reason = error.what();
    }
    return best;
  }

 private:
  Measurement measure(LiveSet& set, const KnownLoop& loop) const {
    if (loop.starts_cold) lines_.evict();
    set.start();
    loop.run(lines_, loop.turns);
    set.stop();
    return set.measurement(LiveSet::Span::last, std::nullopt);
  }

  static void take_figure(const Measurement& measurement, const Expectation& expectation, Check& check) {
    const auto uncounted = std::ranges::find_if_not(measurement.counts, &EventCount::has_value);
    check.measured.reset();
    if (expectation.of == Expectation::Of::count) {
      if (uncounted == measurement.counts.end()) check.measured = static_cast<double>(measurement.counts[0].value);
    } else if (const MetricResult* metric = find_metric(measurement, expectation.metric, check.core_type)) {
      const double factor = expectation.of == Expectation::Of::rate ? static_cast<double>(measurement.time_ns) : 1;
      if (metric->value) check.measured = *metric->value * factor;
      check.reason = metric->reason;
    } else {
      check.reason = "this CPU's group has no such metric";
    }
    if (!check.measured && uncounted != measurement.counts.end()) check.reason = uncounted->reason;
  }

  static const MetricResult* find_metric(const Measurement& measurement, std::string_view pattern,
                                         std::string_view core_type) {
    const auto found = std::ranges::find_if(measurement.metrics, [&](const MetricResult& metric) {
      return metric.name.ends_with(')')
                 ? events::matches_wildcard(fmt::format("{} ({})", pattern, core_type), metric.name)
                 : events::matches_wildcard(pattern, metric.name);
    });
    return found != measurement.metrics.end() ? &*found : nullptr;
  }

  const events::Resolver& resolver_;
  std::vector<metrics::GroupSource> groups_;
  LinkedLines lines_;
};

/// Whether the group has events that this kind of core can count.
bool applies_to(const Expectation& expectation, const events::Resolver& resolver, const std::string& core_type) {
  if (core_type.empty() || expectation.of == Expectation::Of::count) return true;
  try {
    return std::ranges::any_of(metrics::load_group(expectation.subject, resolver).events, [&](const auto& event) {
      return event.encodings.empty() || std::ranges::any_of(event.encodings, [&](const events::Encoding& encoding) {
               return !encoding.hybrid || encoding.pmu == core_type;
             });
    });
  } catch (const Error&) {
    return true;  // The check will say why.
  }
}

}  // namespace

std::optional<double> Check::error() const { return measured ? std::optional{*measured / expected - 1} : std::nullopt; }

Check::Verdict Check::verdict() const {
  const auto share = error();
  return !share ? Verdict::unavailable : std::abs(*share) <= tolerance ? Verdict::right : Verdict::wrong;
}

std::string_view verdict_name(Check::Verdict verdict) {
  return verdict == Check::Verdict::right ? "right" : verdict == Check::Verdict::wrong ? "wrong" : "unavailable";
}

Verification verify_counts(const events::Resolver& resolver) {
  const events::Machine& machine = resolver.machine();
  const std::vector<int> allowed = kernel::allowed_cpus();
  const Verifier verifier{resolver};
  Verification result;
  for (const events::Pmu* pmu : machine.is_hybrid() ? machine.core_pmus() : std::vector<const events::Pmu*>{nullptr}) {
    const std::string core_type = pmu != nullptr ? pmu->name : "";
    if (pmu != nullptr) {
      const auto cpu = std::ranges::find_first_of(allowed, pmu->cpus);
      if (cpu == allowed.end() || !kernel::pin_thread(0, {&*cpu, 1})) continue;
    }
    for (const Expectation& expectation : expectations) {
      if (applies_to(expectation, resolver, core_type)) result.checks.push_back(verifier.check(expectation, core_type));
    }
  }
  static_cast<void>(kernel::pin_thread(0, allowed));
  const auto wrong = std::ranges::count(result.checks, Check::Verdict::wrong, &Check::verdict);
  if (wrong != 0) {
    result.ledger.add(
        {"counts-wrong",
         "{count} of {total:check} gave a wrong figure, so this machine's counts of those cannot be trusted",
         "try again while the machine is idle; in a virtual machine, ask whether its counters are passed through",
         {.count = static_cast<std::uint64_t>(wrong), .total = result.checks.size()}});
  }
  return result;
}

}  // namespace hodo::counting
