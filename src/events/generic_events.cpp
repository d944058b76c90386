#include "events/generic_events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text/text.hpp"

namespace hodo::events {
namespace {

struct GenericRow {
  std::string_view name;
  std::string_view other_name;
  EventKind kind;
  std::uint64_t config;
  std::string_view unit;
  std::string_view description;
};

constexpr auto on_cpu = EventKind::hardware;
constexpr auto in_kernel = EventKind::software;

constexpr GenericRow generic_rows[] = {
    {"cycles", "cpu-cycles", on_cpu, PERF_COUNT_HW_CPU_CYCLES, "", "Core clock cycles while running"},
    {"instructions", "", on_cpu, PERF_COUNT_HW_INSTRUCTIONS, "", "Instructions retired"},
    {"cache-references", "", on_cpu, PERF_COUNT_HW_CACHE_REFERENCES, "",
     "Cache accesses; the level depends on the CPU"},
    {"cache-misses", "", on_cpu, PERF_COUNT_HW_CACHE_MISSES, "", "Cache misses; the level depends on the CPU"},
    {"branches", "branch-instructions", on_cpu, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "", "Branches retired"},
    {"branch-misses", "", on_cpu, PERF_COUNT_HW_BRANCH_MISSES, "", "Mispredicted branches"},
    {"bus-cycles", "", on_cpu, PERF_COUNT_HW_BUS_CYCLES, "", "Cycles of the bus or crystal clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", on_cpu, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "",
     "Cycles in which no instruction was supplied"},
    {"stalled-cycles-backend", "idle-cycles-backend", on_cpu, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "",
     "Cycles in which no instruction could be accepted"},
    {"ref-cycles", "", on_cpu, PERF_COUNT_HW_REF_CPU_CYCLES, "", "Cycles of the nominal clock while running"},
    {"cpu-clock", "", in_kernel, PERF_COUNT_SW_CPU_CLOCK, "ns", "Time on a CPU, by that CPU's timer"},
    {"task-clock", "", in_kernel, PERF_COUNT_SW_TASK_CLOCK, "ns", "Time that the task ran"},
    {"page-faults", "faults", in_kernel, PERF_COUNT_SW_PAGE_FAULTS, "", "Page faults of every kind"},
    {"minor-faults", "", in_kernel, PERF_COUNT_SW_PAGE_FAULTS_MIN, "", "Page faults served from memory"},
    {"major-faults", "", in_kernel, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "", "Page faults that waited for storage"},
    {"context-switches", "cs", in_kernel, PERF_COUNT_SW_CONTEXT_SWITCHES, "", "Times that a task left a CPU"},
    {"cpu-migrations", "migrations", in_kernel, PERF_COUNT_SW_CPU_MIGRATIONS, "", "Moves of a task to another CPU"},
    {"alignment-faults", "", in_kernel, PERF_COUNT_SW_ALIGNMENT_FAULTS, "", "Unaligned accesses that the kernel fixed"},
    {"emulation-faults", "", in_kernel, PERF_COUNT_SW_EMULATION_FAULTS, "", "Instructions that the kernel emulated"},
    {"cgroup-switches", "", in_kernel, PERF_COUNT_SW_CGROUP_SWITCHES, "", "Switches to a task of another cgroup"},
    {"dummy", "", in_kernel, PERF_COUNT_SW_DUMMY, "", "Counts nothing; carries other records"},
    {"bpf-output", "", in_kernel, PERF_COUNT_SW_BPF_OUTPUT, "", "Samples written by BPF programs"},
    {"duration_time", "", EventKind::duration_time, 0, "ns", "Wall-clock time of the measurement"},
    {"user_time", "", EventKind::user_time, 0, "ns", "CPU time of the command in user mode"},
    {"system_time", "", EventKind::system_time, 0, "ns", "CPU time of the command in the kernel"},
};

GenericEvent from_row(const GenericRow& row) {
  return {std::string{row.name},
          row.kind,
          row.kind == on_cpu ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
          row.config,
          std::string{row.unit},
          std::string{row.description}};
}

struct CacheRow {
  std::string_view names;  ///< The usual one first.
  std::string_view title;
  bool can_store;
  bool can_prefetch;
};

// Caches, operations and results stand in the order of the kernel's numbers for them.
constexpr CacheRow cache_rows[] = {
    {"L1-dcache l1-d l1d L1-data", "Level 1 data cache", true, true},
    {"L1-icache l1-i l1i L1-instruction", "Level 1 instruction cache", false, true},
    {"LLC L2", "Last-level cache", true, true},
    {"dTLB d-tlb Data-TLB", "Data TLB", true, true},
    {"iTLB i-tlb Instruction-TLB", "Instruction TLB", false, false},
    {"branch bpu btb bpc", "Branch predictor", false, false},
    {"node", "Memory (a miss goes to another NUMA node)", true, true},
};
constexpr std::string_view cache_operations[] = {"load loads read", "store stores write",
                                                 "prefetch prefetches speculative-read speculative-load"};
constexpr std::string_view cache_results[] = {"refs reference ops access", "misses miss"};

/// Takes one of the `names`, and the hyphen after it, off the front of `rest`.
bool take_name(std::string_view& rest, std::string_view names) {
  for (const auto name : split(names, " ")) {
    if (!equal_ignoring_case(rest.substr(0, name.size()), name)) continue;
    if (rest.size() > name.size() && (rest[name.size()] != '-' || rest.size() == name.size() + 1)) continue;
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    return true;
  }
  return false;
}

std::optional<std::size_t> take_any(std::string_view& rest, std::span<const std::string_view> choices) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (take_name(rest, choices[i])) return i;
  }
  return std::nullopt;
}

