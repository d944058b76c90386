#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <hodo/sampler.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.hpp"
#include "pt/filters.hpp"
#include "recorder/scope.hpp"

namespace hodo::recorder {

struct CallGraph {
  enum class Method : std::uint8_t { none, frame_pointers, stack_copy, branch_stack };
  Method method = Method::none;
  std::uint32_t stack_bytes = 8192;
  bool is_implied = false;           ///< The user asked for no copies, so those at each switch stay small.
  bool is_unasked = false;           ///< Nor for any stacks, so no frame pointers are followed there either.
  std::uint16_t max_depth = 0;       ///< 0: the kernel's limit.
  bool with_frame_pointers = false;  ///< Beside a copy, to go on by where that ends. perf would show both.

  /// "fp[,DEPTH]", "dwarf[,SIZE]", "lbr" or "none". Throws UsageError.
  [[nodiscard]] static CallGraph parse(std::string_view text);
};

/// PERF_SAMPLE_BRANCH_* bits for a list such as "any_call,u". Throws UsageError.
[[nodiscard]] std::uint64_t parse_branch_filter(std::string_view text);

/// A mask for a list such as "ax,bx"; all that the kernel gives for an empty one. Throws UsageError.
[[nodiscard]] std::uint64_t parse_registers(std::string_view text);

/// Nothing for "perf", the kernel's own clock, which programs cannot read. Throws UsageError.
[[nodiscard]] std::optional<clockid_t> parse_clock(std::string_view text);

/// A ring's size in pages, rounded up to a power of two, from a number of pages or a size such as "4M".
[[nodiscard]] std::size_t parse_ring_pages(std::string_view text);

struct EventChoice {
  std::string list;      ///< As typed after -e.
  std::string filter{};  ///< For its tracepoints, or its Intel PT event.
  std::size_t set = 0;
};

/// Defaults for every sampling event. The same words are terms of a single event: `page-faults/jitter=0xf/`.
struct Programming {
  std::optional<std::uint64_t> first_period;
  std::optional<std::uint64_t> long_period;
  std::optional<std::uint64_t> jitter;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> tag;
  std::optional<std::uint64_t> switch_after;
  std::optional<std::chrono::nanoseconds> switch_timeout;
  std::vector<Companion> companions;  ///< Each `event` may be a list.
  std::uint64_t batch = 32;           ///< A thread hands over after this many samples.
};

/// For an Intel PT event.
struct TraceSettings {
  bool snapshots = false;         ///< The AUX areas overwrite themselves, and are saved only on request.
  bool snapshot_at_exit = false;  ///< Even if one was requested before.
  std::optional<std::size_t> aux_pages;
  pt::FilterSymbolLookup filter_symbols;
  /// Copies the kernel's code if that is traced, and gives the copy's name.
  std::function<std::string(Ledger&)> save_kernel;
};

enum class MemoryAccesses : std::uint8_t { all, load, store };

struct Settings {
  Scope scope;
  std::vector<EventChoice> events;  ///< None: cycles where there is a PMU, and the CPU clock elsewhere.
  std::string event_path;
  std::optional<std::uint64_t> period;
  std::optional<std::uint64_t> frequency;
  Programming programming;
  TraceSettings trace;

  CallGraph call_graph;
  std::uint64_t branch_filter = 0;
  bool data_addresses = false;  ///< With their sources and latencies.
  bool latencies = false;
  std::uint64_t interrupt_registers = 0;
  std::uint64_t user_registers = 0;
  std::optional<MemoryAccesses> memory;  ///< Sample these, beside any `events`.
  std::uint64_t more_sample_fields = 0;
  enum class Modes : std::uint8_t { as_events_say, user, kernel } modes{};
  bool switches = false;  ///< Their records alone.
  bool off_cpu = false;
  bool short_threads = false;
  bool keeps_books = true;
  bool counts_each_thread = true;  ///< For the books; otherwise only all threads together.
  bool command_lines = false;      ///< Of the recorded processes.
  std::optional<clockid_t> clock = CLOCK_MONOTONIC;

  std::optional<std::size_t> ring_pages;  ///< By default, as many as locked memory allows, up to a useful size.
  bool start_paused = false;
  std::optional<std::chrono::nanoseconds> delay;  ///< Sampling starts after this.
  std::optional<std::chrono::nanoseconds> duration;
  std::string control;  ///< "fifo:COMMANDS[,ACKS]" or "fd:COMMANDS[,ACKS]".

  std::vector<std::string> command_line;  ///< The recorder's own, for the header.

  [[nodiscard]] bool starts_paused() const { return start_paused || delay.has_value(); }
  [[nodiscard]] bool takes_turns() const { return !events.empty() && events.back().set > 0; }
  /// The time on the samples' clock, if a program can read it.
  [[nodiscard]] std::optional<std::uint64_t> now_ns() const;
};

}  // namespace hodo::recorder
