// The calling thread's own hardware counters, read with no system call.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "counting/collector.hpp"
#include "kernel/counter_page.hpp"

namespace hodo::counting {

/// The mapped pages of a set whose events all sit in one group of core counters.
class SetPages {
 public:
  /// Stays empty for any other set, and if the kernel refuses the pages.
  SetPages(const Plan& plan, const Collector& collector);

  [[nodiscard]] const std::vector<kernel::CounterPage>& of_slots() const { return pages_; }

 private:
  std::vector<kernel::CounterPage> pages_;
};

class SelfReader {
 public:
  SelfReader();

  /// Lets the thread `owner` read the set, until the next call of either of these.
  void arm(const void* owner, const Plan& plan, const SetPages& pages);
  void disarm() noexcept { table_->plain_owner = table_->careful_owner = nullptr; }

  /// What tells one thread from another in a single instruction.
  [[nodiscard]] static const void* this_thread() noexcept { return __builtin_thread_pointer(); }

  /// False if only read() can give exact values now.
  [[nodiscard, gnu::always_inline]] bool try_read(std::span<std::uint64_t> values) const noexcept {
    const Table& table = *table_;
    if (table.plain_owner != this_thread() || values.size() < table.size) [[unlikely]]
      return false;
    std::uint64_t* out = values.data();
    const Page* const* page = table.pages.data();
    const std::uint64_t unused_bits = table.unused_bits;
    const Page* current = *page;
    // One page speaks for the whole group.
    if (current->time_enabled != current->time_running) return false;
    do {
      if (!kernel::read_count_of_width(*current, unused_bits, *out++)) return false;
    } while ((current = *++page) != nullptr);
    return true;
  }

  /// The same on a hybrid CPU, and for a group led by Intel's slots event. That group's registers restart at each
  /// read(), which gave `base`, and whenever it is scheduled in. So its `schedule()` must still be that of the read().
  [[nodiscard]] bool try_read_carefully(std::span<std::uint64_t> values, const Plan& plan, std::span<const Cell> base,
                                        std::optional<std::uint32_t> schedule_of_base) const noexcept;
  /// A number that changes whenever the group is scheduled in; nothing unless this thread may read it.
  [[nodiscard]] std::optional<std::uint32_t> schedule() const noexcept {
    return table_->careful_owner == this_thread() ? std::optional<std::uint32_t>{std::uint32_t{table_->leader->lock}}
                                                  : std::nullopt;
  }

 private:
  using Page = volatile perf_event_mmap_page;
  static constexpr std::size_t max_events = 40;

  /// In a page that fork() wipes, since the child has the same thread pointer but neither the counters nor their pages.
  struct Table {
    const void* plain_owner;
    const void* careful_owner;
    std::size_t size;
    std::uint64_t unused_bits;
    const Page* leader;
    std::array<const Page*, max_events + 1> pages;  ///< For each event; then null.
  };
  struct Unmap {
    void operator()(Table* table) const noexcept;
  };

  std::unique_ptr<Table, Unmap> table_;
};

}  // namespace hodo::counting
