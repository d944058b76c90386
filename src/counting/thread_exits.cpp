#include "counting/thread_exits.hpp"

#include <algorithm>
#include <bit>

#include "base/core/bytes.hpp"
#include "base/text/display.hpp"
#include "kernel/system.hpp"

namespace hodo::counting {
namespace {

/// Room for 6,500 exits, since all threads of a process may end at once; less if there are many rings.
std::size_t pages_for_each_ring(std::size_t rings) {
  constexpr std::uint64_t most_each = 256 << 10;
  constexpr std::uint64_t most_in_all = 64 << 20;
  const auto allowance = kernel::lock_allowance();
  const std::uint64_t allowed = (allowance.per_user_bytes + allowance.per_process_bytes) / 2;
  const std::uint64_t in_all = allowance.unlimited ? most_in_all : std::min(allowed, most_in_all);
  return std::bit_floor(std::min(in_all / rings, most_each) / kernel::page_size());
}

perf_event_attr naming_attr() {
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.inherit = 1;
  attr.enable_on_exec = 1;
  attr.comm = 1;
  attr.task = 1;
  attr.sample_id_all = 1;
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.watermark = 1;
  attr.wakeup_watermark = OpenOptions::exit_wakeup_bytes;
  return attr;
}

}  // namespace

ThreadExits::ThreadExits(const Collector& collector, pid_t pid) : collector_{collector}, pid_{pid} {
  // The kernel swaps the events of tasks that have the same ones. One that is not inherited keeps ours where they are.
  helpers_.push_back(kernel::EventFd::open(kernel::dummy_event_attr(), "dummy", kernel::Target::thread(pid)));
  const auto& targets = collector.targets();
  const std::size_t slots = collector.outcomes().size();
  std::size_t pages = pages_for_each_ring(targets.size() * (slots + 1));
  const auto add_feed = [&](const kernel::EventFd& event, std::size_t target, std::size_t slot) {
    feeds_.push_back({kernel::MappedRing::map_largest(event, pages, 2), event.fd(), target, slot});
    pages = feeds_.back().ring.data().capacity() / kernel::page_size();  // No later one will be allowed more.
  };
  for (std::size_t target = 0; target < targets.size(); ++target) {
    if (targets[target].socket_wide) continue;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const kernel::EventFd* counter = collector.descriptor(target, slot);
      if (counter != nullptr) add_feed(*counter, target, slot);
    }
    const auto& names = helpers_.emplace_back(kernel::EventFd::open(naming_attr(), "dummy", targets[target]));
    add_feed(names, target, 0);
  }
}

std::vector<int> ThreadExits::descriptors() const {
  std::vector<int> fds;
  fds.reserve(feeds_.size());
  for (const Feed& feed : feeds_) fds.push_back(feed.fd);
  return fds;
}

void ThreadExits::drain() {
  for (Feed& feed : feeds_) {
    // The kernel reports a loss only with the next record that fits, which may never come.
    constexpr std::size_t largest_record = 64;
    lost_records_ |= feed.ring.data().pending().size() + largest_record > feed.ring.data().capacity();
    feed.ring.data().drain([&](const perf_event_header& header, Bytes record) { take_record(header, record, feed); });
  }
}

void ThreadExits::take_record(const perf_event_header& header, Bytes record, const Feed& feed) {
  Cursor body{record.subspan(sizeof header)};
  body.skip(sizeof(pid_t));
  if (header.type == PERF_RECORD_READ) {
    CellsByTarget& thread = ended_[body.read<pid_t>()];
    const Cell read{body.u64(), body.u64(), body.u64()};
    if (read.time_running_ns == 0 && read.value == 0) return;
    std::vector<Cell>& cells = thread[feed.target];
    cells.resize(collector_.outcomes().size());
    cells[feed.slot] += read;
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

void ThreadExits::note_gaps(Ledger& ledger, std::size_t unfinished_threads) const {
  if (lost_records_) {
    ledger.add({"threads-not-separated",
                "threads ended faster than we could read their counts, so some are in the first thread's row",
                "the totals are right; raise 'ulimit -l' for larger buffers"});
  } else if (unfinished_threads > 0) {
    ledger.add({"threads-not-separated",
                "{count:thread} outlived the measurement; their counts are in the first thread's row",
                "the totals are right; make the command wait for them",
                {.count = unfinished_threads}});
  }
}

std::vector<ThreadExits::Thread> ThreadExits::finish(Ledger& ledger) {
  drain();
  auto names = final_names();
  ended_.erase(pid_);
  const Snapshot& totals = collector_.latest();
  CellsByTarget rest;
  for (const Feed& feed : feeds_)
    rest.try_emplace(feed.target, totals.at(feed.target).begin(), totals.at(feed.target).end());

  std::vector<Thread> threads{{pid_, names[pid_], {}}};
  for (auto& [tid, by_target] : ended_) {
    if (by_target.empty()) by_target[rest.begin()->first].resize(collector_.outcomes().size());
    for (auto& [target, cells] : by_target) {
      for (std::size_t slot = 0; slot < cells.size(); ++slot) {
        cells[slot].open = totals.at(target)[slot].open;
        rest[target][slot] -= cells[slot];
      }
    }
    threads.push_back({tid, names[tid], std::move(by_target)});
  }
  threads.front().cells = std::move(rest);
  note_gaps(ledger, names.size() - threads.size());
  return threads;
}

}  // namespace hodo::counting
