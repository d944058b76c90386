#include <fmt/core.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <hodo/counters.hpp>
#include <mutex>
#include <thread>

#include "counting/live_set.hpp"
#include "events/host_resolver.hpp"
#include "kernel/signals.hpp"

namespace hodo {

class __attribute__((visibility("hidden"))) Counters::Impl {
 public:
  Impl(Scope scope, std::vector<int> ids) : scope_{scope}, ids_{std::move(ids)} {
    const bool names_threads = scope == Scope::threads || scope == Scope::threads_with_children;
    if (scope == Scope::cpus) {
      ids_ = counting::Subject{.cpus = ids_}.list_cpus();
    } else if (names_threads && !ids_.empty()) {
      ids_ = counting::Subject{.threads = ids_}.list_threads();
    } else if (!names_threads && ids_.empty()) {
      ids_ = {::gettid()};
    } else {
      throw Error{"cannot make counters", "the scope 'threads' needs ids, and only it and 'cpus' take any"};
    }
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    if (!timer_.joinable()) return;
    {
      const std::lock_guard lock{mutex};
      closing_ = true;
    }
    changed_.notify_all();
    timer_.join();
  }

  int add(const std::vector<std::string>& lists, const std::vector<std::string>& groups) {
    std::vector<counting::CountTarget> targets;
    targets.reserve(ids_.size());
    for (const int id : ids_) {
      targets.push_back({scope_ == Scope::cpus ? kernel::Target::whole_cpu(id) : kernel::Target::thread(id)});
    }
    // Planning tries groups out on the counters, so ours must be out of the way.
    if (started_) throw Error{"cannot add a set", "another is started", "add all sets before start()"};
    if (active_) set(*active_).make_way();
    sets_.emplace_back(
        counting::make_event_set(resolver_.get(), lists, groups), std::move(targets),
        counting::OpenOptions{.inherit = scope_ == Scope::with_children || scope_ == Scope::threads_with_children,
                              .user_reads = scope_ == Scope::this_thread});
    return static_cast<int>(sets_.size()) - 1;
  }

  counting::LiveSet& set(int number) {
    if (number < 0 || static_cast<std::size_t>(number) >= sets_.size()) {
      throw Error{fmt::format("there is no set {}", number), "", "use what add_events() or add_group() returned"};
    }
    return sets_[static_cast<std::size_t>(number)];
  }

  void setup(int number) {
    counting::LiveSet& chosen = set(number);
    if (started_) throw Error{"cannot set up a set", "one is started", "call stop() first, or use switch_to()"};
    if (active_ && active_ != number) set(*active_).make_way();
    chosen.open();
    active_ = number;
  }

  void start() {
    if (!active_) throw Error{"cannot start", "no set is set up", "call setup() first"};
    if (started_) throw Error{"cannot start", "the set is started already"};
    counting::LiveSet& chosen = set(*active_);
    chosen.open();
    started_ = true;
    announce_change();
    chosen.start();
  }

  counting::LiveSet& started_set(const char* action) {
    if (!started_) throw Error{fmt::format("cannot {}", action), "no set is started", "call start() first"};
    return set(*active_);
  }

  void stop() {
    started_set("stop").stop();
    started_ = false;
    announce_change();
  }

  void switch_to(int number) {
    if (&set(number) == (active_ ? &set(*active_) : nullptr)) return;
    const bool was_started = started_;
    if (was_started) stop();
    setup(number);
    if (was_started) start();
  }

  void rotate_every(std::chrono::nanoseconds period) {
    if (period.count() < 0) throw Error{"cannot rotate", "the period is negative"};
    if (period.count() > 0 && !timer_.joinable()) start_timer();
    period_ = period;
    announce_change();
  }

  [[nodiscard]] State state(int number) {
    set(number);
    return active_ != number ? State::none : started_ ? State::started : State::set_up;
  }

  [[gnu::noinline]] bool peek_slowly(std::span<std::uint64_t> values) noexcept {
    const std::lock_guard lock{mutex};
    return started_ && set(*active_).peek(values, reader);
  }

  [[nodiscard]] std::optional<int> active() const { return active_; }
  [[nodiscard]] const std::vector<int>& ids() const { return ids_; }
  [[nodiscard]] bool is_in_forked_child() const { return pid_ != ::getpid(); }

