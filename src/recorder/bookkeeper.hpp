#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernel/family.hpp"
#include "recorder/cpu_rings.hpp"

namespace hodo::recorder {

/// Notes the figures that a reader checks the samples against: what the events counted, and the CPU time.
class Bookkeeper {
 public:
  /// `family` is null unless a command was launched.
  Bookkeeper(const Settings& settings, kernel::Family* family) : settings_{settings}, family_{family} {}

  /// Call it as sampling begins.
  void open();
  /// Call it now and then: an attached process may be gone by the end.
  void look() { attached_.look(); }
  /// Notes the change since the last call. A count's `event` is its index in the file.
  void note(const std::vector<CpuRings::Count>& counts, perfdata::Notes& notes);

 private:
  struct Clocks {
    std::uint64_t now_ns = 0;
    CpuTime used;
    std::uint64_t stolen_ns = 0;
  };

  [[nodiscard]] Clocks read_clocks();

  const Settings& settings_;
  kernel::Family* family_;
  kernel::AttachedTime attached_;
  Clocks last_;
  std::map<std::pair<std::size_t, pid_t>, std::uint64_t> noted_;
};

}  // namespace hodo::recorder
