#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <exception>
#include <hodo/sampler.hpp>
#include <list>
#include <mutex>
#include <thread>

#include "base/core/error.hpp"
#include "base/io/unique_fd.hpp"
#include "kernel/signals.hpp"
#include "sampling/own_plan.hpp"
#include "sampling/sample_file.hpp"
#include "sampling/sampled_thread.hpp"

namespace hodo {

using kernel::BlockedSignals;

/// Every method is called with SIGTRAP blocked: a thread that was held while it owned a mutex here would never be
/// restarted.
class Sampler::State {
 public:
  explicit State(SamplerOptions options)
      : options_{std::move(options)}, plan_{sampling::plan_own_sampling(options_)}, retired_totals_{plan_} {
    if (!wake_) throw system_error("cannot make a sampler", errno);
    if (!options_.output.empty()) file_.emplace(plan_, options_.output);
    if (!delivers()) return;
    const auto inherited_by_thread = BlockedSignals::all();
    consumer_ = std::thread{[this] { consume(); }};
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    ending_ = true;
    ::eventfd_write(wake_.get(), 1);
    if (consumer_.joinable()) consumer_.join();
    try {
      stop();
      if (file_) finish_file();
    } catch (...) {  // NOLINT(bugprone-empty-catch): a program that wants to hear of failures calls stop() itself.
    }
  }

  [[nodiscard]] bool belongs_to_this_process() const { return owner_ == ::getpid(); }

  void add_thread(pid_t tid) {
    const std::lock_guard lock{threads_mutex_};
    add_thread_locked(tid);
  }

  void remove_thread(pid_t tid) {
    const std::lock_guard lock{threads_mutex_};
    const auto found = find_thread(tid);
    if (found == threads_.end()) throw Error{fmt::format("cannot remove thread {}", tid), "it was not added"};
    found->close();
    if (delivers()) ::eventfd_write(wake_.get(), 1);
  }

  void start() {
    const std::lock_guard lock{threads_mutex_};
    if (threads_added_ == 0) add_thread_locked(::gettid());
    running_ = true;
    for (auto& thread : threads_) thread.start();
  }

  void stop() {
    {
      const std::lock_guard lock{threads_mutex_};
      running_ = false;
      for (auto& thread : threads_) thread.stop();
    }
    if (!delivers()) return;
    const std::lock_guard lock{delivery_mutex_};
    if (failure_) std::rethrow_exception(failure_);
    deliver(true);
  }

  bool wait(std::chrono::milliseconds timeout) {
    refuse_if_delivering("wait");
    pollfd wake{wake_.get(), POLLIN, 0};
    return TEMP_FAILURE_RETRY(
               ::poll(&wake, 1, static_cast<int>(std::clamp<std::int64_t>(timeout.count(), 0, INT_MAX)))) > 0;
  }

  std::span<const Sample> take() {
    refuse_if_delivering("take");
    const std::lock_guard lock{delivery_mutex_};
    collect(true);
    return batch_;
  }

  void restart() {
    const std::lock_guard lock{threads_mutex_};
    for (auto& thread : threads_) thread.restart();
  }

  SamplingSummary summary() { return summarize(plan_, totals()); }

  sampling::Totals totals() {
    const std::lock_guard lock{threads_mutex_};
    auto totals = retired_totals_;
    for (auto& thread : threads_) thread.add_totals_to(totals);
    return totals;
  }

 private:
  [[nodiscard]] bool delivers() const { return options_.on_batch || !options_.output.empty(); }

  void refuse_if_delivering(std::string_view method) const {
    if (!delivers()) return;
    throw UsageError{fmt::format("cannot {} samples", method), "they go to on_batch or to the output file"};
  }

  std::list<sampling::SampledThread>::iterator find_thread(pid_t tid) {
    return std::find_if(threads_.begin(), threads_.end(),
                        [&](const auto& thread) { return thread.tid() == tid && !thread.is_closed(); });
  }

  void add_thread_locked(pid_t tid) {
    const auto failure = fmt::format("cannot add thread {}", tid);
    // Another process would die of the signal.
    if (::tgkill(owner_, tid, 0) != 0) throw Error{failure, "it is no thread of this process", "use 'hodo record'"};
    if (find_thread(tid) != threads_.end()) throw Error{failure, "it has been added already"};
    auto& thread = threads_.emplace_back(plan_, options_, tid, threads_added_, wake_.get());
    ++threads_added_;
    if (running_) thread.start();
  }

