#include "recorder/cpu_rings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "counting/subject.hpp"
#include "kernel/event_traits.hpp"
#include "kernel/open_failure.hpp"
#include "kernel/system.hpp"

namespace hodo::recorder {
namespace {

/// Twice perf's size, and more for copied stacks, which fill that in 30 ms. All rings together stay under 256 MiB.
std::size_t preferred_ring_pages(std::span<const PlannedEvent> events, std::size_t ring_count) {
  std::size_t bytes = 1 << 20;
  for (const PlannedEvent& event : events) {
    bytes = std::max(bytes, event.ring_bytes);
    if (event.attr.sample_stack_user > 8) bytes = std::max<std::size_t>(bytes, event.serves_waits ? 8 << 20 : 4 << 20);
  }
  while (bytes > 512 << 10 && bytes * ring_count > 256 << 20) bytes /= 2;
  return bytes / kernel::page_size();
}

std::size_t largest_record_of(std::span<const PlannedEvent> events) {
  constexpr std::size_t without_stack_copy = 16 << 10;
  std::size_t largest_copy = 0;
  for (const auto& event : events) largest_copy = std::max<std::size_t>(largest_copy, event.attr.sample_stack_user);
  return without_stack_copy + largest_copy;
}

}  // namespace

CpuRings::CpuRings(std::span<const PlannedEvent> events, const Settings& settings, pid_t launched, Ledger& ledger)
    : events_{events},
      largest_record_{largest_record_of(events)},
      // The kernel cuts a large copy of the stack to fill a record, which leaves no room for another field.
      cpu_field_{largest_record_ < perfdata::ByteBuilder::max_record_size ? CpuField::of(events) : std::nullopt},
      cgroup_{settings.scope.cgroup.empty() ? UniqueFd{} : counting::open_cgroup(settings.scope.cgroup)} {
  for (const int cpu : settings.scope.list_cpus()) rings_.push_back({cpu, true, {}, {}});
  for (const int cpu : settings.scope.cpus.empty() ? std::vector<int>{} : kernel::online_cpus()) {
    if (std::ranges::count(settings.scope.cpus, cpu) == 0) rings_.push_back({cpu, false, {}, {}});
  }
  if (settings.scope.attaches()) {
    attach(settings.scope, ledger);
  } else {
    open_on(settings.scope.launches() ? launched : -1);
  }
  if (rings_[0].events.empty()) throw Error{"cannot record", "every thread ended before recording began"};
  map_rings(settings);
}

/// A thread that starts meanwhile has inherited the events only if its parent had them by then, and nothing tells
/// which. Opening them again might count it twice, so the only sure way is to start over.
void CpuRings::attach(const Scope& scope, Ledger& ledger) {
  constexpr int max_attempts = 20;
  auto threads = scope.list_threads(/*may_be_gone=*/false);
  for (int attempt = 1;; ++attempt) {
    for (const pid_t tid : threads) open_on(tid);
    auto now = scope.list_threads(/*may_be_gone=*/true);
    const auto is_new = [&](pid_t tid) { return !std::binary_search(threads.begin(), threads.end(), tid); };
    const auto started = static_cast<std::uint64_t>(std::count_if(now.begin(), now.end(), is_new));
    if (started == 0) return;
    if (attempt == max_attempts) {
      return ledger.add({"threads-missed",
                         "{count:thread} started while the recorder was attaching, and may have no samples",
                         "launch the program under 'hodo record', or record with -a",
                         {.count = started}});
    }
    for (auto& ring : rings_) ring.events.clear();
    threads = std::move(now);
  }
}

void CpuRings::open_on(pid_t tid) {
  for (auto& ring : rings_) {
    std::size_t leader = 0;
    for (std::size_t index = 0; index < events_.size(); ++index) {
      const auto& event = events_[index];
      if (!event.cpus.empty() && std::find(event.cpus.begin(), event.cpus.end(), ring.cpu) == event.cpus.end())
        continue;
      if (!ring.is_chosen && !event.only_tracks && !event.serves_waits) continue;
      if (event.is_on_whole_cpu && std::ranges::count(ring.events, index, &OpenEvent::event) != 0) continue;
      perf_event_attr attr = event.attr;
      if (cpu_field_) attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_CPU};
      // A thread that is on another CPU is not waiting.
      if (!ring.is_chosen && !events_.back().serves_waits) attr.context_switch = 0;
      const kernel::Target target{event.is_on_whole_cpu ? -1 : tid, ring.cpu,
                                  event.serves_waits && event.name == "sched:sched_waking" ? -1 : cgroup_.get()};
      const bool leads = event.leader == index;
      if (leads) leader = ring.events.size();
      auto [fd, error] = kernel::EventFd::try_open(attr, target, leads ? nullptr : &ring.events[leader].fd);
      if (error == ESRCH) return;
      if (!fd) throw kernel::explain_open_failure(error, event.attr, target, kernel::probe_host()).to_error(event.name);
      if (!event.filter.empty()) fd->set_filter(event.filter);
      ring.events.push_back({std::move(*fd), index, target.tid});
    }
  }
}

