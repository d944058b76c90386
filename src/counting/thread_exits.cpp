#include "counting/thread_exits.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "base/display.hpp"

namespace hodo::counting {
namespace {

/// Room for 6,500 exits. We are woken early, because all threads of a process may end at once.
constexpr std::size_t wanted_ring_bytes = 256 << 10;
constexpr std::uint32_t wakeup_bytes = 4096;

kernel::MappedRing map_what_fits(const kernel::EventFd& event, std::size_t rings_to_come) {
  const auto allowance = kernel::lock_allowance();
  const std::uint64_t share = (allowance.per_user_bytes + allowance.per_process_bytes) / 2 / rings_to_come;
  const std::uint64_t bytes =
      allowance.unlimited ? wanted_ring_bytes : std::min<std::uint64_t>(share, wanted_ring_bytes);
  for (std::size_t pages = std::bit_floor(bytes / kernel::page_size()); pages > 2; pages /= 2) {
    if (auto ring = kernel::MappedRing::try_map(event, {.data_pages = pages})) return std::move(*ring);
  }
  return kernel::MappedRing::map(event, {.data_pages = 2});
}

}  // namespace

ThreadExits::ThreadExits(const Collector& collector, pid_t pid) : pid_{pid}, slots_{collector.outcomes().size()} {
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.watermark = 1;
  attr.wakeup_watermark = wakeup_bytes;
  const std::vector<int> cpus = kernel::online_cpus();
  const std::size_t rings = slots_ + cpus.size();
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const kernel::EventFd* counter = collector.descriptor(0, slot);
    if (counter == nullptr) continue;
    auto owner = kernel::EventFd::open(attr, "dummy", kernel::Target::thread(pid));
    auto ring = map_what_fits(owner, rings);
    counter->set_output(owner);
    feeds_.push_back({std::move(owner), std::move(ring), counter->fd(), slot});
  }
  attr.inherit = attr.enable_on_exec = attr.comm = attr.task = attr.sample_id_all = 1;
  attr.sample_type = PERF_SAMPLE_TIME;
  for (const int cpu : cpus) {
    auto owner = kernel::EventFd::open(attr, "dummy", kernel::Target::thread(pid, cpu));
    auto ring = map_what_fits(owner, rings);
    const int fd = owner.fd();
    feeds_.push_back({std::move(owner), std::move(ring), fd, 0});
  }
}

std::vector<int> ThreadExits::descriptors() const {
  std::vector<int> fds;
  fds.reserve(feeds_.size());
  for (const Feed& feed : feeds_) fds.push_back(feed.writer_fd);
  return fds;
}

void ThreadExits::drain() {
  for (Feed& feed : feeds_) {
    // The kernel reports a loss only with the next record that fits, which may never come.
    constexpr std::size_t largest_record = 64;
    lost_records_ |= feed.ring.data().pending().size() + largest_record > feed.ring.data().capacity();
    feed.ring.data().drain(
        [&](const perf_event_header& header, Bytes record) { take_record(header, record, feed.slot); });
  }
}

void ThreadExits::take_record(const perf_event_header& header, Bytes record, std::size_t slot) {
  Cursor body{record.subspan(sizeof header)};
  body.skip(sizeof(pid_t));
  if (header.type == PERF_RECORD_READ) {
    auto& cells = ended_[body.read<pid_t>()];
    cells.resize(slots_);
    cells[slot].value += body.u64();
    cells[slot].time_enabled_ns += body.u64();
    cells[slot].time_running_ns += body.u64();
    cells[slot].open = true;
  } else if (header.type == PERF_RECORD_FORK) {
    body.skip(sizeof(pid_t));
    const auto tid = body.read<pid_t>();
    const auto parent = body.read<pid_t>();
    namings_.push_back({body.u64(), tid, parent, {}});
  } else if (header.type == PERF_RECORD_COMM) {
    const auto tid = body.read<pid_t>();
    const auto time_ns = load<std::uint64_t>(record.last(sizeof(std::uint64_t)).data());
    namings_.push_back({time_ns, tid, 0, std::string{body.c_string()}});
  } else if (header.type == PERF_RECORD_LOST) {
    lost_records_ = true;
  }
}

std::unordered_map<pid_t, std::string> ThreadExits::final_names() {
  std::stable_sort(namings_.begin(), namings_.end(),
                   [](auto& left, auto& right) { return left.time_ns < right.time_ns; });
  std::unordered_map<pid_t, std::string> names;
  for (const Naming& naming : namings_) {
    std::string name = naming.parent != 0 ? names[naming.parent] : naming.name;
    names[naming.tid] = std::move(name);
  }
  return names;
}

std::vector<ThreadExits::Thread> ThreadExits::finish(std::span<const Cell> total, Ledger& ledger) {
  drain();
  auto names = final_names();
  ended_.erase(pid_);
  std::vector<Thread> threads{{pid_, names[pid_], {total.begin(), total.end()}}};
  for (auto& [tid, cells] : ended_) {
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      Cell& rest = threads.front().cells[slot];
      rest.value -= std::min(rest.value, cells[slot].value);
      rest.time_enabled_ns -= std::min(rest.time_enabled_ns, cells[slot].time_enabled_ns);
      rest.time_running_ns -= std::min(rest.time_running_ns, cells[slot].time_running_ns);
    }
    threads.push_back({tid, names[tid], std::move(cells)});
  }
  std::sort(threads.begin() + 1, threads.end(), [](auto& left, auto& right) { return left.tid < right.tid; });

  if (lost_records_) {
    ledger.add({"threads-not-separated",
                "threads ended faster than we could read their counts, so some are in the first thread's row",
                "the totals are right; raise 'ulimit -l' for larger buffers"});
  } else if (names.size() > threads.size()) {
    ledger.add({"threads-not-separated",
                counted(names.size() - threads.size(), "thread") +
                    " outlived the measurement; their counts are in the first thread's row",
                "the totals are right; make the command wait for them"});
  }
  return threads;
}

}  // namespace hodo::counting
