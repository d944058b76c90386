#include "probes/prober.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/io/sysfs.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "kernel/held_start.hpp"
#include "kernel/system.hpp"
#include "perfdata/registers.hpp"
#include "perfdata/write/tracing_data.hpp"
#include "probes/breakpoints.hpp"
#include "probes/probe_cost.hpp"

namespace hodo::probes {
namespace {

constexpr std::uint64_t stack_pointer =
    perfdata::stack_pointer_and_program_counter & -perfdata::stack_pointer_and_program_counter;
constexpr std::uint64_t flags_and_goroutine = perfdata::native_arch == "x86_64" ? 1 << 9 | 1 << 22 : 0;  // r14

perf_event_attr tracepoint_attr(std::uint64_t id) {
  return {.type = PERF_TYPE_TRACEPOINT, .config = id, .sample_type = PERF_SAMPLE_RAW};
}

perf_event_attr sampling(perf_event_attr attr) {
  attr.sample_period = 1;
  attr.sample_type |= PERF_SAMPLE_REGS_USER;
  attr.sample_regs_user = stack_pointer | flags_and_goroutine;
  return attr;
}

void ask_for_callers(perf_event_attr& attr) {
  const auto deepest = parse_unsigned(read_attribute("/proc/sys/kernel/perf_event_max_stack").value_or(""));
  attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
  attr.exclude_callchain_kernel = 1;
  attr.sample_stack_user = sizeof(RuntimeAddress);
  attr.sample_max_stack =
      static_cast<std::uint16_t>(std::min<std::uint64_t>(deepest.value_or(1), PERF_MAX_STACK_DEPTH));
}

/// Since Linux 6.12.
bool reads_inherited_counters() {
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.inherit = 1;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
  return kernel::EventFd::try_open(attr, kernel::Target::self()).event.has_value();
}

kernel::EventFd open_on_self(const perf_event_attr& attr) {
  return kernel::EventFd::open(sampling(attr), "probe", kernel::Target::self());
}

}  // namespace

Prober::Prober(ProbeRequest request, std::function<void(const Call&)> take)
    : request_{std::move(request)},
      take_{std::move(take)},
      images_{request_.scope},
      plan_{ProbePlan::of(request_.probes, images_)},
      epoll_{::epoll_create1(EPOLL_CLOEXEC)},
      reads_at_hits_{reads_inherited_counters()} {
  if (!epoll_) throw system_error("cannot set the probes", errno);
  if (!reads_at_hits_) request_.counters.clear();
  if (UniqueFd definitions =
          plan_.sites.empty() ? UniqueFd{} : UprobeEvent::open_definitions(machine_.tracefs_root())) {
    uprobes_.emplace(std::move(definitions), machine_.tracefs_root());
    std::size_t number = 0;
    for (const auto place : plan_.places()) uprobes_->add(std::ranges::max(place, {}, &Site::semaphore), number++);
    for (const Handling handling : all_handlings) uprobes_->add(site_of(trial_for(handling), images_.own()), number++);
    add_tracepoint(uprobes_->name(), HitSource::Kind::uprobe, "place");
  } else {
    plan_.fit_to_breakpoints(breakpoint_count);
  }
  if (uses_breakpoints() && request_.scope.is_system_wide())
    throw Error{"cannot probe whole CPUs", "that needs uprobes", "run as root, or use -p"};
  if (plan_.has_system_calls) {
    add_tracepoint("raw_syscalls/sys_enter", HitSource::Kind::system_call_entry, "id", plan_.system_call_filter);
    add_tracepoint("raw_syscalls/sys_exit", HitSource::Kind::system_call_exit, "id", plan_.system_call_filter);
  }
  measure_cost();
}

void Prober::add_tracepoint(const std::string& name, HitSource::Kind kind, std::string_view field, std::string filter) {
  const std::string folder = fmt::format("{}/events/{}", machine_.tracefs_root(), name);
  const auto id = parse_unsigned(read_attribute(folder + "/id").value_or(""));
  if (!id)
    throw Error{"cannot probe system calls", "their tracepoints cannot be read",
                "run as root, or probe the C library's function, as in read@libc"};
  const perfdata::ByteBuilder formats = perfdata::tracing_data({&folder, 1});
  auto found = field_of(perfdata::TracepointFormats{formats.bytes()}, *id, field).value_or(perfdata::TracepointField{});
  found.name = field;
  tracepoints_.push_back({name, *id, {kind, 0, found}, std::move(filter)});
}

void Prober::measure_cost() {
  std::array<double, all_handlings.size()> hit_ns{};
  if (uprobes_) own_uprobes_ = open_on_self(tracepoint_attr(tracepoints_[0].id));
  for (const Handling handling : all_handlings) {
    const Trial trial = trial_for(handling);
    const auto breakpoint =
        uses_breakpoints()
            ? std::optional{open_on_self(breakpoint_attr(RuntimeAddress{reinterpret_cast<std::uint64_t>(trial)}))}
            : std::nullopt;
    hit_ns[raw(handling)] = nanoseconds_a_call(trial);
  }
  if (own_uprobes_) own_uprobes_->disable();
  if (uprobes_ && !reads_at_hits_) {
    // An event on a whole CPU, even a disabled one, keeps the uprobes in every process.
    perf_event_attr attr = tracepoint_attr(tracepoints_[0].id);
    attr.disabled = 1;
    own_uprobes_ = kernel::EventFd::open(attr, "probe", kernel::Target::whole_cpu(kernel::online_cpus().front()));
  }
  double end_ns = 0;
  for (const Site& site : plan_.sites) {
    double& dearest = site.starts_call() ? cost_.inside_ns : end_ns;
    if (site.role != Role::caught) dearest = std::max(dearest, hit_ns[raw(handling_of(site))]);
  }
  cost_.pair_ns = cost_.inside_ns + end_ns;
  if (!plan_.sites.empty()) return;
  const Trial system_call = [] { ::getppid(); };
  const double plain_ns = nanoseconds_a_call(system_call);
  const std::array events{open_on_self(tracepoint_attr(tracepoints_[0].id)),
                          open_on_self(tracepoint_attr(tracepoints_[1].id))};
  cost_.pair_ns = std::max(nanoseconds_a_call(system_call) - plain_ns, 0.0);
  cost_.inside_ns = cost_.pair_ns / 2;
}

void Prober::open(pid_t launched, std::optional<clockid_t> clock) {
  ++runs_;
  priority_.emplace();
  clock_ = clock;
  is_enabled_ = request_.scope.launches() && !request_.starts_paused;
  reader_.emplace(plan_, [this](const Call& call) {
    if (raw(call.region) >= totals_.size()) totals_.resize(plan_.regions.size());
    Totals& totals = totals_[raw(call.region)];
    const bool is_cut = call.ending == perfdata::RegionCall::Ending::cut;
    ++totals.calls;
    totals.unended += call.is_timed() ? 0 : 1;
    totals.open_ns += is_cut ? call.amounts.columns[Amounts::time] : 0;
    totals.loop_rounds += call.loop_rounds;
    totals.time_ns += call.amounts.columns[Amounts::time];
    take_(call);
  });
  if (!uses_breakpoints()) return place(request_.scope, launched, {});
  if (request_.scope.attaches()) place_on_running_processes();
}

void Prober::place_on_running_processes() {
  const auto places = plan_.places();
  std::map<std::vector<RuntimeAddress>, recorder::Scope> scopes;
  for (const pid_t pid : request_.scope.processes) {
    if (const auto addresses = addresses_in(Pid{pid}, places)) scopes[*addresses].processes.push_back(pid);
  }
  for (const pid_t tid : request_.scope.threads) {
    if (const auto addresses = addresses_in(Pid{tid}, places)) scopes[*addresses].threads.push_back(tid);
  }
  if (scopes.empty())
    throw Error{"cannot set the probes", request_.scope.description() + " has not loaded their file",
                "leave out '@BINARY', or run as root"};
  for (const auto& [addresses, scope] : scopes) place(scope, -1, addresses);
}

void Prober::release(kernel::Child& child, const std::function<void()>& attend) {
  if (!uses_breakpoints()) return child.release(attend);
  const auto places = plan_.places();
  kernel::release_in_steps(child, [&] {
    const auto addresses = addresses_in(Pid{child.pid()}, places);
    if (!addresses) return false;
    place(request_.scope, child.pid(), *addresses);
    placements_.back().rings->set_sampling(is_enabled_);
    return true;
  });
}

/// All are one group, so that a hit can read the counters.
void Prober::place(const recorder::Scope& scope, pid_t launched, std::span<const RuntimeAddress> breakpoints) {
  Placement& placement = placements_.emplace_back();
  std::vector<HitSource> sources;
  const auto add = [&](std::string name, perf_event_attr attr, HitSource source = {}, std::string filter = {}) {
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    // This also keeps the kernel from swapping events between related processes. After a swap, the end of one takes the
    // uprobes out of the other.
    if (reads_at_hits_ && attr.sample_period != 0) {
      attr.sample_type |= PERF_SAMPLE_READ;
      attr.read_format = PERF_FORMAT_GROUP;
    }
    if (attr.sample_period != 0 && std::ranges::count(plan_.sites, Role::go_enter, &Site::role) != 0)
      ask_for_callers(attr);
    attr.disabled = placement.events.empty();
    attr.sample_id_all = 1;
    attr.inherit = !scope.is_system_wide() && request_.scope.follow_children && scope.threads.empty();
    // Another program has other code at those addresses.
    attr.remove_on_exec = !breakpoints.empty();
    attr.use_clockid = clock_.has_value();
    attr.clockid = clock_.value_or(0);
    placement.events.push_back(
        {.name = std::move(name), .attr = attr, .filter = std::move(filter), .ring_bytes = 8 << 20});
    sources.push_back(source);
  };
  perf_event_attr leader = kernel::dummy_event_attr();
  leader.comm = leader.comm_exec = leader.task = leader.pinned = 1;
  leader.context_switch = request_.follows_switches;
  leader.enable_on_exec = is_enabled_ && breakpoints.empty();
  add("probe", leader);
  for (const Tracepoint& tracepoint : tracepoints_)
    add(tracepoint.name, sampling(tracepoint_attr(tracepoint.id)), tracepoint.source, tracepoint.filter);
  for (std::size_t index = 0; index < breakpoints.size(); ++index)
    add("breakpoint", sampling(breakpoint_attr(breakpoints[index])), {HitSource::Kind::breakpoint, index});
  for (const perf_event_attr& counter : request_.counters) add("a counter for the probes", counter);
  const recorder::CpuRings& rings =
      placement.rings.emplace(placement.events, recorder::Settings{.scope = scope}, launched, plan_.ledger);
  for (std::size_t index = 0; index < sources.size(); ++index)
    reader_->add_event(placement.events[index].attr, rings.ids_of(index), sources[index], request_.counters.size());
  watch_rings();
}

/// The descriptor that signals for a ring changes as threads end.
void Prober::watch_rings() {
  entries_.clear();
  for (const Placement& placement : placements_) placement.rings->add_to_poll(entries_);
  watched_.resize(entries_.size(), {-1, 0, 0});
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const int before = std::exchange(watched_[index].fd, entries_[index].fd);
    if (before == entries_[index].fd) continue;
    epoll_event event{.events = EPOLLIN};
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, before, nullptr);
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, entries_[index].fd, &event);
  }
}

