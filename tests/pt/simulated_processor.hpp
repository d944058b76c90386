#pragma once

#include "pt/trace_builder.hpp"

namespace hodo::pt::test {

/// What varies between processors and recordings.
struct Habits {
  bool compresses_returns = true;
  bool long_tnt = false;
  bool defers_tips = false;
  bool cycle_accurate = false;
  bool overflows = false;
  bool pebs_and_event_trace = false;  ///< libipt 2.0 knows neither.

  /// Every combination of the first five, by the seed's low bits.
  [[nodiscard]] static Habits of_seed(unsigned seed);
};

/// A random run through random code, in 64-bit user space, the kernel and a 32-bit segment, and its trace.
struct Simulation {
  Memory memory;
  TraceBuilder trace;
  Config config;
  std::vector<Address> addresses;
  std::vector<std::uint64_t> ptwrites;
  std::uint64_t taken_branches = 0;
  std::uint64_t calls = 0;
  std::uint64_t returns = 0;
  std::uint64_t overflows = 0;
  std::uint64_t aborts = 0;
};

Simulation simulate(unsigned seed, const Habits& habits, std::size_t instructions);

}  // namespace hodo::pt::test
