#include "counting/subject.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <tuple>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::counting {
namespace {

/// Socket, die, core and CPU; -1 where the breakdown does not tell them apart.
using RowKey = std::tuple<int, int, int, int>;

RowKey row_key(int cpu, kernel::CpuLocation where, Breakdown breakdown) {
  if (breakdown == Breakdown::cpu) return {-1, -1, -1, cpu};
  return {where.socket, breakdown == Breakdown::socket ? -1 : where.die, breakdown == Breakdown::core ? where.core : -1,
          -1};
}

results::Row cpu_row(const RowKey& key, int socket) {
  const auto& [unused, die, core, cpu] = key;
  if (cpu >= 0) return {.label = fmt::format("CPU{}", cpu), .cpu = cpu, .socket = socket};
  if (core >= 0) return {.label = fmt::format("S{}-D{}-C{}", socket, die, core), .core = core, .socket = socket};
  return {.label = die >= 0 ? fmt::format("S{}-D{}", socket, die) : fmt::format("S{}", socket), .socket = socket};
}

std::vector<RowLayout> lay_out_cpu_rows(const std::vector<CountTarget>& targets, Breakdown breakdown,
                                        const Driver& driver) {
  std::map<RowKey, RowLayout> rows;
  std::map<int, RowLayout*> row_of_cpu;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (targets[index].socket_wide) continue;
    RowLayout*& layout = row_of_cpu[targets[index].cpu];
    if (layout == nullptr) {
      const auto where = driver.locate(targets[index].cpu);
      const RowKey key = row_key(targets[index].cpu, where, breakdown);
      layout = &rows.try_emplace(key, RowLayout{cpu_row(key, where.socket), {}}).first->second;
      ++layout->row.cpus;
    }
    layout->selection.targets.push_back(index);
  }
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (!targets[index].socket_wide) continue;
    const int socket = driver.locate(targets[index].cpu).socket;
    RowLayout* owner = row_of_cpu[targets[index].cpu];
    for (auto& [key, layout] : rows) {
      if (layout.row.socket != socket) continue;
      if (owner == nullptr) owner = &layout;
      (owner == &layout ? layout.selection.targets : layout.selection.borrowed).push_back(index);
    }
  }
  std::vector<RowLayout> ordered;
  ordered.reserve(rows.size());
  for (auto& [key, layout] : rows) ordered.push_back(std::move(layout));
  return ordered;
}

/// A version 1 hierarchy that has the perf_event controller takes it away from the unified one.
std::string perf_cgroup_mount() {
  std::string unified;
  const std::string mounts = try_read_file("/proc/self/mounts").value_or("");
  for (const auto line : split_lines(mounts)) {
    const auto fields = split(line, " ");
    if (fields.size() < 4) continue;
    if (fields[2] == "cgroup" && fields[3].find("perf_event") != std::string_view::npos) return std::string{fields[1]};
    if (fields[2] == "cgroup2" && unified.empty()) unified = fields[1];
  }
  return unified;
}

UniqueFd open_if_cgroup(const std::string& path) {
  UniqueFd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  struct statfs about{};
  const bool is_cgroup = folder && ::fstatfs(folder.get(), &about) == 0 &&
                         (about.f_type == CGROUP_SUPER_MAGIC || about.f_type == CGROUP2_SUPER_MAGIC);
  return is_cgroup ? std::move(folder) : UniqueFd{};
}

}  // namespace

std::string Subject::description() const {
  if (is_command()) return fmt::format("'{}'", fmt::join(command, " "));
  if (!processes.empty()) return fmt::format("process {}", fmt::join(processes, ","));
  if (!threads.empty()) return fmt::format("thread {}", fmt::join(threads, ","));
  const std::string where = cpus.empty() ? "all CPUs" : fmt::format("CPU {}", fmt::join(cpus, ","));
  return cgroup.empty() ? where : fmt::format("cgroup '{}' on {}", cgroup, where);
}

std::vector<pid_t> Subject::list_threads() const {
  const auto absent = [](std::string_view kind, int id) {
    return Error{fmt::format("cannot measure {} {}", kind, id), "it does not exist", "check the id with 'ps'"};
  };
  std::vector<pid_t> found;
  for (std::size_t index = 0; index < processes.size(); ++index) {
    const auto own = kernel::threads_of(processes[index]);
    if (own.empty() && index < processes.size() - added_children) throw absent("process", processes[index]);
    found.insert(found.end(), own.begin(), own.end());
  }
  for (const int tid : threads) {
    if (!kernel::is_alive(tid)) throw absent("thread", tid);
    found.push_back(tid);
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<int> Subject::list_cpus() const {
  std::vector<int> online = kernel::online_cpus();
  for (const int cpu : cpus) {
    if (std::binary_search(online.begin(), online.end(), cpu)) continue;
    throw UsageError{fmt::format("cannot measure CPU {}", cpu), "it is not online",
                     fmt::format("choose from {} to {}", online.front(), online.back())};
  }
  if (!cpus.empty())
    std::erase_if(online, [&](int cpu) { return std::find(cpus.begin(), cpus.end(), cpu) == cpus.end(); });
  return online;
}

results::Row thread_row(pid_t tid, std::string_view name) {
  return {.label = fmt::format("{}-{}", name, tid), .thread = tid};
}

std::vector<RowLayout> lay_out_rows(const std::vector<CountTarget>& targets, Breakdown breakdown,
                                    const Driver& driver) {
  if (is_by_cpu(breakdown)) return lay_out_cpu_rows(targets, breakdown, driver);
  std::vector<RowLayout> rows;
  for (std::size_t index = 0; index < targets.size() && breakdown == Breakdown::thread; ++index) {
    const pid_t tid = targets[index].tid;
    if (!targets[index].socket_wide) rows.push_back({thread_row(tid, kernel::thread_name(tid)), {{index}}});
  }
  return rows;
}

void add_row_spreads(results::Values& totals, const std::vector<results::Row>& rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const results::Values& values = rows[row].values;
    for (std::size_t i = 0; i < totals.counts.size(); ++i) {
      const bool shown_elsewhere = values.counts[i].socket_wide && values.counts[i].amount.time_enabled_ns == 0;
      if (!shown_elsewhere) add_to_spread(totals.counts[i].spreads, results::Over::rows, values.counts[i].value(), row);
    }
    for (std::size_t i = 0; i < totals.metrics.size(); ++i) {
      add_to_spread(totals.metrics[i].spreads, results::Over::rows, values.metrics[i].value, row);
    }
  }
}

UniqueFd open_cgroup(const std::string& name) {
  const std::string mount = perf_cgroup_mount();
  if (auto folder = open_if_cgroup(mount + "/" + name)) return folder;
  if (auto folder = open_if_cgroup(name)) return folder;
  throw Error{fmt::format("cannot open cgroup '{}'", name),
              mount.empty() ? "no cgroup file system with perf events is mounted"
                            : fmt::format("there is no such folder under {}", mount),
              "'cat /proc/PID/cgroup' names a process's cgroup"};
}

}  // namespace hodo::counting