void CpuRings::map_rings(const Settings& settings) {
  std::erase_if(rings_, [](const Ring& ring) { return ring.events.empty(); });
  const bool traces = std::any_of(events_.begin(), events_.end(), [](const auto& event) { return event.traces; });
  kernel::RingSize size{settings.ring_pages.value_or(preferred_ring_pages(events_, rings_.size())),
                        traces ? settings.trace.aux_pages.value_or(preferred_aux_bytes / kernel::page_size()) : 0,
                        settings.trace.snapshots};
  const auto can_shrink_data = [&] { return !settings.ring_pages && size.data_pages > 1; };
  const auto can_shrink_aux = [&] { return !settings.trace.aux_pages && size.aux_pages > 2; };
  while ((can_shrink_data() || can_shrink_aux()) && !try_map_rings(size)) {
    if (can_shrink_data()) size.data_pages /= 2;
    if (can_shrink_aux()) size.aux_pages /= 2;
  }
  for (auto& ring : rings_) {
    const auto& owner = owner_of(ring);
    if (!ring.mapping) ring.mapping = kernel::MappedRing::map(owner, size_of(ring, size));
    for (const auto& event : ring.events) {
      if (&event.fd != &owner) event.fd.set_output(owner);
    }
  }
  ring_bytes_ = (traces ? size.aux_pages : size.data_pages) * kernel::page_size();
}

kernel::RingSize CpuRings::size_of(const Ring& ring, kernel::RingSize size) {
  return ring.is_chosen ? size : kernel::RingSize{size.data_pages};
}

/// An AUX area can be mapped only through an event that writes to it.
const kernel::EventFd& CpuRings::owner_of(const Ring& ring) const {
  const auto traces = [&](const OpenEvent& open) { return events_[open.event].traces; };
  const auto found = std::find_if(ring.events.begin(), ring.events.end(), traces);
  return (found != ring.events.end() ? *found : ring.events[0]).fd;
}

/// Other processes of the user share the allowance of locked memory, so only trying tells what fits.
bool CpuRings::try_map_rings(kernel::RingSize size) {
  for (auto& ring : rings_) {
    ring.mapping = kernel::MappedRing::try_map(owner_of(ring), size_of(ring, size));
    if (ring.mapping) continue;
    for (auto& mapped : rings_) mapped.mapping.reset();
    return false;
  }
  return true;
}

std::vector<std::uint64_t> CpuRings::ids_of(std::size_t event) const {
  std::vector<std::uint64_t> ids;
  for (const auto& ring : rings_) {
    for (const auto& open : ring.events) {
      if (open.event == event) ids.push_back(open.fd.id());
    }
  }
  return ids;
}

