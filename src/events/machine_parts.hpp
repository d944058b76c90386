// A machine's sockets, caches and memory nodes, each with its CPUs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "events/topology.hpp"

namespace hodo::events {

/// All the caches that are alike. A hybrid CPU has several kinds at one level.
struct Cache {
  enum class Holds : std::uint8_t { data, instructions, both };
  int level = 0;
  Holds holds = Holds::both;
  std::uint64_t bytes = 0;  ///< Of each.
  int line_bytes = 0;
  int ways = 0;
  std::vector<std::vector<int>> sharers;  ///< The CPUs of each.
};

struct MemoryNode {
  int id = 0;
  std::vector<int> cpus;
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;
  std::vector<int> distances;  ///< To each node, where 10 is its own.
};

struct Socket {
  int id = 0;
  std::vector<std::vector<int>> cores;  ///< The CPUs of each.
};

struct MachineParts {
  std::vector<Socket> sockets;
  std::vector<Cache> caches;      ///< In order of level.
  std::vector<MemoryNode> nodes;  ///< A kernel without NUMA has one.
};

[[nodiscard]] MachineParts list_parts(const std::string& sysfs_root, const Topology& topology);

}  // namespace hodo::events
