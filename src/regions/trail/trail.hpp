// How `hodo record` learns which region a sample fell in. Each thread writes (time, region) to a ring in shared memory
// whenever its innermost region changes; the recorder looks each sample's thread and time up as it drains it.
#pragma once

#include <array>
#include <cstdint>

namespace hodo::regions {

inline constexpr auto trail_variable = "HODO_REGIONS_TRAIL";
inline constexpr std::uint64_t trail_magic = 0x3161'7274'6f64'6f68;  // "hodotra1"

/// A step is the time since `start_ns` in units of 16 ns, above 16 bits for a name's number.
inline constexpr unsigned step_name_bits = 16;
[[nodiscard]] constexpr std::uint64_t step_time(std::uint64_t ns_since_start) { return ns_since_start >> 4; }
/// Name 0 is "in no region".
inline constexpr std::uint32_t unknown_trail_name = (1U << step_name_bits) - 1;

struct TrailHeader {
  static constexpr std::size_t max_threads = 16384;

  std::uint64_t magic;
  std::uint64_t start_ns;  ///< On CLOCK_MONOTONIC.
  std::uint64_t used;
  std::uint32_t thread_count, name_count;
  std::uint64_t lost_threads;
  std::array<std::uint32_t, max_threads> threads;       ///< Offsets of TrailThreads; 0 while being made.
  std::array<std::uint32_t, unknown_trail_name> names;  ///< Offsets of NUL-terminated names.
};

/// Followed by `capacity` steps.
struct TrailThread {
  std::uint64_t tid;
  std::uint64_t capacity;  ///< A power of two.
  std::uint64_t head;      ///< The number of steps ever written.
  std::uint64_t unused;
};

}  // namespace hodo::regions
