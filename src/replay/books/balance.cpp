#include "replay/books/balance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/core/arithmetic.hpp"
#include "replay/books/measurements.hpp"

namespace hodo::replay {
namespace {

constexpr double notable_share = 0.03;
/// Every thread ends between two samples on each CPU, so a few periods are always missing.
constexpr double notable_periods = 5;
/// Past this many for one event, each takes the place of several samples.
constexpr std::uint64_t most_stand_ins = 1 << 18;

using Shares = std::vector<double>;

double real(std::uint64_t number) { return static_cast<double>(number); }
double sum_of(const Shares& shares) { return std::accumulate(shares.begin(), shares.end(), 0.0); }

/// Whole parts of `total` in the proportions of `shares`, which must not all be 0 unless it is. Rounding favours none.
std::vector<std::uint64_t> apportion(std::uint64_t total, const Shares& shares) {
  const double whole = sum_of(shares);
  std::vector<std::uint64_t> parts;
  parts.reserve(shares.size());
  double passed = 0;
  std::uint64_t given = 0;
  for (const double share : shares) {
    passed += share;
    const auto due =
        passed >= whole ? total : std::min(total, static_cast<std::uint64_t>(real(total) * (passed / whole)));
    parts.push_back(due - std::exchange(given, due));
  }
  return parts;
}

/// The part of a thread's life for which it had one name.
struct Phase {
  Pid pid = no_pid;
  Tid tid = no_tid;
  Timestamp start{};
  Timestamp end{};
  const Comm* comm = nullptr;
  Weight sampled;
};

/// One event's book. Its lists have an element for each life or each phase, and then one for unknown threads.
class Balancer {
 public:
  Balancer(const Event& event, const History& history, const Measurements& measurements, const ThreadLives& lives,
           std::span<const Weight> sampled)
      : event_{event},
        measurements_{measurements},
        lives_{lives},
        book_{.event = event.id},
        gaps_(lives.all().size() + 1) {
    Weight all;
    for (const Weight& weight : sampled) all += weight;
    book_.sampled = all.period;
    const auto& attr = event.attr;
    const std::uint64_t planned = !attr.freq         ? attr.sample_period
                                  : event.is_clock() ? 1'000'000'000 / std::max<std::uint64_t>(attr.sample_freq, 1)
                                                     : 1;
    period_ = std::max<std::uint64_t>(all.samples > 0 ? all.period / all.samples : planned, 1);
    for (const ThreadLife& life : lives.all()) add_life(life, history, sampled);
    comms_.push_back(history.intern("[unknown]"));
    sampled_.push_back(sampled.back());
    phases_.push_back({no_pid, no_tid, start_of({}), end_of({}), comms_.back(), sampled.back()});
  }

  void add_to(Balance& balance) && {
    measure();
    find_gaps();
    auto missing = share_out(book_.missing());
    const auto in_kernel = set_other_mode_aside(missing);
    judge();
    for (std::size_t life = 0; life < lives_.all().size(); ++life) note_ending(life, missing[life]);
    std::ranges::transform(missing, in_kernel, missing.begin(), std::minus{});
    const std::array parts{by_phase(missing), by_phase(in_kernel)};
    for (std::size_t phase = 0; phase < phases_.size(); ++phase)
      add_to_command(phases_[phase], parts[0][phase] + parts[1][phase]);
    for (auto& [comm, command] : commands_) book_.commands.push_back(std::move(command));
    std::ranges::sort(book_.commands, [](const auto& a, const auto& b) {
      return std::pair{b.sampled + b.missing, a.name} < std::pair{a.sampled + a.missing, b.name};
    });
    if (book_.is_shown) {
      for (const bool is_kernel : {false, true}) add_stand_ins(parts[is_kernel ? 1 : 0], is_kernel, balance.stand_ins);
    }
    balance.books.push_back(std::move(book_));
  }

 private:
  [[nodiscard]] Timestamp start_of(const ThreadLife& life) const {
    return std::clamp(life.born, measurements_.start, std::max(measurements_.start, measurements_.end));
  }
  [[nodiscard]] Timestamp end_of(const ThreadLife& life) const {
    return std::max(start_of(life), std::min(life.ended.value_or(measurements_.end), measurements_.end));
  }
  [[nodiscard]] const std::map<Tid, std::uint64_t>& counts() const { return measurements_.counts.at(event_.id); }

