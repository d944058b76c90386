// How `hodo record` learns which region a sample fell in. Each thread writes (time, region) to a ring in shared memory
// whenever its innermost region changes; the recorder looks each sample's thread and time up as it drains it. Once a
// thread has ended and its samples are drained, the recorder offers its ring to the next.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>

namespace hodo::regions {

inline constexpr auto trail_variable = "HODO_REGIONS_TRAIL";
inline constexpr auto trail_label = "hodo-region-trail";
inline constexpr std::uint64_t trail_magic = 0x3261'7274'6f64'6f68;  // "hodotra2"

/// A step is the time since `start_ns` in units of 16 ns, above 16 bits for a name's number.
inline constexpr unsigned step_name_bits = 16;
inline constexpr unsigned step_time_shift = 4;
[[nodiscard]] constexpr std::uint64_t step_time(std::uint64_t ns_since_start) {
  return ns_since_start >> step_time_shift;
}
/// Name 0 is "in no region".
inline constexpr std::uint32_t unknown_trail_name = (1U << step_name_bits) - 1;

/// The rings get smaller as the threads that are alive get many.
struct RingClass {
  std::uint32_t rings;
  std::uint32_t steps;  ///< A power of two.
};
inline constexpr std::array<RingClass, 4> ring_classes{{{32, 1 << 20}, {224, 1 << 16}, {3840, 4096}, {61'440, 512}}};

/// Offsets of rings, in a circle that has room for them all. The counts only rise.
struct RingQueue {
  static constexpr std::uint32_t size = 1 << 16;

  std::uint32_t added, taken;
  std::array<std::uint32_t, size> offsets;
};

struct TrailHeader {
  std::uint64_t magic;
  std::uint64_t start_ns;       ///< On the kernel's CLOCK_MONOTONIC, which no time namespace shifts.
  std::uint64_t pid_namespace;  ///< The recorder's.
  std::uint64_t used;
  std::uint64_t lost_threads;
  std::array<std::uint32_t, ring_classes.size()> rings_made;
  RingQueue claimed;                                ///< By threads, for the recorder. An offset is 0 until it is ready.
  std::array<RingQueue, ring_classes.size()> free;  ///< By the recorder, for threads.
  std::array<std::uint32_t, unknown_trail_name> names;  ///< A hash table of the offsets of NUL-terminated names.
};

/// Starts a page, and is followed by its steps.
struct TrailThread {
  /// 0 in another PID namespace than the recorder's. The thread then makes this page executable for a moment, and the
  /// kernel's record of that gives the recorder the id that the samples have.
  std::uint64_t tid;
  std::uint64_t ring_class;
  std::uint64_t head;  ///< The number of steps ever written.
  std::uint64_t unused;
};

[[nodiscard]] constexpr std::size_t ring_size(std::size_t ring_class) {
  return sizeof(TrailThread) + ring_classes[ring_class].steps * sizeof(std::uint64_t);
}

/// 0 if there is no /proc to say.
[[nodiscard]] inline std::uint64_t own_pid_namespace() noexcept {
  struct stat status{};
  return ::stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

}  // namespace hodo::regions
