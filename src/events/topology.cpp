#include "events/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"

namespace hodo::events {

Topology Topology::read(const std::string& sysfs_root) {
  Topology topology;
  std::set<int> socket_ids;
  std::map<std::tuple<int, int, int>, int> threads_of_core;
  for (const int cpu : read_cpu_list(sysfs_root + "/devices/system/cpu/online").value_or(std::vector<int>{})) {
    const auto id = [&](std::string_view file, int otherwise) {
      const auto text = read_attribute(fmt::format("{}/devices/system/cpu/cpu{}/topology/{}", sysfs_root, cpu, file));
      const auto number = parse_unsigned(text.value_or(""));  // The kernel writes -1 for "unknown".
      return number ? static_cast<int>(*number) : otherwise;
    };
    const CpuLocation location{cpu, id("core_id", cpu), id("die_id", 0), id("physical_package_id", 0)};
    topology.cpus.push_back(location);
    socket_ids.insert(location.socket);
    const int threads = ++threads_of_core[{location.socket, location.die, location.core}];
    topology.threads_per_core = std::max(topology.threads_per_core, threads);
  }
  topology.sockets = std::max(1, static_cast<int>(socket_ids.size()));
  topology.cores = std::max(1, static_cast<int>(threads_of_core.size()));
  if (const auto nodes = read_cpu_list(sysfs_root + "/devices/system/node/has_cpu")) {
    topology.numa_nodes = std::max(1, static_cast<int>(nodes->size()));
  }
  return topology;
}

const CpuLocation* Topology::find(int cpu) const {
  const auto found =
      std::partition_point(cpus.begin(), cpus.end(), [cpu](auto& location) { return location.cpu < cpu; });
  return found != cpus.end() && found->cpu == cpu ? &*found : nullptr;
}

}  // namespace hodo::events