std::optional<GenericEvent> cache_event(std::size_t cache, std::size_t operation, std::size_t result) {
  const auto& row = cache_rows[cache];
  if ((operation == PERF_COUNT_HW_CACHE_OP_WRITE && !row.can_store) ||
      (operation == PERF_COUNT_HW_CACHE_OP_PREFETCH && !row.can_prefetch)) {
    return std::nullopt;
  }
  const auto words = split(cache_operations[operation], " ");
  const bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
  return GenericEvent{
      .name = fmt::format("{}-{}{}", split(row.names, " ")[0], words[misses ? 0 : 1], misses ? "-misses" : ""),
      .kind = on_cpu,
      .type = PERF_TYPE_HW_CACHE,
      .config = cache | operation << 8 | result << 16,
      .description = fmt::format("{}: {}{}", row.title, words[1], misses ? " that missed" : "")};
}

std::optional<GenericEvent> find_cache_event(std::string_view name) {
  for (std::size_t cache = 0; cache < std::size(cache_rows); ++cache) {
    if (!take_name(name, cache_rows[cache].names)) continue;
    auto operation = take_any(name, cache_operations);
    const auto result = take_any(name, cache_results);
    if (!operation) operation = take_any(name, cache_operations);
    // Vendors use "L1D" and the like as names of their own.
    if (!name.empty() || (!operation && !result)) break;
    return cache_event(cache, operation.value_or(0), result.value_or(0));
  }
  return std::nullopt;
}

}  // namespace

std::optional<GenericEvent> find_generic_event(std::string_view name) {
  if (name.empty()) return std::nullopt;
  for (const auto& row : generic_rows) {
    if (equal_ignoring_case(name, row.name) || equal_ignoring_case(name, row.other_name)) return from_row(row);
  }
  if (const auto code = name.front() == 'r' || name.front() == 'R' ? parse_hex(name.substr(1)) : std::nullopt) {
    return GenericEvent{.name = std::string{name}, .kind = on_cpu, .type = PERF_TYPE_RAW, .config = *code};
  }
  return find_cache_event(name);
}

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  for (const auto& row : generic_rows) events.push_back(from_row(row));
  for (std::size_t cache = 0; cache < std::size(cache_rows); ++cache) {
    for (std::size_t operation = 0; operation < std::size(cache_operations); ++operation) {
      for (std::size_t result = 0; result < std::size(cache_results); ++result) {
        if (auto event = cache_event(cache, operation, result)) events.push_back(std::move(*event));
      }
    }
  }
  return events;
}

}  // namespace hodo::events
