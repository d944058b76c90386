#include "analysis/waits.hpp"

#include <algorithm>
#include <map>

#include "analysis/critical_path.hpp"
#include "analysis/own_functions.hpp"
#include "base/text/text.hpp"
#include "results/histogram.hpp"

namespace hodo::analysis {
namespace {

using perfdata::WaitCause;

struct RowSum {
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t max_ns = 0;
  std::string_view system_call;
  KeptStack stack;
  WakerSums wakers;
  results::Buckets buckets{};

  void add(const RowSum& other) {
    count += other.count;
    total_ns += other.total_ns;
    if (other.max_ns > max_ns)
      std::tie(max_ns, system_call, stack) = std::tie(other.max_ns, other.system_call, other.stack);
    wakers.add(other.wakers);
    std::ranges::transform(buckets, other.buckets, buckets.begin(), std::plus{});
  }
};

struct LongWait {
  profile::SingleWait facts;  ///< With no texts.
  const store::Comm* comm = nullptr;
  const store::Function* function = nullptr;
  std::optional<WakerSums::Identity> waker;
  KeptStack stack;
  KeptStack waker_stack;

  friend bool operator<(const LongWait& a, const LongWait& b) {
    return std::tie(b.facts.duration_ns, a.facts.start, a.facts.tid) <
           std::tie(a.facts.duration_ns, b.facts.start, b.facts.tid);
  }
};

class alignas(64) WaitSummer final : public store::SampleSink {
 public:
  explicit WaitSummer(const WaitsRequest& request) : request_{request} {}

  void add(const store::Sample& sample) override {
    const store::WaitDetails& wait = *sample.wait;
    Target& target = recent_[wait.digest >> (64 - recent_bits)];
    if (wait.digest == 0 || wait.digest != target.digest) target = target_of(sample);
    const store::Function& function = *target.function;
    RowSum& row = *target.row;
    ++row.count;
    row.total_ns += sample.period;
    ++row.buckets[results::bucket_of(sample.period)];
    if (target.waker != nullptr) target.waker->add(sample.period, wait.waker_stack);
    if (sample.period > row.max_ns) {
      row.max_ns = sample.period;
      row.system_call = wait.system_call;
      row.stack.assign(sample.stack);
    }
    if (request_.critical_path)
      links.push_back({sample.tid, wait.waker, sample.time, sample.time + sample.period, wait.cause, &function});
    if (request_.longest == 0 ||
        (longest.size() == request_.longest && sample.period < longest.front().facts.duration_ns))
      return;
    LongWait& added = longest.emplace_back(LongWait{{.pid = sample.pid,
                                                     .tid = sample.tid,
                                                     .start = sample.time,
                                                     .duration_ns = sample.period,
                                                     .cause = wait.cause,
                                                     .waker_tid = wait.waker},
                                                    sample.comm,
                                                    &function,
                                                    WakerSums::Identity::of(wait, functions_)});
    added.stack.assign(sample.stack);
    added.waker_stack.assign(wait.waker_stack);
    std::push_heap(longest.begin(), longest.end());
    if (longest.size() <= request_.longest) return;
    std::pop_heap(longest.begin(), longest.end());
    longest.pop_back();
  }

  HashMap<std::pair<const store::Function*, WaitCause>, std::unique_ptr<RowSum>> rows;
  std::vector<LongWait> longest;  ///< A heap, with the shortest first.
  std::vector<PathLink> links;

 private:
  /// Where waits of one digest are summed.
  struct Target {
    std::uint64_t digest = 0;
    const store::Function* function = nullptr;
    RowSum* row = nullptr;
    WakerSums::Sum* waker = nullptr;
  };
  static constexpr unsigned recent_bits = 12;

  Target target_of(const store::Sample& sample) {
    const store::Function& function = functions_.of(sample);
    auto& row = rows[{&function, sample.wait->cause}];
    if (!row) row = std::make_unique<RowSum>();
    const auto waker = WakerSums::Identity::of(*sample.wait, functions_);
    return {sample.wait->digest, &function, row.get(), waker ? &row->wakers.of(*waker) : nullptr};
  }

  const WaitsRequest& request_;
  OwnFunctions functions_;
  std::array<Target, 1 << recent_bits> recent_;
};

std::vector<profile::WaitRow> join_rows(const std::deque<WaitSummer>& summers) {
  std::map<std::pair<std::string_view, WaitCause>, RowSum> by_name;
  for (const WaitSummer& summer : summers) {
    for (const auto& [key, sum] : summer.rows) by_name[{key.first->name, key.second}].add(*sum);
  }
  std::vector<profile::WaitRow> rows;
  rows.reserve(by_name.size());
  for (const auto& [key, sum] : by_name) {
    rows.push_back({std::string{key.first}, key.second, sum.count, sum.total_ns,
                    results::percentile(sum.buckets, 0.99, sum.max_ns), sum.max_ns, std::string{sum.system_call},
                    sum.stack.names(), sum.wakers.named()});
  }
  std::ranges::stable_sort(rows, std::greater{}, &profile::WaitRow::total_ns);
  return rows;
}

std::vector<profile::SingleWait> join_longest(const std::deque<WaitSummer>& summers, std::size_t most) {
  std::vector<LongWait> all;
  for (const WaitSummer& summer : summers) all.insert(all.end(), summer.longest.begin(), summer.longest.end());
  std::sort(all.begin(), all.end());
  std::vector<profile::SingleWait> longest;
  for (const LongWait& wait : std::span{all}.first(std::min(most, all.size()))) {
    profile::SingleWait& named = longest.emplace_back(wait.facts);
    named.comm = wait.comm->name;
    named.symbol = wait.function->name;
    named.stack = wait.stack.names();
    if (wait.waker) named.waker.emplace(wait.waker->named()).stack = wait.waker_stack.names();
  }
  return longest;
}

}  // namespace

profile::Waits sum_waits(replay::Session& session, const WaitsRequest& request) {
  replay::Query query = request.query;
  query.filter.event = "off-cpu";
  query.columns.stacks = query.columns.kernel_names = query.columns.wait_causes = query.columns.context =
      query.skips_samples = true;
  query.columns.inlined_in_libc = false;
  query.rejected = replay::Query::Keep::none;
  std::deque<WaitSummer> summers;
  while (summers.size() < session.workers()) summers.emplace_back(request);
  const store::Account account = session.scan(query, {store::pointers_to(summers)});
  profile::Waits waits{.rows = join_rows(summers),
                       .longest = join_longest(summers, request.longest),
                       .all_threads = session.all_threads_time(),
                       .recording_cost_ns = account.recording_cost_ns,
                       .ledger = account.ledger};
  if (request.lists_threads || request.critical_path) waits.threads = session.thread_times();
  if (waits.rows.empty() && waits.all_threads.count == 0 && !query.filter.empty()) {
    waits.ledger.add({"no-match", "the filters match no thread at any time",
                      "'hodo waits --format json' lists the threads, with the start_ns and wall_ns of each"});
  }
  if (request.critical_path) {
    std::vector<PathLink> links;
    for (WaitSummer& summer : summers) std::ranges::copy(std::exchange(summer.links, {}), std::back_inserter(links));
    const auto command =
        parse_unsigned(session.recording().header().metadata_value(perfdata::command_pid_key).value_or(""));
    waits.critical_path = critical_path(session.times_of_waits(), std::move(links), waits.threads,
                                        command ? Tid{static_cast<std::int32_t>(*command)} : no_tid);
  }
  return waits;
}

}  // namespace hodo::analysis
