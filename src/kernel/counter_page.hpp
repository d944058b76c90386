// Reading a counter of the calling thread without a system call, through its mapped page.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "base/core/ids.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/mapping.hpp"

namespace hodo::kernel {

#if defined(__aarch64__)
inline constexpr std::uint32_t last_arm_counter = 32;

/// The register's number is part of the instruction, so this jumps into a table of them: 31 general counters, the
/// cycle counter, and the instruction counter of Armv9.4. A switch would take twice the instructions.
[[gnu::always_inline]] inline std::uint64_t arm_counter(std::uint64_t number) noexcept {
#if defined(__ARM_FEATURE_BTI_DEFAULT)
#define HODO_ARM_ENTRY(name) "bti j\n mrs %0, " name "\n b 2f\n nop\n"
#define HODO_ARM_ENTRY_SIZE_LOG2 "4"
#else
#define HODO_ARM_ENTRY(name) "mrs %0, " name "\n b 2f\n"
#define HODO_ARM_ENTRY_SIZE_LOG2 "3"
#endif
  std::uint64_t value = 0;
  // clang-format off
  asm volatile("adr %0, 1f\n add %0, %0, %1, lsl #" HODO_ARM_ENTRY_SIZE_LOG2 "\n br %0\n"
               "1: .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
               HODO_ARM_ENTRY("pmevcntr\\n\\()_el0") ".endr\n"
               HODO_ARM_ENTRY("pmccntr_el0") HODO_ARM_ENTRY("s3_3_c9_c4_0") "2:"
               : "=&r"(value) : "r"(number));
  // clang-format on
#undef HODO_ARM_ENTRY
#undef HODO_ARM_ENTRY_SIZE_LOG2
  return value;
}
#endif

/// The instructions that read the CPU's registers. Tests pass a stand-in with the same two functions.
struct CpuRegisters {
  [[gnu::always_inline]] static std::uint64_t counter(std::uint32_t number) noexcept {
#if defined(__x86_64__)
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number));
    return std::uint64_t{high} << 32 | low;
#elif defined(__aarch64__)
    return arm_counter(std::min(number, last_arm_counter));
#else
#error "Hodoscope runs on x86-64 and arm64"
#endif
  }

  [[gnu::always_inline]] static std::uint64_t timestamp() noexcept {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    std::uint64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
  }
};

/// Asks the kernel to allow user-space reads of a core-PMU event. arm64 wants this said; x86 does not.
inline void request_user_reads([[maybe_unused]] perf_event_attr& attr) noexcept {
#if defined(__aarch64__)
  attr.config1 |= 2;
#endif
}

/// Whether this is one of Intel's hybrid CPUs. Takes no lock and no heap memory.
[[nodiscard]] bool has_efficiency_cores() noexcept;

/// A thread can move to another kind of core between learning a register's number and reading it, and reading one that
/// is not there is SIGSEGV. All of Intel's cores have six general counters and three fixed ones.
[[nodiscard, gnu::always_inline]] inline bool is_on_every_core([[maybe_unused]] std::uint32_t number) noexcept {
#if defined(__x86_64__)
  constexpr std::uint32_t first_fixed = 1U << 30;
  return number < 6 || number - first_fixed < 3 || !has_efficiency_cores();
#else
  return true;
#endif
}

/// Arm's core types are not known to have any number of registers in common.
#if defined(__aarch64__)
inline constexpr bool can_read_mixed_cores = false;
#else
inline constexpr bool can_read_mixed_cores = true;
#endif

namespace detail {

inline constexpr std::uint64_t cap_user_rdpmc = 1U << 2;
inline constexpr std::uint64_t cap_user_time = 1U << 3;
inline constexpr std::uint64_t cap_user_time_short = 1U << 5;
/// x86 numbers the top-down metrics register so. It holds packed fractions, not a count.
inline constexpr std::uint32_t topdown_metrics_flag = 1U << 29;

[[gnu::always_inline]] inline void compiler_barrier() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

template <class Registers>
[[gnu::always_inline]] inline std::uint64_t extended_count(const volatile perf_event_mmap_page& page,
                                                           std::uint32_t number, std::uint64_t unused_bits) noexcept {
  const auto signed_count = static_cast<std::int64_t>(Registers::counter(number) << unused_bits) >> unused_bits;
  return static_cast<std::uint64_t>(page.offset) + static_cast<std::uint64_t>(signed_count);
}

/// One pass of the kernel's protocol; the caller checks the page's lock around it.
template <class Registers>
[[gnu::always_inline]] inline bool take_count(const volatile perf_event_mmap_page& page,
                                              std::uint64_t& count) noexcept {
  const std::uint32_t number = page.index - 1;  // Index 0, "not on a counter", wraps and so has the flag too.
  if ((number & topdown_metrics_flag) != 0 || (page.capabilities & cap_user_rdpmc) == 0) return false;
  if (!is_on_every_core(number)) return false;
  count = extended_count<Registers>(page, number, (64U - page.pmc_width) & 63U);
  return true;
}

/// The time since the kernel last wrote the page's times.
template <class Registers>
inline std::uint64_t time_since_update(const volatile perf_event_mmap_page& page) noexcept {
  std::uint64_t ticks = Registers::timestamp();
  if ((page.capabilities & cap_user_time_short) != 0) {
    ticks = page.time_cycles + ((ticks - page.time_cycles) & page.time_mask);
  }
  return page.time_offset + static_cast<std::uint64_t>((Uint128{ticks} * page.time_mult) >> page.time_shift);
}

}  // namespace detail

