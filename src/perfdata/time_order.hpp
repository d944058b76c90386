#pragma once

#include <algorithm>
#include <concepts>

#include "perfdata/recording.hpp"
#include "perfdata/run_sorter.hpp"

namespace hodo::perfdata {

/// Gives an item for each of a recording's samples, and perhaps its context switches, in exact time order, in waves.
/// The index says when nothing earlier can still come, so memory follows the file's disorder, with or without
/// FINISHED_ROUND records.
template <std::derived_from<Moment> Item = Moment>
class TimeOrder {
 public:
  explicit TimeOrder(const Recording& recording, bool takes_switches = false)
      : recording_{recording},
        chunks_{takes_switches ? recording.index().chunks_with_switches : recording.index().chunks},
        takes_switches_{takes_switches},
        chunks_a_batch_{takes_switches && recording.index().switch_count() != 0 ? 2U : 10U} {
    const Index& index = recording.index();
    const std::size_t items = index.count(PERF_RECORD_SAMPLE) + (takes_switches ? index.switch_count() : 0);
    largest_batch_ = items * chunks_a_batch_ / (chunks_.size() + chunks_a_batch_);
    earliest_from_.assign(chunks_.size() + 1, end_of_time.time);
    for (std::size_t i = chunks_.size(); i-- > 0;)
      earliest_from_[i] = std::min(earliest_from_[i + 1], chunks_[i].earliest);
  }

  /// Valid until the next call; empty at the end.
  [[nodiscard]] std::span<const Item> next_wave() {
    wave_.clear();
    while (wave_.empty() && begin_round(1) != 0) {
      release_earlier_rounds();
      read(0, [](const RecordView& /*record*/, Moment moment, std::vector<Item>& items) { items.push_back(moment); });
      end_round();
      hand_out([&](const Item& item) { wave_.push_back(item); });
    }
    return wave_;
  }

  // The same in steps. Within a round, `hand_out`, the release and each batch's `read` may run side by side.

  /// Returns how many batches are to be read: none at the end of the file.
  std::size_t begin_round(std::size_t most_batches) {
    earlier_rounds_end_ = last_round_start_;
    if (chunks_read_ < chunks_.size()) last_round_start_ = chunks_[chunks_read_].begin;
    batch_count_ = std::min(most_batches, (chunks_.size() - chunks_read_ + chunks_a_batch_ - 1) / chunks_a_batch_);
    reading_.resize(std::max(reading_.size(), batch_count_));
    return batch_count_;
  }

  /// The last round's samples may still be in use. Those held back for longer fault their pages in again.
  void release_earlier_rounds() const { recording_.have_read(recording_.data().first(earlier_rounds_end_)); }

  /// `take(record, moment, items)` sees each record while it is in the CPU's cache, and adds an item for it or none.
  template <class Take>
  void read(std::size_t batch, Take take) {
    const auto rest = chunks_.subspan(chunks_read_ + batch * chunks_a_batch_);
    if (reading_[batch].items.capacity() == 0) reading_[batch].items.reserve(largest_batch_ + largest_batch_ / 4);
    for (const Chunk& chunk : rest.first(std::min(chunks_a_batch_, rest.size()))) {
      recording_.will_read(recording_.data().subspan(chunk.begin, chunk.end - chunk.begin));
      recording_.for_each_record(chunk, [&](const RecordView& record, std::uint64_t position) {
        if (record.header.type == PERF_RECORD_SAMPLE) {
          take(record, Moment{recording_.events().order_of_sample(record.body), position}, reading_[batch].items);
        } else if (takes_switches_ && is_switch(record.header.type)) {
          take(record, Moment{recording_.events().order_of_other(record), position}, reading_[batch].items);
        }
      });
    }
    reading_[batch].sort();
  }