  void add_life(const ThreadLife& life, const History& history, std::span<const Weight> sampled) {
    Weight& all = sampled_.emplace_back();
    Timestamp start = start_of(life);
    for (std::size_t index = 0; index <= life.renamings.size(); ++index) {
      const bool is_last = index == life.renamings.size();
      const Timestamp last = is_last ? end_of(life) : life.renamings[index] - 1U;
      const Timestamp end = std::clamp(last, start, end_of(life));
      phases_.push_back({life.pid, life.tid, std::exchange(start, end), end,
                         history.thread_at(life.pid, life.tid, {last, UINT64_MAX}).comm, sampled[phases_.size()]});
      all += phases_.back().sampled;
    }
    comms_.push_back(phases_.back().comm);
  }

  void measure() {
    for (const auto& [founder, count] : counts()) counted_ += count;
    book_.measured = counted_;
    if (!event_.is_clock()) return;
    // A clock runs on while a hypervisor has the CPU, and stops before a process frees its memory.
    const bool uses_cpu_time = measurements_.cpu_time_is_exact || has_detached();
    book_.measured = std::max({less_by(counted_, measurements_.stolen_ns), std::min(book_.sampled, counted_),
                               uses_cpu_time ? measurements_.cpu_time.total_ns() : 0});
  }

  /// The most of a clock's count that can be in the mode which it does not sample. The kernel splits CPU time between
  /// the modes by where its ticks fall, which says little of short threads, so this is only a bound.
  [[nodiscard]] double most_in_other_mode() const {
    const CpuTime& cpu = measurements_.cpu_time;
    if (cpu.total_ns() == 0) return INFINITY;
    const double share = real(event_.attr.exclude_kernel ? cpu.system_ns : cpu.user_ns) / real(cpu.total_ns());
    // Times from /proc come in steps of 10 ms, however often the kernel ticks.
    const double step =
        real(std::max<std::uint64_t>(measurements_.tick_ns, measurements_.cpu_time_is_exact ? 0 : 10'000'000));
    return share * real(book_.measured) + 2 * step + 3 * std::sqrt(step * real(book_.measured) * share * (1 - share));
  }

  /// A clock counts both modes whichever it samples. Ending between two samples explains a period of what a thread
  /// lacks, and the rest is taken for the other mode. That leaves the books if the user chose the mode. If the kernel
  /// was withheld it stays, and its parts are returned.
  std::vector<std::uint64_t> set_other_mode_aside(std::vector<std::uint64_t>& missing) {
    std::vector<std::uint64_t> parts(missing.size());
    if (!event_.is_clock() || !(event_.attr.exclude_kernel || event_.attr.exclude_user)) return parts;
    Shares beyond(missing.size());
    for (std::size_t life = 0; life < missing.size(); ++life) {
      const bool is_detached = life < lives_.all().size() && lives_.all()[life].was_detached;
      beyond[life] = is_detached ? 0 : real(less_by(missing[life], period_));
    }
    const auto other = static_cast<std::uint64_t>(std::min(sum_of(beyond), most_in_other_mode()));
    if (other > 0) parts = apportion(other, beyond);
    for (std::size_t life = 0; life < missing.size(); ++life) parts[life] = std::min(parts[life], missing[life]);
    const std::uint64_t sum = std::accumulate(parts.begin(), parts.end(), std::uint64_t{0});
    if (measurements_.kernel_was_withheld && event_.attr.exclude_kernel) {
      book_.in_kernel = sum;
      return parts;
    }
    book_.measured -= sum;
    for (std::size_t life = 0; life < missing.size(); ++life) missing[life] -= std::exchange(parts[life], 0);
    return parts;
  }

  void judge() {
    // At a frequency, the first few periods may be anything.
    constexpr std::uint64_t enough_periods = 100;
    const auto is_notable = [&](std::uint64_t part) {
      return real(part) > std::max(notable_periods * real(period_), notable_share * real(book_.measured));
    };
    const bool is_oversampled =
        book_.measured > enough_periods * period_ && is_notable(less_by(book_.sampled, book_.measured));
    book_.is_doubtful = is_notable(book_.missing() - book_.in_kernel) || is_oversampled;
    book_.is_shown = is_notable(book_.missing());
  }

  [[nodiscard]] bool has_detached() const { return std::ranges::any_of(lives_.all(), &ThreadLife::was_detached); }

  /// What a thread must be expected to lack for ending between two samples.
  [[nodiscard]] double expected_tail(std::size_t index) const {
    if (index == lives_.all().size()) return 0;
    const ThreadLife& life = lives_.all()[index];
    if (raw(life.tid) == 0) return 0;
    const double lived_ns = real(end_of(life) - start_of(life));
    const double tail = real(period_) / 2;
    if (event_.is_clock()) return std::clamp(lived_ns - real(sampled_[index].period), 0.0, tail);
    return lived_ns == 0      ? 0
           : event_.attr.freq ? tail * std::min(1.0, 2e-9 * lived_ns * real(event_.attr.sample_freq))
                              : tail;
  }

