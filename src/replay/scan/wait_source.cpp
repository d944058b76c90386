#include "replay/scan/wait_source.hpp"

#include <algorithm>

#include "base/core/hash_map.hpp"
#include "base/core/parallel.hpp"
#include "base/core/prefetch.hpp"
#include "base/text/display.hpp"
#include "perfdata/time_order.hpp"
#include "replay/scan/scan.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {
namespace {

/// As a clock, so that its periods are shown as time, and with the fields that its samples have.
perf_event_attr attr_of_waits(const perfdata::EventList& events) {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  for (const Event& event : events.all()) attr.sample_type |= event.attr.sample_type & PERF_SAMPLE_CPU;
  return attr;
}

void load_binaries_until_kernel_is_ready(Scan& scan, std::span<const Wait> waits) {
  HashSet<std::uint64_t> seen;
  for (auto wait = waits.begin(); wait != waits.end() && scan.kernel_is_loading(); ++wait) {
    if (wait->stack.exists() && seen.insert(wait->stack.digest).second)
      scan.reader(0).load_user_code(wait->stack.position);
  }
}

}  // namespace

/// One reading of the switches.
class WaitSource::Pass final : WaitFinder::Listener {
 public:
  Pass(WaitSource& source, Scan& scan)
      : source_{source},
        history_{source.session_.history()},
        keeps_waits_{scan.wants(source.event_)},
        regions_follow_from_calls_{scan.columns().context &&
                                   source.session_.recording().header().metadata_value(perfdata::probes_key)},
        timer_{source.timer_.emplace(history_, scan.filter())},
        events_{source.session_.recording()},
        readers_(scan.workers(), {source.session_.recording().events(), events_, history_, scan.columns().offsets}),
        order_{source.session_.recording(), /*takes_switches=*/true},
        finder_{source.session_.recording(), events_, history_, *this},
        pool_{scan.workers()} {
    source.spans_.clear();
    source.sampled_times_ = finder_.sampled_times();
    source.readers_.clear();
    source.readers_.resize(scan.workers());
  }

  [[nodiscard]] bool has_more() const { return has_more_; }

  /// Side by side: adds to `found` the waits of the samples that the last round read, reads more, and runs `others`.
  void run_round(std::size_t other_count, const std::function<void(unsigned worker, std::size_t task)>& others) {
    constexpr std::size_t most_batches = 8;
    const std::size_t batches = order_.begin_round(std::min(2 * readers_.size(), most_batches));
    pool_.run(2 + batches + other_count, [&](unsigned worker, std::size_t task) {
      if (task == 0) return find(/*is_all_read=*/batches == 0);
      // Again among many others, as waits that were held for the kernel's symbols bring back the pages of their stacks.
      if (task % 32 == 1) order_.release_earlier_rounds();
      if (task == 1) return;
      if (task - 2 >= batches) return others(worker, task - 2 - batches);
      order_.read(task - 2, [&](const auto& record, Moment moment, auto& samples) {
        readers_[worker].read(record, moment.time, moment.position, samples);
      });
    });
    // A CPU's samples are held until the others' come, and then all are due at once. Taken a little faster than they
    // are read, their waits stay in the CPU's cache, and each round has work of every kind.
    const std::size_t count = order_.end_round();
    most_a_round_ = std::max(most_a_round_, count + count / 4);
  }

  std::vector<Wait> found;

 private:
  void find(bool is_all_read) {
    if (!has_more_) return;
    const bool took_all = order_.hand_out([&](const SchedSample& sample) { finder_.take(sample); }, most_a_round_);
    if (!took_all || !is_all_read || finder_.take_rest()) return;
    has_more_ = false;
    // Between the calls that were kept, nothing is known of a thread.
    if (!source_.session_.recording().header().kept_calls()) source_.spans_ = finder_.take_threads();
    source_.recording_cost_ns_ = finder_.recording_cost_ns();
    finder_.add_warnings(source_.ledger_);
  }

  void ran(std::uint32_t thread, Timestamp start, Timestamp end, Cpu cpu, std::uint32_t region) override {
    timer_.add_run(finder_.threads()[thread], thread, start, end, cpu, region);
  }
  void waited(const Wait& wait) override {
    expect_more(found);
    Wait& added = found.emplace_back(wait);
    if (regions_follow_from_calls_) added.region = history_.calls().region_at(wait.tid, wait.start);
    timer_.add_wait(added);
    if (!keeps_waits_) found.pop_back();
  }

