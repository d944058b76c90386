#include "sampling/set_group.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <csignal>

namespace hodo::sampling {

std::optional<SetGroup::Failure> SetGroup::open(pid_t tid, Interruption interruption, const kernel::EventFd& ring_owner,
                                                bool enable_on_exec) noexcept {
  for (const auto& member : set_->members) {
    auto attr = member.attr;
    const bool leads = events_.empty();
    const bool samples = attr.sample_period != 0;
    attr.disabled = leads;
    attr.enable_on_exec = leads && enable_on_exec;
    if (interruption.kind == Interruption::Kind::trap) {
      attr.remove_on_exec = 1;
      attr.sigtrap = samples;
      attr.sig_data = interruption.data;
    }
    auto [event, error] =
        kernel::EventFd::try_open(attr, kernel::Target::thread(tid), leads ? nullptr : events_.data());
    // EventFd's own methods for these throw, which a signal handler must not.
    if (event &&
        (::ioctl(event->fd(), PERF_EVENT_IOC_ID, &ids_[events_.size()]) != 0 ||
         (samples && ::ioctl(event->fd(), PERF_EVENT_IOC_SET_OUTPUT, ring_owner.fd()) != 0) ||
         (!member.filter.empty() && ::ioctl(event->fd(), PERF_EVENT_IOC_SET_FILTER, member.filter.c_str()) != 0))) {
      error = errno;
    }
    if (error != 0) {
      events_.clear();
      return Failure{error, &member};
    }
    events_.push_back(std::move(*event));
  }
  return std::nullopt;
}

void SetGroup::close() noexcept {
  earlier_ = read();
  while (!events_.empty()) events_.pop_back();  // The leader goes last, or the others would start to count.
}

void SetGroup::stop_at_overflows(std::optional<pid_t> tid) const noexcept {
  const f_owner_ex owner{F_OWNER_TID, tid.value_or(0)};
  for (const auto& event : events_) {
    ::fcntl(event.fd(), F_SETSIG, SIGSTOP);
    ::fcntl(event.fd(), F_SETOWN_EX, &owner);
    ::fcntl(event.fd(), F_SETFL, tid ? O_ASYNC : 0);
  }
}

void SetGroup::set_enabled(bool enabled) const noexcept {
  if (is_open()) enabled ? events_[0].enable() : events_[0].disable();
}

void SetGroup::set_period(std::size_t member, std::uint64_t period) const noexcept {
  if (is_open()) events_[member].set_period(period);
}

SetGroup::Values SetGroup::read() const noexcept {
  Values values = earlier_;
  std::array<kernel::Reading, max_set_size> readings;
  const auto count = is_open() ? events_[0].read_group(readings) : 0;
  for (std::size_t member = 0; member < count; ++member) values.counts[member] += readings[member].value;
  values.enabled_ns += readings[0].time_enabled_ns;
  values.running_ns += readings[0].time_running_ns;
  return values;
}

std::optional<std::size_t> SetGroup::member_with_id(std::uint64_t id) const noexcept {
  for (std::size_t member = 0; member < events_.size(); ++member) {
    if (ids_[member] == id) return member;
  }
  return std::nullopt;
}

}  // namespace hodo::sampling
