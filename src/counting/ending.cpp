#include "counting/ending.hpp"

#include <algorithm>

namespace hodo::counting {
namespace {

constexpr std::chrono::milliseconds thread_check_period{50};
constexpr std::chrono::seconds time_to_terminate{2};

/// A program started in the background of a script ignores SIGINT, as we were told to.
int signal_for_child(int number) {
  struct sigaction ours{};
  ::sigaction(number, nullptr, &ours);
  return ours.sa_handler == SIG_IGN ? SIGTERM : number;
}

}  // namespace

Ending::Ending(const Subject& subject, kernel::Family* family, bool waits_for_children, kernel::SignalWatch& signals)
    : family_{family}, waits_for_children_{waits_for_children}, signals_{signals}, watched_{{signals.fd(), POLLIN, 0}} {
  if (family != nullptr) {
    watched_.push_back({family->command().pidfd(), POLLIN, 0});
  } else {
    threads_ = subject.threads;
    const auto children = std::span{subject.processes}.last(subject.added_children);
    threads_.insert(threads_.end(), children.begin(), children.end());
    for (const int pid : std::span{subject.processes}.first(subject.processes.size() - subject.added_children)) {
      watched_.push_back({pidfds_.emplace_back(kernel::open_pidfd(pid)).get(), POLLIN, 0});
    }
  }
  processes_ = watched_.size() - 1;
}

void Ending::also_attend(const std::vector<int>& descriptors, std::function<void()> attend) {
  attendants_.push_back(std::move(attend));
  for (const int fd : descriptors) watched_.push_back({fd, POLLIN, 0});
}

void Ending::wait_until(std::optional<Clock::time_point> deadline) {
  const bool awaits_something = processes_ > 0 || !threads_.empty();
  const auto now = Clock::now();
  // Before Linux 6.9 a thread has no descriptor to wait on.
  if (!threads_.empty()) deadline = std::min(deadline.value_or(Clock::time_point::max()), now + thread_check_period);
  const std::int64_t wait_ns = deadline ? std::max<std::int64_t>((*deadline - now).count(), 0) : 0;
  const timespec timeout{wait_ns / 1'000'000'000, wait_ns % 1'000'000'000};
  if (::ppoll(watched_.data(), watched_.size(), deadline ? &timeout : nullptr, nullptr) < 0) return;

  if (watched_[0].revents != 0) take_signals();
  for (const auto& attend : attendants_) attend();
  if (family_ != nullptr && collects_orphans_) family_->collect_orphans();
  bool process_lives = false;
  for (std::size_t i = 1; i < watched_.size(); ++i) {
    const bool is_process = i <= processes_;
    if (is_process ? watched_[i].revents != 0 : (watched_[i].revents & POLLHUP) != 0) watched_[i].fd = -1;
    process_lives |= is_process && watched_[i].fd >= 0;
  }
  std::erase_if(threads_, [](int tid) { return !kernel::is_alive(tid); });
  if (family_ != nullptr && waits_for_children_ && !interrupted_)
    process_lives = process_lives || !family_->has_ended();
  reached_ |= awaits_something && !process_lives && threads_.empty();
}

void Ending::take_signals() {
  while (const auto signal = signals_.take()) {
    if (signal->number == SIGCHLD) continue;
    interrupted_ = true;
    if (family_ == nullptr) {
      reached_ = true;
    } else if (!signal->from_terminal) {
      family_->command().send_signal(signal_for_child(signal->number));
    }
  }
}

void Ending::terminate_command(Ledger& ledger) {
  const auto wait = [this] {
    wait_until(Clock::now() + std::chrono::milliseconds{10});
    return true;
  };
  if (!family_->terminate(time_to_terminate, wait)) return;
  ledger.add({"command-killed", "the command was killed, because it did not end on SIGTERM when the time was up", ""});
}

}  // namespace hodo::counting