  counting::SelfReader reader;
  std::mutex mutex;  ///< Guards all but `reader`.

 private:
  void announce_change() {
    reader.disarm();
    // The timer may switch sets in the middle of a read that takes no lock.
    if (started_ && scope_ == Scope::this_thread && period_.count() == 0) set(*active_).arm(reader, owner_);
    turn_end_ = std::chrono::steady_clock::now() + period_;
    changed_.notify_all();
  }

  void start_timer() {
    const auto inherited_by_thread = kernel::BlockedSignals::all();
    timer_ = std::thread{[this] { keep_time(); }};
  }

  void keep_time() {
    std::unique_lock lock{mutex};
    while (!closing_) {
      if (!started_ || period_.count() == 0) {
        changed_.wait(lock);
      } else if (const auto end = turn_end_; std::chrono::steady_clock::now() < end) {
        changed_.wait_until(lock, end);
      } else {
        take_turn();
      }
    }
  }

  void take_turn() {
    try {
      if (!set(*active_).next_turn()) switch_to((*active_ + 1) % static_cast<int>(sets_.size()));
      announce_change();
    } catch (const Error&) {
      // The next set cannot be opened. Counting has stopped, and the program's next read() or stop() says so.
      started_ = false;
    }
  }

  const Scope scope_;
  std::vector<int> ids_;
  const pid_t pid_ = ::getpid();
  const void* const owner_ = counting::SelfReader::this_thread();
  const events::HostResolver resolver_;
  std::deque<counting::LiveSet> sets_;
  std::optional<int> active_;
  bool started_ = false;

  std::chrono::nanoseconds period_{0};
  std::chrono::steady_clock::time_point turn_end_;
  std::condition_variable changed_;
  bool closing_ = false;
  std::thread timer_;
};

Counters::Counters(Scope scope, std::vector<int> ids) : impl_{std::make_unique<Impl>(scope, std::move(ids))} {}
Counters::Counters(Counters&& other) noexcept = default;

Counters& Counters::operator=(Counters&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

Counters::~Counters() {
  // A forked child has neither the timer's thread nor the mapped pages, so it must not try to end them.
  if (impl_ && impl_->is_in_forked_child()) [[maybe_unused]]
    const Impl* left = impl_.release();
}

int Counters::add_events(std::string_view list) {
  const std::lock_guard lock{impl_->mutex};
  return impl_->add({std::string{list}}, {});
}

int Counters::add_group(std::string_view name_or_path) {
  const std::lock_guard lock{impl_->mutex};
  return impl_->add({}, {std::string{name_or_path}});
}

void Counters::setup(int set) {
  const std::lock_guard lock{impl_->mutex};
  impl_->setup(set);
}

void Counters::start() {
  const std::lock_guard lock{impl_->mutex};
  impl_->start();
}

void Counters::read() {
  const std::lock_guard lock{impl_->mutex};
  impl_->started_set("read").end_interval();
}

void Counters::stop() {
  const std::lock_guard lock{impl_->mutex};
  impl_->stop();
}

void Counters::switch_to(int set) {
  const std::lock_guard lock{impl_->mutex};
  impl_->switch_to(set);
}

void Counters::rotate_every(std::chrono::nanoseconds period) {
  const std::lock_guard lock{impl_->mutex};
  impl_->rotate_every(period);
}

Counters::State Counters::state(int set) const {
  const std::lock_guard lock{impl_->mutex};
  return impl_->state(set);
}

std::optional<int> Counters::active_set() const {
  const std::lock_guard lock{impl_->mutex};
  return impl_->active();
}

std::vector<int> Counters::ids() const { return impl_->ids(); }

Measurement Counters::last(int set, std::optional<int> id) const {
  const std::lock_guard lock{impl_->mutex};
  return impl_->set(set).measurement(counting::LiveSet::Span::last, id);
}

Measurement Counters::total(int set, std::optional<int> id) const {
  const std::lock_guard lock{impl_->mutex};
  return impl_->set(set).measurement(counting::LiveSet::Span::total, id);
}

bool Counters::peek(std::span<std::uint64_t> values) const noexcept {
  if (impl_->reader.try_read(values)) [[likely]]
    return true;
  return impl_->peek_slowly(values);
}

}  // namespace hodo