  /// A thread that reported its count lacks exactly the difference. The others share what is left of their founder's.
  void find_gaps() {
    const auto founder_of = [&](std::size_t life) {
      const bool is_known = life < lives_.all().size() && counts().contains(lives_.all()[life].founder);
      return is_known               ? lives_.all()[life].founder
             : counts().size() == 1 ? counts().begin()->first
                                    : Measurements::all_threads;
    };
    std::map<Tid, double> rest;
    for (const auto& [founder, count] : counts()) rest[founder] = real(count);
    std::vector<bool> has_reported(gaps_.size());
    for (const auto& [event, life, value] : lives_.counts()) {
      if (event != event_.id) continue;
      has_reported[life] = true;
      gaps_[life] += real(value);
      rest[founder_of(life)] -= real(value);
    }
    std::map<Tid, std::vector<std::size_t>> silent;
    for (std::size_t life = 0; life < gaps_.size(); ++life) {
      (has_reported[life] ? gaps_[life] : rest[founder_of(life)]) -= real(sampled_[life].period);
      if (!has_reported[life]) silent[founder_of(life)].push_back(life);
    }
    for (const auto& [founder, members] : silent) share_among(members, rest[founder], founder);
  }

  void share_among(const std::vector<std::size_t>& members, double gap, Tid founder) {
    // Whole CPUs have no tails, and nothing says whose the missing samples were.
    if (founder == Measurements::whole_cpus) {
      gaps_.back() += gap;
      return;
    }
    double tails = 0;
    double samples = 0;
    for (const std::size_t life : members) {
      tails += expected_tail(life);
      samples += real(sampled_[life].period);
    }
    // A thread that moves between CPUs has a tail on each. Any more has been lost, most likely by the busiest threads.
    const double in_tails = samples == 0 ? gap : std::min(gap, 4 * tails);
    for (const std::size_t life : members) {
      gaps_[life] = (tails > 0 ? in_tails * expected_tail(life) / tails : 0) +
                    (samples > 0 ? (gap - in_tails) * real(sampled_[life].period) / samples : 0);
    }
  }

  /// The kernel may hand a running period from one thread to another, which then has more samples than its count. So
  /// gaps are first settled within each command.
  std::vector<std::uint64_t> share_out(std::uint64_t missing) {
    HashMap<const Comm*, std::pair<double, double>> net_and_gross;
    for (std::size_t life = 0; life < gaps_.size(); ++life) {
      auto& [net, gross] = net_and_gross[comms_[life]];
      net += gaps_[life];
      gross += gaps_[life] = std::max(gaps_[life], 0.0);
    }
    for (std::size_t life = 0; life < gaps_.size(); ++life) {
      const auto [net, gross] = net_and_gross[comms_[life]];
      gaps_[life] *= net > 0 ? net / gross : 0;
    }
    add_uncounted_time(real(missing) - sum_of(gaps_));
    if (sum_of(gaps_) <= 0) gaps_.back() = 1;
    return apportion(missing, gaps_);
  }

  /// CPU time that no counter saw is that of the detached programs. Without any, it is what threads took to end, which
  /// grows with what they had done.
  void add_uncounted_time(double time_ns) {
    const bool to_detached = has_detached();
    Shares shares(lives_.all().size());
    std::set<std::string_view> names;
    for (std::size_t index = 0; index < shares.size(); ++index) {
      const ThreadLife& life = lives_.all()[index];
      if (life.was_detached) names.insert(comms_[index]->name);
      if (to_detached ? life.was_detached : life.ended.has_value())
        shares[index] = to_detached ? 1 : gaps_[index] + real(sampled_[index].period + period_);
    }
    const double whole = sum_of(shares);
    for (std::size_t index = 0; index < shares.size() && whole > 0; ++index)
      gaps_[index] += std::max(time_ns, 0.0) * shares[index] / whole;
    book_.detached = fmt::format("{}", fmt::join(names, ", "));
  }

  /// A thread's last phase lacks its tail. Each lacks the rest in proportion to its samples, but for a clock no more
  /// than the time that those leave of it.
  [[nodiscard]] std::vector<std::uint64_t> by_phase(const std::vector<std::uint64_t>& missing) const {
    std::vector<std::uint64_t> parts;
    parts.reserve(phases_.size());
    Shares shares;
    for (std::size_t index = 0; index < lives_.all().size(); ++index) {
      const ThreadLife& life = lives_.all()[index];
      shares.clear();
      for (const Phase& phase : std::span{phases_}.subspan(life.first_phase, life.renamings.size() + 1)) {
        const std::uint64_t room =
            event_.is_clock() ? less_by(phase.end - phase.start, phase.sampled.period) : UINT64_MAX;
        shares.push_back(real(std::min(phase.sampled.period, room)));
      }
      const std::uint64_t rest = life.was_detached || sum_of(shares) == 0 ? 0 : less_by(missing[index], period_);
      std::ranges::copy(apportion(rest, shares), std::back_inserter(parts));
      parts.back() += missing[index] - rest;
    }
    parts.push_back(missing.back());
    return parts;
  }

