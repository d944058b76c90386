#include "regions/markers/process.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "base/core/clock.hpp"
#include "base/core/error.hpp"
#include "regions/control/control_server.hpp"
#include "regions/markers/environment.hpp"
#include "regions/markers/thread_state.hpp"

namespace hodo::regions {
namespace {

Process* the_process = nullptr;  // Never destroyed: other threads may pass markers while the process exits.

bool counts_the_same(const RegionPlan& left, const RegionPlan& right) {
  return left.counters == right.counters && left.description == right.description && left.threads == right.threads &&
         left.split_idle == right.split_idle && left.turn_ns == right.turn_ns;
}

template <class Step>
void attempt(Step step) noexcept {
  try {
    step();
  } catch (const std::exception& error) {
    complain(error);
  }
}

}  // namespace

void complain(const std::exception& error) noexcept {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const char* remedy = ours != nullptr ? ours->remedy().c_str() : "";
  ::dprintf(STDERR_FILENO, "hodo: regions: %s%s%s\n", error.what(), *remedy != '\0' ? "; " : "", remedy);
}

Process& Process::get() {
  // Unlike a static's guard, pthread_once starts afresh in a child that was forked in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] {
    alignas(Process) static std::byte storage[sizeof(Process)];
    the_process = new (storage) Process;
    the_process->obey_environment();
    ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  });
  return *the_process;
}

void Process::obey_environment() {
  attempt([&] {
    if (const char* locator = ::secure_getenv(trail_variable)) trail_ = std::make_unique<TrailFile>(locator);
  });
  attempt([&] {
    if (const char* locator = ::secure_getenv(arena_variable)) {
      session_ = {std::make_shared<const Arena>(Arena::find(locator)), Origin::launcher, 1};
    } else {
      start_as_environment_says(*this);
    }
  });
  attempt([&] {
    if (is_switched_on("HODO_REGIONS_CONTROL")) serve_controllers(*this);
  });
}

Session Process::session() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(shares_arena_with_parent_, false)) {
    const auto parents = std::exchange(session_.arena, nullptr);
    auto own = std::make_shared<const Arena>(Arena::create(parents->plan()));
    own->set_end_ns(parents->end_ns());
    session_.arena = std::move(own);
  }
  return session_;
}

bool Process::start(const RegionPlan& plan, std::uint64_t timeout_ns, Origin origin) {
  const std::scoped_lock lock{mutex_};
  if (session_.origin == Origin::launcher) return false;
  if (!session_.arena || shares_arena_with_parent_ || !counts_the_same(plan, session_.arena->plan())) {
    session_.arena = std::make_shared<const Arena>(Arena::create(plan));
    shares_arena_with_parent_ = false;
  }
  const std::uint64_t now = monotonic_ns();
  session_.arena->set_end_ns(timeout_ns == 0 || timeout_ns > INT64_MAX - now ? Arena::never : now + timeout_ns);
  session_.origin = origin;
  begin_generation();
  return true;
}

bool Process::stop() {
  const std::scoped_lock lock{mutex_};
  if (session_.origin == Origin::launcher) return false;
  if (std::exchange(shares_arena_with_parent_, false)) session_.arena = nullptr;
  if (session_.arena) session_.arena->set_end_ns(0);
  begin_generation();
  return true;
}

bool Process::clear() {
  const std::scoped_lock lock{mutex_};
  if (session_.origin == Origin::launcher) return false;
  if (!session_.arena) return true;
  // Threads that are in the middle of a marker finish it in the old memory, which the last of them frees.
  auto fresh = std::make_shared<const Arena>(Arena::create(session_.arena->plan()));
  fresh->set_end_ns(session_.arena->end_ns());
  session_.arena = std::move(fresh);
  shares_arena_with_parent_ = false;
  begin_generation();
  return true;
}

void Process::begin_generation() {
  ++session_.generation;
  session_.starter = ::gettid();
  for (ThreadLink* thread = threads_; thread != nullptr; thread = thread->next)
    publish(*thread->gate, attention_gate());
}

void Process::add_thread(ThreadLink& thread, void** gate) {
  const std::scoped_lock lock{mutex_};
  thread = {gate, nullptr, threads_, next_thread_number_++};
  if (threads_ != nullptr) threads_->previous = &thread;
  threads_ = &thread;
}

void Process::remove_thread(ThreadLink& thread) {
  const std::scoped_lock lock{mutex_};
  (thread.previous != nullptr ? thread.previous->next : threads_) = thread.next;
  if (thread.next != nullptr) thread.next->previous = thread.previous;
  publish(*thread.gate, nullptr);
}

bool Process::open_gate(ThreadLink& thread, Gate* gate, std::uint64_t generation) {
  const std::scoped_lock lock{mutex_};
  if (generation != session_.generation) return false;
  publish(*thread.gate, gate);
  return true;
}

void Process::before_fork() noexcept {
  const InsideLibrary inside;
  the_process->mutex_.lock();
  if (the_process->session_.arena || the_process->trail_) Names::of_process().mutex().lock();
}

void Process::after_fork_in_parent() noexcept {
  if (the_process->session_.arena || the_process->trail_) Names::of_process().mutex().unlock();
  the_process->mutex_.unlock();
}

void Process::after_fork_in_child() noexcept {
  after_fork_in_parent();
  const InsideLibrary inside;
  Process& process = *the_process;
  process.threads_ = nullptr;
  process.next_thread_number_ = 0;
  ++process.session_.generation;
  forget_controllers();
  if (process.trail_) process.trail_->note_fork();
  restart_thread_in_child();
  // A controller chose one process, and a program that measures itself gets its own results. The other two ways
  // gather a whole family in one place.
  if (process.session_.origin == Origin::controller) process.session_.arena = nullptr;
  process.shares_arena_with_parent_ = process.session_.origin == Origin::program && process.session_.arena;
}

}  // namespace hodo::regions
