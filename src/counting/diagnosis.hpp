// What this machine can measure, found by trying it.
#pragma once

#include <string>
#include <vector>

#include "counting/driver.hpp"
#include "events/resolver.hpp"

namespace hodo::counting {

struct Capability {
  std::string name;  ///< Stable, for scripts: "hardware-counters".
  std::string title;
  bool available = false;
  std::string detail;  ///< How much of it there is, or why there is none.
  std::string remedy;
};

struct Diagnosis {
  std::string kernel;
  std::string cpu;
  std::size_t cpus = 0;
  int sockets = 0;
  std::vector<std::string> pmus;
  kernel::HostFacts host;
  std::vector<Capability> capabilities;
};

[[nodiscard]] Diagnosis diagnose(const events::Resolver& resolver, const Driver& driver = kernel_driver());

}  // namespace hodo::counting