void Prober::set_enabled(bool on) {
  is_enabled_ = on;
  for (const Placement& placement : placements_) placement.rings->set_sampling(on);
  if (on) return;
  attend();
  reader_->flush();
}

void Prober::attend() {
  ::poll(watched_.data(), watched_.size(), 0);
  records_.clear();
  std::span<const pollfd> entries{watched_};
  for (Placement& placement : placements_) {
    placement.rings->note_readiness(entries);
    entries = entries.subspan(placement.rings->ring_count());
    placement.rings->drain(records_);
  }
  watch_rings();
  reader_->add_round(records_.bytes());
}

void Prober::finish(Ledger& ledger) {
  priority_.reset();
  set_enabled(false);
  totals_.resize(plan_.regions.size());
  add_warnings(ledger);
  placements_.clear();
  watched_.clear();
  totals_.clear();
}

void Prober::add_warnings(Ledger& ledger) const {
  constexpr double least_times_the_cost = 10;
  ledger.merge(plan_.ledger);
  if (reader_->lost_records() != 0 || std::ranges::any_of(placements_, [](const Placement& placement) {
        return !placement.rings->cpus_ended_full().empty();
      })) {
    ledger.add(
        {"probe-hits-lost",
         "calls are missing: the probes were hit faster than we kept up, and at least {count:record} found no room",
         "probe something that is called less often, or leave a CPU free",
         {.count = reader_->lost_records()}});
  }
  std::vector<std::string_view> too_short;
  for (std::size_t index = 0; index < totals_.size(); ++index) {
    const auto& [calls, unended, time_ns, open_ns, loop_rounds] = totals_[index];
    const std::string& name = name_of(id_at<RegionIndex>(index));
    const auto site = std::ranges::find_if(
        plan_.sites, [&](const Site& one) { return raw(one.region) == index && one.starts_call(); });
    if (calls == 0 && site != plan_.sites.end()) {
      ledger.add({"probe-never-hit",
                  "the probe '{subject}' was never hit",
                  !uses_breakpoints()         ? "check with 'hodo report' that this code runs, and without -i"
                  : raw(site->semaphore) != 0 ? "a semaphore guards it, which only root's probes can raise: run as root"
                  : request_.scope.attaches()
                      ? "check with 'hodo report' that this code runs; for a child's exec, run as root"
                      : "for code that is loaded late or run by a child's exec, use -p or run as root",
                  {.subject = name}});
    }
    const bool never_returns = site == plan_.sites.end() && (name == "exit" || name == "exit_group");
    if (open_ns > time_ns / 10 && !never_returns) {
      ledger.add({"probe-open",
                  "{share} of the time of '{subject}' is in calls that were not seen to end, and count until their "
                  "thread or the measuring did",
                  "measure for longer; if a jump leaves them, probe its caller",
                  {.subject = name, .count = open_ns, .total = time_ns}});
    }
    if (loop_rounds != 0) {
      ledger.add(
          {"probe-loops",
           "'{subject}' begins with a loop, whose {count:round} hit the probe too and add about {detail} to its time",
           "its count is exact; for its time, probe a caller or sample with 'hodo record'",
           {.subject = name,
            .count = loop_rounds,
            .detail = duration_text(cost_.inside_ns * static_cast<double>(loop_rounds))}});
    }
    if (unended != 0 && !ledger.has("probe-breakpoints")) {
      const bool has_losses = ledger.has("probe-hits-lost");
      ledger.add({"probe-unended",
                  "{count} of the {total:call} of '{subject}' {detail}, so they are counted but not timed, and totals "
                  "take them to be like the others",
                  has_losses           ? "leave a CPU free"
                  : uses_breakpoints() ? "run as root, or probe its caller"
                                       : "probe its caller",
                  {.subject = name,
                   .count = unended,
                   .total = calls,
                   .detail = has_losses ? "have no end among the hits that were kept"
                                        : "were left by a jump or an exception that no probe saw"}});
    }
    if (calls > unended &&
        static_cast<double>(time_ns) < least_times_the_cost * cost_.inside_ns * static_cast<double>(calls - unended))
      too_short.push_back(name);
  }
  if (too_short.empty()) return;
  ledger.add({"probe-too-short",
              "the calls of {subject} are too short to time truly: about {detail} of each is the probe's own",
              "their counts are exact; for their time, probe a caller or sample with 'hodo record'",
              {.subject = fit_width(fmt::format("{}", fmt::join(too_short, ", ")), 200),
               .detail = duration_text(cost_.inside_ns)}});
}

}  // namespace hodo::probes
