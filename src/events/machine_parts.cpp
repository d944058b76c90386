#include "events/machine_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"

namespace hodo::events {
namespace {

MemoryNode node_from(int id, std::vector<int> cpus, const std::string& meminfo_path) {
  const std::string meminfo = try_read_file(meminfo_path).value_or("");
  return {id, std::move(cpus), kibibytes_after(meminfo, "MemTotal:") << 10, kibibytes_after(meminfo, "MemFree:") << 10};
}

std::vector<Cache> read_caches(const std::string& sysfs_root, const Topology& topology) {
  std::vector<Cache> caches;
  const auto kind_of = [](const Cache& cache) { return std::tie(cache.level, cache.holds, cache.bytes, cache.ways); };
  for (const CpuLocation& location : topology.cpus) {
    for (int index = 0;; ++index) {
      const auto folder = fmt::format("{}/devices/system/cpu/cpu{}/cache/index{}/", sysfs_root, location.cpu, index);
      const auto sharers = read_cpu_list(folder + "shared_cpu_list");
      if (!sharers) break;
      if (sharers->empty() || sharers->front() != location.cpu) continue;
      const auto number = [&](const char* file) {
        const std::string text = read_attribute(folder + file).value_or("");
        return static_cast<int>(parse_unsigned(text.substr(0, text.find('K'))).value_or(0));
      };
      const auto type = read_attribute(folder + "type");
      const Cache cache{number("level"),
                        type == "Data"          ? Cache::Holds::data
                        : type == "Instruction" ? Cache::Holds::instructions
                                                : Cache::Holds::both,
                        static_cast<std::uint64_t>(number("size")) << 10, number("coherency_line_size"),
                        number("ways_of_associativity")};
      const auto known = std::ranges::find(caches, kind_of(cache), kind_of);
      (known != caches.end() ? *known : caches.emplace_back(cache)).sharers.push_back(*sharers);
    }
  }
  std::ranges::stable_sort(caches, {}, &Cache::level);
  return caches;
}

std::vector<MemoryNode> read_memory_nodes(const std::string& sysfs_root, const Topology& topology) {
  std::vector<MemoryNode> nodes;
  for (const int id : read_cpu_list(sysfs_root + "/devices/system/node/online").value_or(std::vector<int>{})) {
    const auto folder = fmt::format("{}/devices/system/node/node{}/", sysfs_root, id);
    MemoryNode& node = nodes.emplace_back(
        node_from(id, read_cpu_list(folder + "cpulist").value_or(std::vector<int>{}), folder + "meminfo"));
    const std::string distances = read_attribute(folder + "distance").value_or("");
    for (const auto word : split(distances, " "))
      node.distances.push_back(static_cast<int>(parse_unsigned(word).value_or(0)));
  }
  if (!nodes.empty()) return nodes;
  MemoryNode& all = nodes.emplace_back(node_from(0, {}, "/proc/meminfo"));
  for (const CpuLocation& location : topology.cpus) all.cpus.push_back(location.cpu);
  all.distances = {10};
  return nodes;
}

}  // namespace

MachineParts list_parts(const std::string& sysfs_root, const Topology& topology) {
  std::map<int, std::map<std::pair<int, int>, std::vector<int>>> cores_by_socket;
  for (const auto& [cpu, core, die, socket] : topology.cpus) cores_by_socket[socket][{die, core}].push_back(cpu);
  MachineParts parts{{}, read_caches(sysfs_root, topology), read_memory_nodes(sysfs_root, topology)};
  for (const auto& [id, cores] : cores_by_socket) {
    Socket& socket = parts.sockets.emplace_back(Socket{id});
    for (const auto& [place, cpus] : cores) socket.cores.push_back(cpus);
  }
  return parts;
}

}  // namespace hodo::events
