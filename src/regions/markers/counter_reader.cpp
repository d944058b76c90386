#include "regions/markers/counter_reader.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <ctime>
#include <span>

#include "kernel/event_traits.hpp"
#include "regions/arena/shared_file.hpp"
#include "regions/markers/thread_usage.hpp"

namespace hodo::regions {
namespace {

/// For a watch that has always changed, or never has.
constexpr std::uint32_t constant_word = 0;

void take_one_page_fault() noexcept {
  void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return;
  *static_cast<volatile char*>(page) = 1;
  ::munmap(page, 1);
}

/// Whether being switched out changes `word`. That is a property of the kernel, so one proof serves all threads.
template <class Word>
bool changes_in_sleep(const volatile Word& word, std::atomic<bool>& proved) noexcept {
  for (long sleep_ns = 1000; sleep_ns <= 1'000'000 && !proved.load(std::memory_order_relaxed); sleep_ns *= 10) {
    const Word before = word;
    const timespec wait{0, sleep_ns};
    ::nanosleep(&wait, nullptr);
    if (word != before) proved.store(true, std::memory_order_relaxed);
  }
  return proved.load(std::memory_order_relaxed);
}

bool head_agrees_with_read(const kernel::EventFd& event, const volatile __u64& head) noexcept {
  take_one_page_fault();
  const std::uint64_t before = head / sizeof(perf_event_header);
  const auto reading = event.read();
  return reading && before <= reading->value && reading->value <= head / sizeof(perf_event_header);
}

bool may_count_in_kernel() noexcept {
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.exclude_kernel = 0;
  return kernel::EventFd::try_open(attr, kernel::Target::self()).event.has_value();
}

}  // namespace

CounterReader::CounterReader(const RegionPlan& plan, ThreadEntry& thread) noexcept
    : clock_{plan.tick_scale}, plan_{plan}, thread_{thread}, user_only_{!may_count_in_kernel()} {
  publish(thread_.user_only, user_only_);
}

void CounterReader::close() noexcept {
  for (auto& counter : counters_) counter = {};
  groups_ = {};
  clock_masks_ = {};
  rings_.fill({});
  task_clock_ = nullptr;
  uses_thread_usage_ = false;
  scales_missed_time_ = true;
}

void CounterReader::abandon() noexcept {
  for (auto& counter : counters_) {
    if (counter.page) counter.page->abandon();
  }
}

void CounterReader::open(std::size_t turn, std::size_t columns) noexcept {
  close();
  columns_ = columns;
  std::size_t index = 0;
  for (const auto& planned : std::span{plan_.counters}.first(plan_.counter_count)) {
    if (planned.turn != turn) continue;
    counters_[index].plan = &planned;
    open_counter(index);
    if (planned.one_core_type != 0) scales_missed_time_ = false;
    ++index;
  }

  register_count_ = 0;
  is_software_ = clock_.uses_ticks();
  for (const auto& group : groups_) {
    if (group.size == 0) continue;
    is_software_ = is_software_ && !group.has_pages;
    counters_[group.members[0]].event->enable();
    bool in_column_order = group.is_core && group.size == index && index + 1 == columns;
    for (std::size_t i = 0; i < group.size; ++i)
      in_column_order = in_column_order && counters_[i].plan->column == i + 1;
    if (in_column_order && clock_.uses_ticks()) register_count_ = index;
  }
  Values values;
  rebase(values);
  if (register_count_ != 0 && live_registers_ == 0) {
    register_count_ = 0;  // The kernel does not allow user-space reads, or has no counters free.
    rebase(values);
  }
  (void)read(values);
  reported_ = total_gaps(values[0]);
}

void CounterReader::open_counter(std::size_t index) noexcept {
  Counter& counter = counters_[index];
  const CounterPlan& planned = *counter.plan;
  if (user_only_ && planned.may_leave_out_kernel != 0 && kernel::happens_only_in_kernel(attr_of(planned))) {
    // Anyone may have records of their own context switches.
    const bool is_switches = planned.type == PERF_TYPE_SOFTWARE && planned.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    if (!is_switches || !open_ring(counter, true)) fall_back_or_fail(counter, EACCES);
    return;
  }
  const bool is_ring = planned.source == Source::ring;
  const bool is_clock = planned.source == Source::task_clock && task_clock_ == nullptr;
  if ((is_ring && open_ring(counter, false)) || (is_clock && open_task_clock(counter))) return;
  if (is_ring || is_clock) publish(thread_.slow_reads, 1);
  open_in_group(index);
}

perf_event_attr CounterReader::permitted_attr(const Counter& counter) const noexcept {
  perf_event_attr attr = attr_of(*counter.plan);
  if (user_only_ && counter.plan->may_leave_out_kernel != 0) attr.exclude_kernel = attr.exclude_hv = 1;
  return attr;
}

bool CounterReader::open_ring(Counter& counter, bool switches) noexcept {
  perf_event_attr attr = switches ? kernel::dummy_event_attr() : permitted_attr(counter);
  attr.disabled = 1;
  attr.context_switch = switches;
  attr.sample_period = switches ? 0 : 1;
  // The mapping keeps the event alive, so a ring takes none of the program's descriptors.
  const auto opened = kernel::EventFd::try_open(attr, kernel::Target::self());
  if (!opened.event || !(counter.page = kernel::CounterPage::map(*opened.event, 1))) return false;
  const volatile __u64& head = counter.page->page().data_head;
  static std::atomic<bool> switches_proved = false;
  const bool works = opened.event->enable() &&
                     (switches ? changes_in_sleep(head, switches_proved) : head_agrees_with_read(*opened.event, head));
  if (!works) {
    counter.page.reset();
    return false;
  }
  // A record is a bare 8-byte header, and a context switch writes two: out and in.
  rings_[counter.plan->column] = {&head, switches ? 4U : 3U};
  return true;
}

bool CounterReader::open_task_clock(Counter& counter) noexcept {
  auto opened = kernel::EventFd::try_open(permitted_attr(counter), kernel::Target::self());
  if (!opened.event || !(counter.page = kernel::CounterPage::map(*opened.event))) return false;
  static std::atomic<bool> proved = false;
  if (!changes_in_sleep(counter.page->page().lock, proved)) {
    counter.page.reset();
    return false;
  }
  if (opened.event->renumber(lowest_private_descriptor())) counter.event = std::move(opened.event);
  clock_masks_[counter.plan->column] = UINT64_MAX;
  task_clock_ = &counter;
  return true;
}

void CounterReader::open_in_group(std::size_t index) noexcept {
  Counter& counter = counters_[index];
  const Source source = counter.plan->source;
  Group& group = groups_[counter.plan->group];
  perf_event_attr attr = permitted_attr(counter);
  attr.read_format = PERF_FORMAT_GROUP | kernel::read_with_times;
  attr.disabled = group.size == 0;
  if (group.size != 0) attr.pinned = attr.exclusive = 0;
  if (source == Source::core) kernel::request_user_reads(attr);
  const kernel::EventFd* leader = group.size == 0 ? nullptr : &*counters_[group.members[0]].event;
  auto opened = kernel::EventFd::try_open(attr, kernel::Target::self(), leader);
  if (!opened.event) return fall_back_or_fail(counter, opened.error);
  if (!opened.event->renumber(lowest_private_descriptor())) return fall_back_or_fail(counter, EMFILE);
  if (source == Source::core) counter.page = kernel::CounterPage::map(*opened.event);
  counter.event = std::move(opened.event);
  if (group.size == 0) group.leader_fd = counter.event->fd();
  group.columns[group.size] = counter.plan->column;
  group.members[group.size++] = static_cast<std::uint8_t>(index);
  group.is_core = group.is_core || source == Source::core || source == Source::core_read;
  group.has_pages = group.has_pages && counter.page;
}

void CounterReader::fall_back_or_fail(Counter& counter, int error) noexcept {
  if (!thread_usage(*counter.plan)) return fail(counter, error);
  counter.by_thread_usage = uses_thread_usage_ = true;
  publish(thread_.slow_reads, 1);
}

void CounterReader::fail(const Counter& counter, int error) noexcept {
  publish(thread_.errors[counter.plan->event], static_cast<std::uint16_t>(error));
}

Gaps CounterReader::read(Values& values) noexcept {
  const bool rebased = !read_mapped(values.data());
  if (rebased) rebase(values);
  bool has_core_times = rebased;
  for (auto& group : groups_) {
    if (group.size == 0 || !group.polled) continue;
    poll(group, values);
    has_core_times = has_core_times || group.is_core;
  }

  for (const Counter& counter : std::span{counters_}.first(uses_thread_usage_ ? counters_.size() : 0)) {
    if (counter.by_thread_usage) values[counter.plan->column] = thread_usage(*counter.plan).value_or(0);
  }
  if (!has_core_times) return {};
  const Gaps total = total_gaps(values[0]);
  const Gaps fresh{rise(reported_.off_cpu_ns, total.off_cpu_ns), rise(reported_.missed_ns, total.missed_ns)};
  reported_ += fresh;
  return fresh;
}

/// Gives the values itself rather than have them read again, so that a thread that is always being switched out (as
/// under a debugger) still gets through.
void CounterReader::rebase(Values& values) noexcept {
  values = {};
  bases_ = {};
  watches_[0] = {&constant_word, constant_word};
  watch_count_ = 0;
  live_registers_ = 0;
  for (auto& group : groups_) {
    if (group.size != 0 && group.has_pages) group.polled = !use_registers(group, values);
  }
  polling_ = uses_thread_usage_ ? Polling::general : Polling::none;
  for (auto& group : groups_) {
    if (group.size != 0 && group.polled) arrange_polling(group, values);
  }
  if (register_count_ != 0 && live_registers_ == 0) {
    watches_[0] = {&constant_word, 1};
    watch_count_ = 1;
  }
  if (task_clock_ != nullptr) {
    const volatile std::uint32_t& lock = task_clock_->page->page().lock;
    watches_[watch_count_++] = {&lock, lock};
    values[task_clock_->plan->column] = read_task_clock();
  }
  values[0] = clock_.now();
  if (task_clock_ != nullptr) bases_[task_clock_->plan->column] = values[task_clock_->plan->column] - values[0];
  for (std::size_t column = 1; column < columns_; ++column) values[column] += rings_[column].records();
}

/// For a group whose registers cannot be read now.
void CounterReader::arrange_polling(Group& group, Values& values) noexcept {
  const bool is_idle_core_type = group.has_pages && live_registers_ != 0;
  if (group.has_pages) {
    const volatile std::uint32_t& lock = counters_[group.members[0]].page->page().lock;
    watches_[watch_count_++] = {&lock, lock};
  }
  if (is_idle_core_type) {
    // It cannot count until it is scheduled, which the watch will show.
    Values fixed{};
    poll(group, fixed);
    for (std::size_t column = 1; column < columns_; ++column) {
      bases_[column] += fixed[column];
      values[column] += fixed[column];
    }
  }
  group.polled = !is_idle_core_type;
  if (!group.polled) return;
  // Without a page to watch, only a core group's times tell that the thread was switched out.
  const bool is_simple = polling_ == Polling::none && (!group.is_core || group.has_pages);
  polling_ = is_simple ? Polling::one_group : Polling::general;
  polled_group_ = &group;
}

bool CounterReader::use_registers(Group& group, Values& values) noexcept {
  std::array<std::uint64_t, max_turn_counters> counts{};
  std::array<std::uint64_t, max_turn_counters> offsets{};
  for (std::size_t i = 0; i < group.size; ++i) {
    const Counter& counter = counters_[group.members[i]];
    const auto& page = counter.page->page();
    watches_[watch_count_ + i] = {&page.lock, page.lock};
    const std::uint32_t index = page.index;
    if (index == 0) return false;
    registers_[live_registers_ + i] = {index - 1, (64U - page.pmc_width) & 63U, counter.plan->column};
    offsets[i] = static_cast<std::uint64_t>(page.offset);
    if (!kernel::read_count(page, counts[i])) return false;
  }
  for (std::size_t i = 0; i < group.size; ++i) {
    const std::size_t column = registers_[live_registers_ + i].column;
    bases_[column] += offsets[i];
    values[column] += counts[i];
  }
  watch_count_ += group.size;
  live_registers_ += group.size;
  if (!kernel::read_count_and_times(counters_[group.members[0]].page->page(), group.times)) {
    Values unused{};
    poll(group, unused);
  }
  group.ran = true;
  return true;
}

void CounterReader::poll(Group& group, Values& values) noexcept {
  GroupReading reading;
  const bool ok = group.leader_fd >= 0 && read_group(group, reading);
  if (!ok && group.leader_fd >= 0) {
    // A pinned group that has lost its counters reads as the end of a file. Otherwise the program has closed the
    // descriptor, and may use the number for a file of its own.
    const bool is_pinned = (counters_[group.members[0]].plan->modifiers & CounterPlan::pinned) != 0;
    group.error = is_pinned && kernel::direct_read(group.leader_fd, &reading, sizeof reading) == 0 ? EBUSY : EBADF;
    group.leader_fd = -1;
  }
  if (ok) {
    group.ran = reading.running_ns != group.times.time_running_ns;
    group.times.time_enabled_ns = reading.enabled_ns;
    group.times.time_running_ns = reading.running_ns;
  }
  for (std::size_t i = 0; i < group.size; ++i) {
    Counter& counter = counters_[group.members[i]];
    if (ok) {
      counter.last_value = reading.counts[i];
    } else {
      fail(counter, group.error);
    }
    values[counter.plan->column] += counter.last_value;
  }
}

std::uint64_t CounterReader::read_task_clock() noexcept {
  if (!task_clock_->event) return thread_usage(*task_clock_->plan).value_or(0);  // No descriptor could be spared.
  const bool has_failed = observe(thread_.errors[task_clock_->plan->event]) != 0;
  if (!has_failed && kernel::direct_read(task_clock_->event->fd(), &task_clock_->last_value, sizeof(std::uint64_t)) !=
                         sizeof(std::uint64_t)) {
    fail(*task_clock_, EBADF);
  }
  return task_clock_->last_value;
}

/// On a hybrid CPU one group runs at a time, so time is missed only while none does.
Gaps CounterReader::total_gaps(std::uint64_t now) const noexcept {
  const Group* reference = nullptr;
  std::uint64_t running_ns = 0;
  for (const auto& group : groups_) {
    if (group.size == 0 || !group.is_core) continue;
    running_ns += group.times.time_running_ns;
    if (reference == nullptr || (group.ran && !reference->ran)) reference = &group;
  }
  if (reference == nullptr) return {};
  const std::uint64_t enabled_ns = reference->times.time_enabled_ns;
  return {now - enabled_ns, scales_missed_time_ ? enabled_ns - running_ns : 0};
}

}  // namespace hodo::regions
