#include "perfdata/wait_causes.hpp"

#include <string>

#include "base/text/text.hpp"

namespace hodo::perfdata {

std::string_view name_of(WaitCause cause) {
  constexpr std::string_view names[] = {"unknown", "lock", "sleep", "file", "network", "child", "runnable", "other"};
  return raw(cause) < std::size(names) ? names[raw(cause)] : names[0];
}

bool is_polling(std::string_view name) {
  return name.find("poll") != std::string_view::npos || name.ends_with("select") || name.ends_with("select6");
}

WaitCause cause_by_name(std::string_view name) {
  using enum WaitCause;
  // Each is the start of a word in the name. The first that is found counts.
  constexpr std::pair<WaitCause, std::string_view> rules[] = {
      {lock, "futex semop semtimedop rwsem mutex rt_mutex flock fcntl locks_"},
      {sleep, "nanosleep pause sigsuspend sigtimedwait timerfd send_signal"},
      {child, "do_wait wait4 waitid vfork kernel_clone"},
      {network, "sk_ skb_ sock inet tcp_ udp_ unix_ accept connect recv send"},
      {file,
       "pipe tty_ io_schedule folio_ filemap_ jbd2 vfs_ read write pread pwrite sync fsync fdatasync msync open "
       "getdents io_getevents io_uring splice"},
  };
  if (name.find("wake_up") != std::string_view::npos) return unknown;  // All kinds of waking go through these.
  if (is_polling(name)) return network;
  const std::string words = "_" + std::string{name};
  for (const auto& [cause, starts] : rules) {
    for (const auto start : split(starts, " ")) {
      if (words.find("_" + std::string{start}) != std::string::npos) return cause;
    }
  }
  return unknown;
}

}  // namespace hodo::perfdata
