#pragma once

#include <string>
#include <vector>

namespace hodo::events {

/// Where one logical CPU sits. Core ids repeat between dies and sockets.
struct CpuLocation {
  int cpu = 0;
  int core = 0;
  int die = 0;
  int socket = 0;
};

/// The online CPUs of a machine.
struct Topology {
  std::vector<CpuLocation> cpus;  ///< In ascending order of `cpu`; empty for a CPU that is only named.
  int sockets = 1;
  int cores = 1;  ///< In the whole machine.
  int threads_per_core = 1;
  int numa_nodes = 1;

  /// Reads devices/system under `sysfs_root`. What the kernel does not state keeps its default.
  static Topology read(const std::string& sysfs_root);

  /// Null for a CPU that is not online.
  [[nodiscard]] const CpuLocation* find(int cpu) const;
};

}  // namespace hodo::events
