#pragma once

#include <span>
#include <string>

#include "perfdata/sample_fields.hpp"
#include "store/code.hpp"

namespace hodo::store {

using perfdata::Event;
using perfdata::EventId;

enum class CommId : std::uint32_t {};

inline constexpr std::uint32_t unknown_region = UINT32_MAX;
inline constexpr std::string_view unknown_region_name = "[unknown]";

/// A thread's name. It lives as long as its Session.
struct Comm {
  CommId id{};
  std::string name;
};

struct Branch {
  ResolvedAddress from;
  ResolvedAddress to;
  perf_branch_entry entry{};
};

/// What a source that follows every instruction knows of a sample besides.
struct Execution {
  std::uint16_t flags = 0;  ///< How it branched, in the bits of perf script's `flags`; 0 if it did not.
  std::uint8_t size = 0;    ///< Of the instruction, if one was executed there.
  std::uint8_t address_bits = 64;
  bool exact_address = false;
  std::uint64_t call_depth = 0;
  /// Of an event of `perfdata::synthesized_type`, as in its packet. A core ratio has the nominal one in its second
  /// byte,
  /// and the frequency in kHz in its upper half.
  std::uint64_t payload = 0;
  /// Since the last sample that had them; `cycles` is 0 unless they have been counted up to this one.
  std::uint64_t instructions = 0;
  std::uint64_t cycles = 0;
  Bytes code;  ///< From the sampled address on.
};

/// What is known of a wait besides. Its sample is the time for which the thread was blocked, or else ready to run.
struct WaitDetails {
  bool is_runnable = false;
  // The rest is filled if the query asks for causes.
  perfdata::WaitCause cause = perfdata::WaitCause::unknown;
  std::string_view system_call;
  Tid waker = no_tid;  ///< Not set for an interrupt.
  const Comm* waker_comm = nullptr;
  std::string_view interrupt;  ///< "[timer]" or "[interrupt]", if no thread woke it.
  std::span<const ResolvedAddress> waker_stack;
  /// A hash of the stack, the cause, and the waker's stack and name, for a reader's caches. 0 if there is none.
  std::uint64_t digest = 0;
};

/// What every source yields. It is valid during the call that it is passed to, and has only the columns that the query
/// asked for.
struct Sample {
  const Event* event = nullptr;  ///< `event->id` indexes the session's events.
  Timestamp time{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;  ///< Indexes the header's region names.
  std::uint64_t period = 0;
  /// Above 1 only where the scan has summed samples; `period` is then a sum, and `squared_periods` is set too.
  /// 0 for a stand-in, which has the weight of samples that are missing.
  std::uint64_t count = 1;
  double squared_periods = 0;
  bool selected = true;             ///< False if the filter rejects it, and the query keeps such samples.
  const Comm* comm = nullptr;       ///< Before a thread's first name is known, that name.
  const Comm* comm_then = nullptr;  ///< Before a thread's first name is known, ":TID".
  ResolvedAddress leaf;
  ResolvedAddress target;          ///< Of a branch or a page fault.
  const Location* data = nullptr;  ///< Its function is the variable at the data address, or else the mapping.
  /// Innermost first, beginning with the leaf; empty if none was recorded. One that ends early ends in a marker.
  std::span<const ResolvedAddress> stack;
  std::span<const Branch> branches;                ///< Newest first.
  const perfdata::SampleFields* fields = nullptr;  ///< Everything else that was recorded.
  const Execution* execution = nullptr;
  const WaitDetails* wait = nullptr;  ///< If set, the sample lasts from `time` for `period` nanoseconds.
};

}  // namespace hodo::store