  /// Fills `batch_` and the file from the threads that are handing over or have been removed, or from all.
  void collect(bool from_all) {
    eventfd_t hand_overs = 0;
    ::eventfd_read(wake_.get(), &hand_overs);
    batch_.clear();
    retired_.clear();
    const std::lock_guard lock{threads_mutex_};
    for (auto next = threads_.begin(); next != threads_.end();) {
      const auto thread = next++;
      if (!from_all && !thread->is_handing_over() && !thread->is_closed()) continue;
      auto& buffer = thread->take();
      buffer.append_samples(batch_);
      if (file_) file_->add(buffer.overflows());
      if (!thread->is_closed()) continue;
      thread->add_totals_to(retired_totals_);
      retired_.splice(retired_.end(), threads_, thread);
    }
  }

  void deliver(bool from_all) {
    collect(from_all);
    if (!options_.hold) restart();
    if (options_.on_batch && !batch_.empty()) options_.on_batch(batch_);
    if (file_) file_->commit();
    restart();
  }

  void consume() {
    const bool only_writes = !options_.on_batch;
    constexpr int write_interval_ms = 100;
    while (!ending_) {
      pollfd wake{wake_.get(), POLLIN, 0};
      ::poll(&wake, 1, only_writes ? write_interval_ms : -1);
      const std::lock_guard lock{delivery_mutex_};
      if (ending_) return;
      try {
        deliver(only_writes);
      } catch (...) {
        failure_ = std::current_exception();
        const std::lock_guard threads_lock{threads_mutex_};
        running_ = false;
        for (auto& thread : threads_) thread.close();  // Nobody is left to restart a held one.
        return;
      }
    }
  }

  void finish_file() {
    perfdata::Notes notes;
    const auto all = totals();
    note_totals(notes, plan_, summarize(plan_, all));
    const Ledger ledger = findings_of(plan_, all);
    for (const Finding& finding : ledger.findings()) notes.add(finding);
    file_->finish(notes);
  }

  const SamplerOptions options_;
  const sampling::ThreadPlan plan_;
  const pid_t owner_ = ::getpid();
  const UniqueFd wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  std::mutex threads_mutex_;
  std::list<sampling::SampledThread> threads_;
  sampling::Totals retired_totals_;
  std::uint64_t threads_added_ = 0;
  bool running_ = false;

  std::mutex delivery_mutex_;  ///< Taken before `threads_mutex_`.
  std::vector<Sample> batch_;
  std::list<sampling::SampledThread> retired_;  ///< Removed threads, into whose buffers `batch_` still points.
  std::optional<sampling::SampleFile> file_;
  std::exception_ptr failure_;

  std::atomic<bool> ending_{false};
  std::thread consumer_;
};

namespace {

/// Runs one method of the state, with SIGTRAP blocked.
template <class State, class Method, class... Arguments>
auto call_untrapped(const std::unique_ptr<State>& state, Method method, Arguments... arguments) {
  if (!state || !state->belongs_to_this_process()) {
    throw UsageError{"cannot use this sampler", "it was moved from, or made before a fork", "make a new one"};
  }
  const BlockedSignals blocked{SIGTRAP};
  return (*state.*method)(arguments...);
}

pid_t or_calling_thread(pid_t tid) { return tid != 0 ? tid : ::gettid(); }

}  // namespace

Sampler::Sampler(SamplerOptions options) : state_{std::make_unique<State>(std::move(options))} {}

Sampler::Sampler(Sampler&& other) noexcept = default;

Sampler& Sampler::operator=(Sampler&& other) noexcept {
  Sampler previous{std::move(other)};
  std::swap(state_, previous.state_);
  return *this;
}

Sampler::~Sampler() {
  const BlockedSignals blocked{SIGTRAP};
  // A forked child has the parent's descriptors but not its threads, and must leave both alone.
  if (state_ && !state_->belongs_to_this_process())
    static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value)
  state_.reset();
}

void Sampler::add_thread(std::int32_t tid) { call_untrapped(state_, &State::add_thread, or_calling_thread(tid)); }
void Sampler::remove_thread(std::int32_t tid) { call_untrapped(state_, &State::remove_thread, or_calling_thread(tid)); }
void Sampler::start() { call_untrapped(state_, &State::start); }
void Sampler::stop() { call_untrapped(state_, &State::stop); }
bool Sampler::wait(std::chrono::milliseconds timeout) { return call_untrapped(state_, &State::wait, timeout); }
std::span<const Sample> Sampler::take() { return call_untrapped(state_, &State::take); }
void Sampler::restart() { call_untrapped(state_, &State::restart); }
SamplingSummary Sampler::summary() const { return call_untrapped(state_, &State::summary); }

}  // namespace hodo
