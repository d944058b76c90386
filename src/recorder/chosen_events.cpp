#include "recorder/chosen_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "events/tracepoints.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/open_failure.hpp"
#include "kernel/system.hpp"
#include "perfdata/registers.hpp"
#include "perfdata/write/tracing_data.hpp"

namespace hodo::recorder {
namespace {

bool kernel_is_visible() {
  auto attr = kernel::dummy_event_attr();
  attr.exclude_kernel = 0;
  return !kernel::may_work_in_user_mode(kernel::EventFd::try_open(attr, kernel::Target::self()).error, attr);
}

bool can_sample(perf_event_attr attr) {
  attr.disabled = 1;
  attr.sample_period = 1'000'000;
  return kernel::EventFd::try_open(attr, kernel::Target::self()).event.has_value();
}

void add_call_graph(perf_event_attr& attr, const CallGraph& call_graph) {
  using enum CallGraph::Method;
  if (call_graph.method == none) return;
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.sample_max_stack = call_graph.max_depth;
  if (call_graph.method == stack_copy) {
    if (perfdata::native_registers == 0)
      throw Error{"cannot copy stacks", "this is not x86-64 or arm64", "use --call-graph fp"};
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = perfdata::native_registers;
    attr.sample_stack_user = call_graph.stack_bytes;
    attr.exclude_callchain_user = !call_graph.with_frame_pointers;
  } else if (call_graph.method == branch_stack && attr.type != PERF_TYPE_SOFTWARE) {
    attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_CYCLES |
                              PERF_SAMPLE_BRANCH_NO_FLAGS;
  }
}

void require_branch_hardware(const Settings& settings, const std::vector<ChosenGroup>& groups) {
  if (settings.branch_filter == 0 && settings.call_graph.method != CallGraph::Method::branch_stack) return;
  for (const auto& chosen : groups) {
    for (const auto& event : chosen.group.events) {
      if (event.kind == events::EventKind::hardware) return;
    }
  }
  throw Error{"cannot record branch stacks",
              fmt::format("only a hardware event has them, and '{}' is none", groups[0].group.events[0].name),
              "record cycles on a CPU with LBR or BRBE; for stacks elsewhere use --call-graph fp or dwarf"};
}

}  // namespace

std::vector<std::string> core_types_of(std::span<const events::EncodedEvent> events) {
  std::vector<std::string> types;
  for (const auto& event : events) {
    for (const auto& encoding : event.encodings) {
      if (encoding.hybrid && std::ranges::count(types, encoding.pmu) == 0) types.push_back(encoding.pmu);
    }
  }
  if (types.empty()) types.emplace_back();
  return types;
}

const events::Encoding* encoding_on(const events::EncodedEvent& event, std::string_view core_type) {
  const auto found = std::ranges::find_if(
      event.encodings, [&](const events::Encoding& encoding) { return !encoding.hybrid || encoding.pmu == core_type; });
  return found != event.encodings.end() ? &*found : nullptr;
}

std::string name_on(const events::EncodedEvent& event, std::string_view core_type, bool has_several_types) {
  const bool names_it = event.name.starts_with(fmt::format("{}/", core_type));
  return has_several_types && !names_it ? fmt::format("{}/{}/", core_type, event.name) : event.name;
}

std::optional<std::uint64_t> numeric_term(const events::EncodedEvent& event, std::string_view term,
                                          std::optional<std::uint64_t> otherwise) {
  const auto found = event.caller_terms.find(term);
  if (found == event.caller_terms.end()) return otherwise;
  if (const auto number = parse_unsigned(found->second)) return number;
  throw UsageError{fmt::format("bad event '{}'", event.name), fmt::format("{}= needs a number of 64 bits", term)};
}

EventChooser::EventChooser(const Settings& settings, EventPlan& plan)
    : settings_{settings},
      plan_{plan},
      machine_{events::Machine::host(settings.event_path)},
      resolver_{machine_,
                {"call-graph", "stack-size", "first-period", "long-period", "jitter", "seed", "tag", "switch-after",
                 "switch-timeout", "branch_type", "max-stack"}},
      may_see_kernel_{kernel_is_visible()} {}

std::vector<ChosenGroup> EventChooser::choose() {
  std::vector<ChosenGroup> chosen;
  for (const auto& choice : settings_.events) {
    // As in perf, but only for cycles with no period, which would mean something else for a clock.
    const std::string name = choice.list.substr(0, choice.list.find(':'));
    const bool falls_back = (name == "cycles" || name == "cpu-cycles") && choice.list.find(',') == std::string::npos &&
                            !settings_.period && !kernel::has_core_pmu();
    if (falls_back)
      plan_.notices.emplace_back("sampling cpu-clock, as this machine has no hardware counter that can sample cycles");
    const std::string modes =
        choice.list.ends_with(":u") || choice.list.ends_with(":k") ? choice.list.substr(choice.list.size() - 2) : "";
    for (auto& group : resolve(falls_back ? "cpu-clock" + modes : choice.list))
      chosen.push_back({std::move(group), choice.filter, choice.set});
  }
  if (settings_.memory) {
    for (auto& group : resolve(memory_events(*settings_.memory))) chosen.push_back({std::move(group)});
  }
  if (chosen.empty()) chosen.push_back({default_event().front()});
  require_branch_hardware(settings_, chosen);
  return chosen;
}

std::string EventChooser::memory_events(MemoryAccesses accesses) const {
  const std::string failure = "cannot sample memory accesses";
  if (machine_.pmu("ibs_op") != nullptr) {
    if (accesses != MemoryAccesses::all)
      throw UsageError{failure, "AMD's IBS cannot choose between loads and stores", "give --mem with no value"};
    if (may_see_kernel_) return "ibs_op//";
    throw Error{failure, "AMD's IBS cannot leave out the kernel, which this user may not sample",
                "run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1"};
  }
  std::vector<std::string> list;
  for (const events::Pmu* pmu : machine_.core_pmus()) {
    // A hypervisor may name the events and yet hide PEBS.
    if (pmu->attribute("caps/max_precise") == "0") continue;
    if (accesses != MemoryAccesses::store && pmu->alias("mem-loads"))
      list.push_back(fmt::format("{}/mem-loads,ldlat=30/P", pmu->name));
    if (accesses != MemoryAccesses::load && pmu->alias("mem-stores"))
      list.push_back(fmt::format("{}/mem-stores/P", pmu->name));
  }
  if (!list.empty()) return fmt::format("{}", fmt::join(list, ","));
  throw Error{failure, "this machine has neither Intel's PEBS nor AMD's IBS (virtual machines rarely do)",
              "'-e page-faults -d' gives the address of each page's first use"};
}

std::vector<events::EventGroup> EventChooser::default_event() {
  if (settings_.off_cpu) {
    plan_.notices.emplace_back("sampling cpu-clock, so that running and waiting are both in nanoseconds");
    return resolve("cpu-clock");
  }
  if (kernel::has_core_pmu()) {
    auto cycles = resolve("cycles:P");
    const auto& encodings = cycles[0].events[0].encodings;
    if (can_sample(encodings[0].attr)) {
      plan_.notices.emplace_back("sampling cycles");
      return cycles;
    }
  }
  plan_.notices.emplace_back("sampling cpu-clock, as this machine has no hardware counter that can sample cycles");
  return resolve("cpu-clock");
}

std::vector<events::EventGroup> EventChooser::resolve(const std::string& list) {
  auto groups = resolver_.resolve_list(list);
  for (auto& group : groups) {
    add_leader_for_loads(group);
    for (auto& event : group.events) {
      require_sampling(event);
      fit_to_kernel(event);
      if (event.encodings[0].attr.type == PERF_TYPE_TRACEPOINT) remember_tracepoint(event);
    }
  }
  return groups;
}

/// Golden Cove knows a load's source only while another event leads its group.
void EventChooser::add_leader_for_loads(events::EventGroup& group) const {
  constexpr std::uint64_t load_latency = 0x1cd;
  if (!settings_.data_addresses || group.events.size() != 1) return;
  for (const events::Encoding& encoding : group.events[0].encodings) {
    const events::Pmu* pmu = machine_.pmu(encoding.pmu);
    if ((encoding.attr.config & 0xffff) != load_latency || pmu == nullptr || !pmu->alias("mem-loads-aux")) continue;
    group.events.insert(group.events.begin(), resolver_.resolve(pmu->name + "/mem-loads-aux/"));
    return;
  }
}

void EventChooser::require_sampling(const events::EncodedEvent& event) const {
  const auto failure = fmt::format("cannot record '{}'", event.name);
  if (!event.is_supported() && event.name.starts_with(intel_pt_pmu) && machine_.pmu(intel_pt_pmu) == nullptr) {
    throw Error{failure, "this machine has no Intel Processor Trace (no PMU 'intel_pt')",
                "it needs an Intel processor from Broadwell on, and most virtual machines hide it; to sample instead, "
                "leave out -e"};
  }
  if (!event.is_supported()) throw Error{failure, event.unsupported, "'hodo list' shows what this machine has"};
  if (event.encodings.empty() || event.scope != events::Scope::task) {
    throw Error{failure, "it belongs to no instruction, so it cannot be sampled", "count it with 'hodo stat'"};
  }
}

void EventChooser::fit_to_kernel(events::EncodedEvent& event) {
  const bool falls_back = !may_see_kernel_ && !event.explicit_privilege;
  for (auto& encoding : event.encodings) {
    auto& attr = encoding.attr;
    if (falls_back) attr.exclude_kernel = attr.exclude_hv = 1;
  }
  if (falls_back) {
    const bool has_modifiers = event.most_precise || event.name.ends_with('/');
    event.name += has_modifiers ? "u" : ":u";
    plan_.ledger.add({"kernel-unseen",
                      "time and events in the kernel were not sampled: kernel.perf_event_paranoid is {detail}",
                      "run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1",
                      {.detail = std::to_string(kernel::paranoid_level().value_or(2))}});
  }
}

void EventChooser::remember_tracepoint(const events::EncodedEvent& event) {
  // An event that name= has renamed can be found only by its number.
  const auto words = split(event.name, ":/");
  auto found = words.size() < 2 ? std::vector<events::Tracepoint>{} : find_tracepoints(machine_, words[0], words[1]);
  if (found.empty()) found = find_tracepoints(machine_, "*", "*");
  for (const auto& tracepoint : found) {
    if (tracepoint.id(machine_) != event.encodings[0].attr.config) continue;
    tracepoint_folders_.push_back(
        fmt::format("{}/events/{}/{}", machine_.tracefs_root(), tracepoint.subsystem, tracepoint.event));
  }
}

perf_event_attr EventChooser::attr_for(const events::EncodedEvent& event, const events::Encoding& encoding) const {
  auto attr = encoding.attr;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  if (settings_.data_addresses) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
  if (settings_.latencies) attr.sample_type |= PERF_SAMPLE_WEIGHT;
  attr.sample_type |= settings_.more_sample_fields;
  if (settings_.modes == Settings::Modes::user) attr.exclude_kernel = attr.exclude_hv = 1;
  if (settings_.modes == Settings::Modes::kernel) attr.exclude_user = 1;
  if (attr.type == PERF_TYPE_TRACEPOINT) attr.sample_type |= PERF_SAMPLE_RAW;
  if (settings_.interrupt_registers != 0) attr.sample_type |= PERF_SAMPLE_REGS_INTR;
  if (settings_.user_registers != 0) attr.sample_type |= PERF_SAMPLE_REGS_USER;
  attr.sample_regs_intr = settings_.interrupt_registers;
  attr.sample_regs_user = settings_.user_registers;
  attr.sample_id_all = 1;
  attr.use_clockid = settings_.clock.has_value();
  attr.clockid = settings_.clock.value_or(0);

  auto call_graph = settings_.call_graph;
  if (const auto own = event.caller_terms.find("call-graph"); own != event.caller_terms.end()) {
    const auto size = numeric_term(event, "stack-size", std::nullopt);
    call_graph = CallGraph::parse(own->second == "no" ? "none" : own->second + (size ? fmt::format(",{}", *size) : ""));
  }
  if (const auto depth = numeric_term(event, "max-stack", std::nullopt)) {
    call_graph.max_depth = static_cast<std::uint16_t>(std::min<std::uint64_t>(*depth, UINT16_MAX));
    if (call_graph.method == CallGraph::Method::none) call_graph.method = CallGraph::Method::frame_pointers;
  }
  add_call_graph(attr, call_graph);
  std::uint64_t branches = settings_.branch_filter;
  if (const auto own = event.caller_terms.find("branch_type"); own != event.caller_terms.end())
    branches = own->second == "no" ? 0 : parse_branch_filter(own->second);
  if (branches != 0 && event.kind == events::EventKind::hardware) {
    attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = branches;
  }
  return attr;
}

bool EventChooser::may_sample_tracepoints() const {
  const bool is_permitted = kernel::has_perf_privilege() || kernel::paranoid_level() == -1;
  return may_see_kernel_ && is_permitted && !find_tracepoints(machine_, "sched", "sched_waking").empty();
}

void EventChooser::finish() {
  plan_.ledger.merge(resolver_.ledger());
  plan_.tracing_data = perfdata::tracing_data(tracepoint_folders_);
  if (const auto& cpu = machine_.cpu_id(); cpu.is_intel() || cpu.is_amd()) {
    plan_.cpu_id = fmt::format("{},{},{},{}", cpu.vendor, cpu.family, cpu.model, cpu.stepping);
  }
}

}  // namespace hodo::recorder
