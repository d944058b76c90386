// How `hodo record` learns which region a sample fell in. Each thread writes (time, region) to a ring in shared memory
// at each marker; the recorder looks each sample's thread and time up as it drains it, and pairs the steps as calls.
// Once a thread has ended and its samples are drained, the recorder offers its ring to the next.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>

namespace hodo::regions {

inline constexpr auto trail_variable = "HODO_REGIONS_TRAIL";
inline constexpr auto trail_label = "hodo-region-trail";
inline constexpr std::uint64_t trail_magic = 0x3361'7274'6f64'6f68;  // "hodotra3"

enum class StepKind : std::uint8_t {
  is_in,       ///< No call begins or ends. The next step may take this one's place.
  entered,     ///< If the call is over at once, an `is_in` takes this one's place.
  left,        ///< The innermost call ended, and the name is that of the next.
  left_outer,  ///< The call with this name ended, and an `is_in` follows.
};

/// A step is one word: the time since `start_ns` in units of 32 ns, two bits for its kind, and 16 for a name's number.
struct Step {
  static constexpr unsigned name_bits = 16;
  static constexpr unsigned time_position = name_bits + 2;
  static constexpr unsigned time_shift = 5;

  std::uint64_t word = 0;

  [[nodiscard]] static constexpr Step of(std::uint64_t ns_since_start, StepKind kind, std::uint16_t name) {
    return {ns_since_start >> time_shift << time_position | static_cast<std::uint64_t>(kind) << name_bits | name};
  }
  [[nodiscard]] constexpr std::uint64_t ns_since_start() const { return word >> time_position << time_shift; }
  [[nodiscard]] constexpr StepKind kind() const { return static_cast<StepKind>(word >> name_bits & 3); }
  [[nodiscard]] constexpr std::uint16_t name() const { return static_cast<std::uint16_t>(word); }
};
/// Name 0 is "in no region".
inline constexpr std::uint32_t unknown_trail_name = (1U << Step::name_bits) - 1;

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