void CpuRings::set_enabled(bool trackers, bool on) const {
  for (const auto& ring : rings_) {
    for (const auto& [fd, index, tid] : ring.events) {
      if (events_[index].only_tracks == trackers && events_[index].leader == index) on ? fd.enable() : fd.disable();
    }
  }
}

void CpuRings::set_tracing(bool on) const {
  for (const auto& ring : rings_) {
    for (const auto& [fd, index, tid] : ring.events) {
      if (events_[index].traces) on ? fd.enable() : fd.disable();
    }
  }
}

std::vector<std::pair<int, kernel::AuxRing>> CpuRings::aux_areas() const {
  std::vector<std::pair<int, kernel::AuxRing>> areas;
  for (const auto& ring : rings_) {
    if (const auto area = ring.mapping->aux()) areas.emplace_back(ring.cpu, *area);
  }
  return areas;
}

void CpuRings::add_to_poll(std::vector<pollfd>& entries) const {
  for (const auto& ring : rings_) {
    entries.push_back({ring.watched < ring.events.size() ? ring.events[ring.watched].fd.fd() : -1, POLLIN, 0});
  }
}

bool CpuRings::note_readiness(std::span<const pollfd> entries) {
  bool is_ready = false;
  for (std::size_t index = 0; index < rings_.size(); ++index) {
    is_ready |= entries[index].revents != 0;
    Ring& ring = rings_[index];
    if ((entries[index].revents & (POLLHUP | POLLERR)) == 0) continue;
    // The wakings of a whole CPU never end.
    while (++ring.watched < ring.events.size() && ring.events[ring.watched].tid == -1 &&
           events_[ring.events[ring.watched].event].serves_waits) {
    }
  }
  return is_ready;
}

bool CpuRings::all_ended() const {
  return std::all_of(rings_.begin(), rings_.end(), [](const Ring& ring) { return ring.watched == ring.events.size(); });
}

void CpuRings::drain(perfdata::ByteBuilder& out) {
  for (auto& ring : rings_) {
    auto& data = ring.mapping->data();
    const auto waiting = data.pending();
    if (!waiting.empty()) ring.was_full = data.capacity() - waiting.size() < largest_record_;
    if (cpu_field_) {
      data.drain([&](const auto& header, Bytes record) { cpu_field_->put_record(out, header, record, Cpu{ring.cpu}); });
    } else {
      out.put(waiting.first);
      out.put(waiting.second);
      data.consume(waiting.end);
    }
  }
}

std::vector<Cpu> CpuRings::cpus_ended_full() const {
  std::vector<Cpu> cpus;
  for (const Ring& ring : rings_) {
    if (ring.was_full) cpus.push_back(Cpu{ring.cpu});
  }
  return cpus;
}

std::vector<CpuRings::Loss> CpuRings::read_losses() const {
  std::vector<Loss> losses;
  for (const auto& ring : rings_) {
    for (const auto& [fd, index, tid] : ring.events) {
      // Every member of a group that is read whole would give its leader's figure.
      if (events_[index].leader != index && events_[index].attr.read_format & PERF_FORMAT_GROUP) continue;
      const auto reading = fd.read();
      if (!reading || reading->lost == 0) continue;
      losses.push_back(
          {reading->id, reading->lost, !events_[index].only_tracks, kernel::is_clock(events_[index].attr)});
    }
  }
  return losses;
}

std::vector<CpuRings::Count> CpuRings::read_counts() const {
  std::map<std::pair<std::size_t, pid_t>, std::uint64_t> sums;
  for (const auto& ring : rings_) {
    for (const auto& [fd, index, tid] : ring.events) {
      if (!events_[index].is_in_books()) continue;
      if (const auto reading = fd.read()) sums[{index, tid}] += reading->value;
    }
  }
  std::vector<Count> counts;
  counts.reserve(sums.size());
  for (const auto& [key, value] : sums) counts.push_back({key.first, key.second, value});
  return counts;
}

}  // namespace hodo::recorder
