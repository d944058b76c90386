#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "base/core/ids.hpp"

// The constants and fixed structures of perf.data that the kernel's header does not give.

namespace hodo::perfdata {

inline constexpr std::string_view file_magic = "PERFILE2";

struct Section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// In pipe mode only the first two fields exist. Each attr in `attrs` is followed by the Section of its ids; the data
/// is followed by one Section for each feature bit that is set.
struct FileHeader {
  std::array<char, 8> magic{};
  std::uint64_t size = 0;
  std::uint64_t attr_size = 0;
  Section attrs;
  Section data;
  Section event_types;
  std::array<std::uint64_t, 4> features{};
};
inline constexpr std::uint64_t pipe_header_size = 16;

/// Record types that tools write; the kernel's are PERF_RECORD_*.
namespace record_type {
inline constexpr std::uint32_t callchain_deferred = 22;
inline constexpr std::uint32_t attr = 64;
inline constexpr std::uint32_t event_type = 65;
inline constexpr std::uint32_t tracing_data = 66;
inline constexpr std::uint32_t build_id = 67;
inline constexpr std::uint32_t finished_round = 68;
inline constexpr std::uint32_t id_index = 69;
inline constexpr std::uint32_t auxtrace_info = 70;
inline constexpr std::uint32_t auxtrace = 71;
inline constexpr std::uint32_t auxtrace_error = 72;
inline constexpr std::uint32_t thread_map = 73;
inline constexpr std::uint32_t cpu_map = 74;
inline constexpr std::uint32_t stat = 76;
inline constexpr std::uint32_t stat_round = 77;
inline constexpr std::uint32_t event_update = 78;
inline constexpr std::uint32_t time_conv = 79;
inline constexpr std::uint32_t feature = 80;
inline constexpr std::uint32_t compressed = 81;
inline constexpr std::uint32_t finished_init = 82;
inline constexpr std::uint32_t compressed2 = 83;
inline constexpr std::uint32_t bpf_metadata = 84;
}  // namespace record_type

/// perf refuses a record of an unknown type but passes over a BPF_EVENT of an unknown kind, so ours are stored as one.
/// The tag is that of the items' type, and `count` items follow.
struct OwnRecordHead {
  std::uint16_t type = PERF_BPF_EVENT_UNKNOWN;
  std::uint16_t unused = 0;
  std::uint32_t count = 0;
  std::array<char, 8> tag{};
};

/// One call of a marked region or a probe. Its record has no time.
struct RegionCall {
  static constexpr std::array<char, 8> tag{'h', 'o', 'd', 'o', '-', 'c', 'a', 'l'};
  enum class Ending : std::uint8_t {
    returned,
    thrown,  ///< It ended where an exception was caught.
    cut,     ///< Its start or its end was not seen, so it lasted at least this long.
  };

  Timestamp start{};
  Timestamp end{};
  Tid tid{};
  std::uint16_t region = 0;  ///< As in a sample.
  Ending ending = Ending::returned;
  std::uint8_t weight_bits : 6 = 0;  ///< It stands for 2 to this power, where only a sample of the calls was kept.
  /// It is known to be no recursive call, though goroutines' and fibers' calls overlap on their thread.
  std::uint8_t is_outermost : 2 = 0;
};

enum class WaitCause : std::uint8_t { unknown, lock, sleep, file, network, child, runnable, other };

/// What /proc said of the thread of the record's trailer, at its time.
struct ThreadLook {
  static constexpr std::array<char, 8> tag{'h', 'o', 'd', 'o', '-', 'l', 'o', 'k'};
  static constexpr std::uint64_t no_delay = UINT64_MAX;