/// The event's count, read by the thread it measures. False if it is not on a counter now: use read() then.
template <class Registers = CpuRegisters>
[[nodiscard, gnu::always_inline]] inline bool read_count(const volatile perf_event_mmap_page& page,
                                                         std::uint64_t& count) noexcept {
  for (;;) {
    const std::uint32_t lock = page.lock;
    detail::compiler_barrier();
    if (!detail::take_count<Registers>(page, count)) [[unlikely]]
      return false;
    detail::compiler_barrier();
    if (page.lock == lock) [[likely]]
      return true;
  }
}

/// read_count() for a caller that has seen `cap_user_rdpmc` and worked out 64 - `pmc_width`, which never change.
/// Only for CPUs with one kind of core.
template <class Registers = CpuRegisters>
[[nodiscard, gnu::always_inline]] inline bool read_count_of_width(const volatile perf_event_mmap_page& page,
                                                                  std::uint64_t unused_bits,
                                                                  std::uint64_t& count) noexcept {
  for (;;) {
    const std::uint32_t lock = page.lock;
    detail::compiler_barrier();
    const std::uint32_t index = page.index;
    if (index == 0) [[unlikely]]
      return false;
    count = detail::extended_count<Registers>(page, index - 1, unused_bits);
    detail::compiler_barrier();
    if (page.lock == lock) [[likely]]
      return true;
  }
}

/// The count with up-to-date times. Also false if the kernel offers no user-space clock, since the page's times
/// are then those of the last context switch. (Their difference is current even so: see time_off_counter_ns().)
template <class Registers = CpuRegisters>
[[nodiscard]] inline bool read_count_and_times(const volatile perf_event_mmap_page& page, Reading& reading) noexcept {
  for (;;) {
    const std::uint32_t lock = page.lock;
    detail::compiler_barrier();
    if ((page.capabilities & detail::cap_user_time) == 0) return false;
    if (!detail::take_count<Registers>(page, reading.value)) return false;
    const std::uint64_t elapsed = detail::time_since_update<Registers>(page);
    reading.time_enabled_ns = page.time_enabled + elapsed;
    reading.time_running_ns = page.time_running + elapsed;
    detail::compiler_barrier();
    if (page.lock == lock) return true;
  }
}

/// How long the event has been enabled but not counting. Current while the event is on a counter.
[[nodiscard]] inline std::uint64_t time_off_counter_ns(const volatile perf_event_mmap_page& page) noexcept {
  for (;;) {
    const std::uint32_t lock = page.lock;
    const std::uint64_t missed = page.time_enabled - page.time_running;
    if (page.lock == lock) return missed;
  }
}

/// Intel's two top-down registers. They restart at every read() of their group, and whenever it is scheduled in.
struct TopdownRegisters {
  std::uint64_t slots = 0;
  std::uint64_t fractions = 0;

  /// The slots spent on metric `byte` (0 retiring ... 7 memory bound; its event is 0x8000 + 0x100 * `byte`).
  /// Subtract these, never the fractions.
  [[nodiscard]] constexpr std::uint64_t slots_of(unsigned byte) const noexcept {
    return static_cast<std::uint64_t>(Uint128{slots} * ((fractions >> (8 * byte)) & 0xFF) / 0xFF);
  }
};

/// Reads them through the page of the slots event that leads the group. False if the group is not counting now.
template <class Registers = CpuRegisters>
[[nodiscard]] inline bool read_topdown(const volatile perf_event_mmap_page& slots_page,
                                       TopdownRegisters& registers) noexcept {
  for (;;) {
    const std::uint32_t lock = slots_page.lock;
    detail::compiler_barrier();
    const std::uint32_t index = slots_page.index;
    if (index == 0 || (slots_page.capabilities & detail::cap_user_rdpmc) == 0) return false;
    if (!is_on_every_core(index - 1)) return false;
    registers = {Registers::counter(index - 1), Registers::counter(detail::topdown_metrics_flag)};
    detail::compiler_barrier();
    if (slots_page.lock == lock) return true;
  }
}

/// An event's first page, mapped read-only. It is not inherited by fork().
class CounterPage {
 public:
  /// Nothing if the kernel refuses (locked memory, or an inherited event). With `data_pages`, a power of two, a
  /// ring that overwrites itself follows the page, so that `data_head` counts the bytes ever written.
  [[nodiscard]] static std::optional<CounterPage> map(const EventFd& event, std::size_t data_pages = 0) noexcept;

  [[nodiscard]] const volatile perf_event_mmap_page& page() const noexcept {
    return *static_cast<const volatile perf_event_mmap_page*>(mapping_.address());
  }
  /// Call this in the child of a fork(), where the address may since have been given to something else.
  void abandon() noexcept { mapping_.abandon(); }

 private:
  explicit CounterPage(Mapping mapping) : mapping_{std::move(mapping)} {}
  Mapping mapping_;
};

}  // namespace hodo::kernel