  /// Calls `visit(item)` in order for what earlier rounds read and nothing unread can precede, but for no more than
  /// `most`. Returns whether that was all.
  template <class Visit>
  bool hand_out(Visit visit, std::size_t most = SIZE_MAX) {
    const Moment bound{earliest_from_[chunks_read_], UINT64_MAX};
    due_.clear();
    for (Held& held : held_) {
      const auto rest = std::span{held.items}.subspan(held.handed_out);
      const Run due{rest.data(), std::to_address(std::upper_bound(rest.begin(), rest.end(), bound)), &held};
      if (due.next != due.end) due_.push_back(due);
    }
    // A sorted list is a heap too.
    std::sort(due_.begin(), due_.end(), [](const Run& a, const Run& b) { return *a.next < *b.next; });
    while (!due_.empty() && most != 0) {
      Run& first = due_.front();
      const Moment limit = due_.size() > 1 ? Moment{*due_[earlier_child(0)].next} : end_of_time;
      const Item* item = first.next;
      const Item* const end = item + std::min(most, static_cast<std::size_t>(first.end - item));
      for (; item != end && !(limit < *item); ++item) visit(*item);
      const auto count = static_cast<std::size_t>(item - std::exchange(first.next, item));
      first.held->handed_out += count;
      most -= count;
      if (item == first.end) {
        first = due_.back();
        due_.pop_back();
      }
      sink_first();
    }
    return due_.empty();
  }

  /// Returns how many items it read.
  std::size_t end_round() {
    std::size_t count = 0;
    for (auto& [items, handed_out] : held_) {
      if (handed_out == items.size()) emptied_.emplace_back(std::exchange(items, {})).clear();
    }
    std::erase_if(held_, [](const Held& held) { return held.items.empty(); });
    for (Sorter& batch : std::span{reading_}.first(batch_count_)) {
      count += batch.items.size();
      largest_batch_ = std::max(largest_batch_, batch.items.size());
      held_.push_back({std::exchange(batch.items, {})});
      if (emptied_.empty()) continue;
      batch.items.swap(emptied_.back());
      emptied_.pop_back();
    }
    chunks_read_ = std::min(chunks_.size(), chunks_read_ + batch_count_ * chunks_a_batch_);
    return count;
  }

 private:
  using Sorter = RunSorter<Item>;
  /// A sorted batch. It stays where it is, however long it is held back.
  struct Held {
    std::vector<Item> items;
    std::size_t handed_out = 0;
  };

  /// What is due of one.
  struct Run {
    const Item* next = nullptr;
    const Item* end = nullptr;
    Held* held = nullptr;
  };

  [[nodiscard]] std::size_t earlier_child(std::size_t parent) const {
    const std::size_t left = 2 * parent + 1;
    return left + 1 < due_.size() && *due_[left + 1].next < *due_[left].next ? left + 1 : left;
  }
  /// The standard heap has no way to change its top in one step.
  void sink_first() {
    for (std::size_t at = 0; 2 * at + 1 < due_.size();) {
      const std::size_t child = earlier_child(at);
      if (*due_[at].next < *due_[child].next) return;
      std::swap(due_[at], due_[child]);
      at = child;
    }
  }

  const Recording& recording_;
  std::span<const Chunk> chunks_;
  bool takes_switches_;
  std::size_t chunks_a_batch_;            ///< Switches are small, and a batch's items should fit the CPU's cache.
  std::vector<Timestamp> earliest_from_;  ///< For each chunk: of it and all later ones.
  std::size_t chunks_read_ = 0;           ///< By the rounds that have ended.
  std::size_t last_round_start_ = 0;      ///< In the data.
  std::size_t earlier_rounds_end_ = 0;
  std::size_t batch_count_ = 0;
  std::size_t largest_batch_ = 0;
  std::vector<Sorter> reading_;
  std::vector<Held> held_;
  std::vector<std::vector<Item>> emptied_;  ///< For their room.
  std::vector<Run> due_;                    ///< A heap, with the earliest first.
  std::vector<Item> wave_;
};

}  // namespace hodo::perfdata