  std::uint64_t run_delay_ns = no_delay;  ///< All the time for which it has been ready to run and had no CPU.
  Tid holder = no_tid;                    ///< Of the lock, or the thread that it is joining.
  WaitCause cause = WaitCause::runnable;  ///< `runnable` also if it is running.
  std::array<char, 27> system_call{};
};

/// Those that have a name, bear on a result, and are not read by a scan.
inline constexpr std::array<std::uint32_t, 1> unused_record_types{record_type::stat};
[[nodiscard]] constexpr bool is_switch(std::uint32_t type) {
  return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}
/// The number of PERF_SAMPLE_ bits, up to PERF_SAMPLE_WEIGHT_STRUCT.
inline constexpr unsigned known_sample_fields = 25;

/// A kind of branch sampling since Linux 6.8: a word of counts follows for each branch.
inline constexpr std::uint64_t branch_counters = 1ULL << 19;
/// Since Linux 6.19. In a call chain, the next entry is a cookie, and a later record with it has the user frames.
inline constexpr std::uint64_t context_user_deferred = -std::uint64_t{640};
/// perf gives times from this on to samples that sum a whole run's waits, so that they sort last.
inline constexpr std::uint64_t summed_waits_time = ~std::uint64_t{0} << 32;

namespace feature {
inline constexpr unsigned tracing_data = 1;
inline constexpr unsigned build_id = 2;
inline constexpr unsigned hostname = 3;
inline constexpr unsigned os_release = 4;
inline constexpr unsigned version = 5;
inline constexpr unsigned arch = 6;
inline constexpr unsigned cpu_count = 7;
inline constexpr unsigned cpu_description = 8;
inline constexpr unsigned cpu_id = 9;
inline constexpr unsigned total_memory = 10;
inline constexpr unsigned command_line = 11;
inline constexpr unsigned event_description = 12;
inline constexpr unsigned branch_stack = 15;
inline constexpr unsigned pmu_mappings = 16;
inline constexpr unsigned group_description = 17;
inline constexpr unsigned auxtrace = 18;
inline constexpr unsigned sample_time = 21;
inline constexpr unsigned clock_id = 23;
inline constexpr unsigned compressed = 27;
inline constexpr unsigned clock_data = 29;
inline constexpr unsigned last_of_perf = 33;
inline constexpr unsigned simpleperf_meta_info = 129;
/// Ours: lines of key=value text, padded with NULs.
inline constexpr unsigned hodo_metadata = 240;
/// Ours: the files that `hodo archive` stores.
inline constexpr unsigned hodo_archive = 241;
inline constexpr unsigned limit = 256;
}  // namespace feature

/// An EVENT_UPDATE record holds a u64 kind, a u64 event id, and then the value.
inline constexpr std::uint64_t event_update_unit = 0;
inline constexpr std::uint64_t event_update_scale = 1;
inline constexpr std::uint64_t event_update_name = 2;
/// Ours: metadata text in pipe mode, where perf refuses features that it does not know.
inline constexpr std::uint64_t event_update_hodo_metadata = 0x6f646f68;
/// The metadata key of a process's arguments.
inline constexpr std::string_view command_line_key = "command_line";
/// Its value tells the recording from all others. In such a file, an MMAP2 record of code with no build id has a
/// ContentId in place of the inode's generation.
inline constexpr std::string_view recording_id_key = "recording_id";
inline constexpr std::string_view kernel_layout_key = "kernel_layout";
inline constexpr std::string_view kernel_copy_key = "kernel_copy";
inline constexpr std::string_view kernel_symbols_key = "kernel_symbols";
/// Those of the books; docs/recording.md has their values.
inline constexpr std::string_view counted_key = "counted";
inline constexpr std::string_view cpu_time_key = "cpu_time";
/// How many of the last events are there only for the waits. Their chains were unwound while recording.
inline constexpr std::string_view wait_events_key = "wait_events";
/// The name of the event whose samples are the stacks of blocked threads, read from outside.
inline constexpr std::string_view looks_event_name = "blocked-threads";
/// A time, and 1 if sampling then began or 0 if it stopped.
inline constexpr std::string_view sampling_key = "sampling";
/// All user call chains were unwound while recording.
inline constexpr std::string_view unwound_chains_key = "unwound_chains";
/// It has probes, so its samples' regions follow from its calls.
inline constexpr std::string_view probes_key = "probes";
/// Its regions were called too often for a recording that did not ask for their calls, and it has only the first.
inline constexpr std::string_view calls_left_out_key = "calls_left_out";
/// Only some calls of one region were kept: its name, how many it had, and the time that their slowest hundredth
/// exceeds.
inline constexpr std::string_view slow_calls_key = "slow_calls";
/// The process of the command that a recording of whole CPUs ran.
inline constexpr std::string_view command_pid_key = "command_pid";
inline constexpr std::string_view short_threads_key = "short_threads";

/// The flag in a build-id entry's misc field that says byte 20 of the id holds its length.
inline constexpr std::uint16_t misc_build_id_size = 1 << 15;

inline constexpr std::uint16_t auxtrace_record_size = 48;

}  // namespace hodo::perfdata