  WaitSource& source_;
  const History& history_;
  bool keeps_waits_;
  bool regions_follow_from_calls_;
  bool has_more_ = true;
  std::size_t most_a_round_ = 1 << 12;
  ThreadTimer& timer_;
  SchedEvents events_;
  std::vector<SchedSampleReader> readers_;
  perfdata::TimeOrder<SchedSample> order_;
  WaitFinder finder_;
  ThreadPool pool_;
};

WaitSource::WaitSource(Session& session)
    : session_{session}, event_{session.add_event("off-cpu", attr_of_waits(session.recording().events()))} {
  event_.is_wait = true;
}

WaitReader& WaitSource::reader(Scan& scan, unsigned worker) {
  if (!readers_[worker])
    readers_[worker] = std::make_unique<WaitReader>(session_.recording(), scan.reader(worker), event_);
  return *readers_[worker];
}

void WaitSource::read_unordered(Scan& scan) {
  constexpr std::size_t most_waiting = 1 << 17;
  constexpr std::size_t batch = 512;
  constexpr std::size_t lead = 4;
  Pass pass{*this, scan};
  std::vector<Wait> waits;
  // Untouched pages cost nothing, and growing would touch twice as many.
  for (auto* list : {&waits, &pass.found})
    list->reserve(std::min<std::size_t>(most_waiting + most_waiting / 2, session_.recording().data().size() / 64));
  while (pass.has_more() || !pass.found.empty()) {
    waits.clear();
    if (!pass.has_more()) load_binaries_until_kernel_is_ready(scan, pass.found);
    // Naming cannot begin without the kernel's symbols, so meanwhile more are found.
    if (!pass.has_more() || !scan.kernel_is_loading() || pass.found.size() >= most_waiting) waits.swap(pass.found);
    pass.run_round((waits.size() + batch - 1) / batch, [&](unsigned worker, std::size_t task) {
      const auto own = std::span{waits}.subspan(task * batch, std::min(batch, waits.size() - task * batch));
      WaitReader& own_reader = reader(scan, worker);
      for (const Wait& wait : own) {
        if (&wait + lead <= &own.back()) own_reader.expect((&wait)[lead]);
        if (wait.start < wait.woken) own_reader.read_blocked(wait, scan.gate(worker));
        if (wait.woken < wait.end) own_reader.read_runnable(wait, scan.gate(worker));
      }
    });
  }
}

void WaitSource::begin_listing(Scan& scan) {
  Pass pass{*this, scan};
  while (pass.has_more()) pass.run_round(0, {});
  waits_ = std::move(pass.found);
  by_time_.clear();
  for (std::size_t index = 0; index < waits_.size(); ++index) {
    if (waits_[index].start < waits_[index].woken) by_time_.push_back({waits_[index].start, 2 * index});
    if (waits_[index].woken < waits_[index].end) by_time_.push_back({waits_[index].woken, 2 * index + 1});
  }
  std::ranges::sort(by_time_);
  unlisted_ = by_time_;
}

void WaitSource::read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) {
  for (const Moment listed : samples) {
    const Wait& wait = waits_[listed.position / 2];
    listed.position % 2 == 0 ? reader(scan, worker).read_blocked(wait, sink)
                             : reader(scan, worker).read_runnable(wait, sink);
  }
}

std::vector<store::ThreadTime> WaitSource::threads() const {
  return timer_ ? timer_->by_thread(spans_) : std::vector<store::ThreadTime>{};
}

store::AllThreadsTime WaitSource::all_threads() const {
  return timer_ ? timer_->sum(spans_.size()) : store::AllThreadsTime{};
}

void WaitSource::add_figures_to(store::Account& account) const {
  constexpr std::uint64_t least_notable_ns = 10'000'000;
  account.ledger.merge(ledger_);
  account.recording_cost_ns = recording_cost_ns_;
  const perfdata::Index& index = session_.recording().index();
  const std::uint64_t duration_ns = index.last_sample_time - index.first_sample_time;
  if (recording_cost_ns_.value_or(0) < std::max(least_notable_ns, duration_ns / 20)) return;
  account.ledger.add({"recording-cost",
                      "recording the waits took at least {detail} of the threads' own time, {share} of the recording's "
                      "length, which counts as running",
                      "its threads switch very often; for their speed alone, record without --off-cpu",
                      {.count = *recording_cost_ns_,
                       .total = duration_ns,
                       .detail = duration_text(static_cast<double>(*recording_cost_ns_))}});
}

}  // namespace hodo::replay
