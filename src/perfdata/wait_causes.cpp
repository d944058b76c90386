#include "perfdata/wait_causes.hpp"

#include <algorithm>
#include <vector>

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
  static const std::pair<WaitCause, std::vector<std::string_view>> rules[] = {
      {lock, split("futex semop semtimedop rwsem mutex rt_mutex flock fcntl locks_", " ")},
      {sleep, split("nanosleep pause sigsuspend sigtimedwait timerfd send_signal", " ")},
      {child, split("do_wait wait4 waitid vfork kernel_clone", " ")},
      {network, split("sk_ skb_ sock inet tcp_ udp_ unix_ accept connect recv send", " ")},
      {file,
       split("pipe tty_ io_schedule folio_ filemap_ jbd2 vfs_ read write pread pwrite sync fsync fdatasync msync open "
             "getdents io_getevents io_uring splice",
             " ")},
  };
  // All kinds of waking and waiting go through these.
  if (name.find("wake_up") != std::string_view::npos || name.starts_with("do_wait_") ||
      name.starts_with("synchronize_"))
    return unknown;
  if (is_polling(name)) return network;
  const auto words = split(name, "_");
  for (const auto& [cause, starts] : rules) {
    for (const std::string_view word : words) {
      const std::string_view rest = name.substr(static_cast<std::size_t>(word.data() - name.data()));
      if (std::ranges::any_of(starts, [&](std::string_view start) { return rest.starts_with(start); })) return cause;
    }
  }
  return unknown;
}

}  // namespace hodo::perfdata
