#include "recorder/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"

namespace hodo::recorder {
namespace {

std::optional<Pid> parse_pid(std::string_view text) {
  const auto number = parse_unsigned(trim(text));
  return number ? std::optional{Pid{static_cast<pid_t>(*number)}} : std::nullopt;
}

}  // namespace

std::string Scope::description() const {
  if (!processes.empty()) return fmt::format("process {}", fmt::join(processes, ","));
  if (!threads.empty()) return fmt::format("thread {}", fmt::join(threads, ","));
  if (!cpus.empty()) return fmt::format("CPU {}", fmt::join(cpus, ","));
  return all_cpus ? "the whole machine" : fmt::format("'{}'", command.front());
}

std::vector<int> Scope::list_cpus() const {
  auto online = kernel::online_cpus();
  if (cpus.empty()) return online;
  for (const int cpu : cpus) {
    if (std::find(online.begin(), online.end(), cpu) != online.end()) continue;
    throw Error{fmt::format("cannot record on CPU {}", cpu), "it is offline or does not exist",
                "see /sys/devices/system/cpu/online"};
  }
  std::erase_if(online, [&](int cpu) { return std::find(cpus.begin(), cpus.end(), cpu) == cpus.end(); });
  return online;
}

std::vector<pid_t> Scope::list_threads(bool may_be_gone) const {
  std::vector<pid_t> all;
  const auto add = [&](std::string_view kind, pid_t id, const std::vector<pid_t>& found) {
    if (!may_be_gone && std::none_of(found.begin(), found.end(), kernel::is_alive)) {
      throw Error{fmt::format("cannot attach to {} {}", kind, id), fmt::format("there is no such {}", kind),
                  "check the id with 'ps'"};
    }
    all.insert(all.end(), found.begin(), found.end());
  };
  for (const pid_t tid : threads) add("thread", tid, {tid});
  for (std::size_t index = 0; index < processes.size(); ++index) {
    may_be_gone |= index == processes.size() - added_children;
    add("process", processes[index], kernel::threads_of(processes[index]));
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::set<Pid> Scope::list_processes() const {
  std::set<Pid> running;
  for (const auto& ids : {processes, threads}) {
    for (const pid_t id : ids) {
      if (const auto pid = process_of(Tid{id})) running.insert(*pid);
    }
  }
  if (!is_system_wide()) return running;
  for (const auto& name : list_folder("/proc")) {
    if (const auto pid = parse_pid(name)) running.insert(*pid);
  }
  return running;
}

}  // namespace hodo::recorder
