// What `hodo stat` measures, where that puts its counters, and how they are summed into rows.
#pragma once

#include <string>
#include <vector>

#include "base/io/unique_fd.hpp"
#include "counting/tally.hpp"
#include "results/result.hpp"

namespace hodo::counting {

/// The command is measured unless something else is named; then it only sets how long to measure.
struct Subject {
  std::vector<std::string> command;
  std::vector<int> processes;
  std::size_t added_children = 0;  ///< The last of `processes`, which the user did not name. They may end at any time.
  std::vector<int> threads;
  bool all_cpus = false;
  std::vector<int> cpus;
  std::string cgroup;

  [[nodiscard]] bool is_attached() const { return !processes.empty() || !threads.empty(); }
  [[nodiscard]] bool is_host_wide() const { return all_cpus || !cpus.empty() || !cgroup.empty(); }
  [[nodiscard]] bool is_command() const { return !is_attached() && !is_host_wide(); }
  [[nodiscard]] std::string description() const;
  /// The threads that exist now, in rising order. Throws if something named does not exist.
  [[nodiscard]] std::vector<pid_t> list_threads() const;
  /// Throws if one is not online.
  [[nodiscard]] std::vector<int> list_cpus() const;
};

enum class Breakdown : std::uint8_t { none, thread, cpu, core, die, socket };

[[nodiscard]] inline bool is_by_cpu(Breakdown breakdown) {
  return breakdown != Breakdown::none && breakdown != Breakdown::thread;
}

struct RowLayout {
  results::Row row;  ///< With no values yet.
  Selection selection;
};

/// A socket-wide count belongs to the row of the CPU that reads it, or else the socket's first.
[[nodiscard]] std::vector<RowLayout> lay_out_rows(const std::vector<CountTarget>& targets, Breakdown breakdown,
                                                  const Driver& driver);

[[nodiscard]] results::Row thread_row(pid_t tid, std::string_view name);

/// Gives each of the totals its spread over `rows`.
void add_row_spreads(results::Values& totals, const std::vector<results::Row>& rows);

/// Opens a cgroup's folder, by its path or by its name under the mount that has perf events.
[[nodiscard]] UniqueFd open_cgroup(const std::string& name);

}  // namespace hodo::counting