  void note_ending(std::size_t life, std::uint64_t missing) {
    if (!lives_.all()[life].ended || missing == 0) return;
    book_.short_threads += sampled_[life].samples == 0 ? 1 : 0;
    book_.at_thread_ends += std::min(missing, 2 * period_);
  }

  void add_to_command(const Phase& phase, std::uint64_t missing) {
    if (phase.sampled.samples == 0 && missing == 0) return;
    auto& command = commands_[phase.comm];
    command.name = phase.comm->name;
    command.sampled += phase.sampled.period;
    command.missing += missing;
  }

  /// The time of the `number`th of `count` stand-ins of a thread: where records were lost, and otherwise anywhere.
  [[nodiscard]] Timestamp time_for(const Phase& phase, std::uint64_t number, std::uint64_t count) const {
    const auto& losses = lives_.losses();
    const auto lost_until = [&](Timestamp time) {
      const auto later = std::ranges::upper_bound(losses, time, {}, [](const auto& loss) { return loss.first; });
      return later == losses.begin() ? 0 : later[-1].second;
    };
    const auto part_of = [](std::uint64_t whole, std::uint64_t nth, std::uint64_t of) {
      return static_cast<std::uint64_t>(Uint128{whole} * (2 * nth + 1) / (2 * Uint128{of}));
    };
    const std::uint64_t lost_before = lost_until(phase.start);
    const std::uint64_t lost = less_by(lost_until(phase.end), lost_before);
    const std::uint64_t at_losses = std::min(count, lost);
    if (number >= at_losses)
      return phase.start + part_of(phase.end - phase.start, number - at_losses, count - at_losses);
    const auto loss = std::ranges::upper_bound(losses, lost_before + part_of(lost, number, at_losses), {},
                                               [](const auto& entry) { return entry.second; });
    return loss == losses.end() ? phase.end : loss->first;
  }

  /// As in sampling, a thread that lacks less than a period may get a stand-in or none. Each command's sum is exact.
  void add_stand_ins(const std::vector<std::uint64_t>& missing, bool is_kernel, std::vector<StandIn>& stand_ins) const {
    const std::uint64_t step = std::max(period_, book_.missing() / most_stand_ins);
    HashMap<const Comm*, std::pair<std::uint64_t, std::size_t>> owed_and_last;
    for (std::size_t index = 0; index < missing.size(); ++index) {
      if (missing[index] > 0) owed_and_last[phases_[index].comm].second = index;
    }
    for (std::size_t index = 0; index < missing.size(); ++index) {
      if (missing[index] == 0) continue;
      const Phase& phase = phases_[index];
      auto& [owed, last] = owed_and_last[phase.comm];
      owed += missing[index];
      const std::uint64_t count = std::max<std::uint64_t>(owed / step, index == last ? 1 : 0);
      for (std::uint64_t number = 0; number < count; ++number) {
        const std::uint64_t period = index == last && number + 1 == count ? owed : step;
        owed -= period;
        stand_ins.push_back(
            {time_for(phase, number, count), period, event_.id, phase.pid, phase.tid, phase.comm, is_kernel});
      }
    }
  }

  const Event& event_;
  const Measurements& measurements_;
  const ThreadLives& lives_;
  std::vector<Weight> sampled_;
  std::vector<Phase> phases_;
  store::Book book_;
  std::uint64_t counted_ = 0;
  std::uint64_t period_ = 1;        ///< The mean.
  std::vector<const Comm*> comms_;  ///< The last of each life.
  Shares gaps_;
  HashMap<const Comm*, store::Book::Command> commands_;
};

}  // namespace

Balance balance_books(const perfdata::Recording& recording, const History& history, unsigned workers) {
  Balance balance;
  if (!recording.header().metadata_value(perfdata::counted_key)) return balance;
  const Measurements measurements = Measurements::of(recording);
  const ThreadLives lives{recording};
  const auto sampled = sum_samples(recording, measurements, lives, workers);
  for (const auto& [event, counts] : measurements.counts)
    Balancer{recording.events().all()[raw(event)], history, measurements, lives, sampled[raw(event)]}.add_to(balance);
  for (store::Book& book : balance.books)
    book.seeks_short_threads = recording.header().metadata_value(perfdata::short_threads_key).has_value();
  std::ranges::stable_sort(balance.stand_ins, {}, &StandIn::time);
  return balance;
}

}  // namespace hodo::replay
