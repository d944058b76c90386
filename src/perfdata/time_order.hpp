#pragma once

#include <algorithm>
#include <concepts>

#include "perfdata/recording.hpp"

namespace hodo::perfdata {

/// Gives a recording's samples in exact time order, in waves. The index says when nothing earlier can still come, so
/// memory follows the file's disorder, with or without FINISHED_ROUND records.
template <std::derived_from<Moment> Item = Moment>
class TimeOrder {
 public:
  explicit TimeOrder(const Recording& recording) : recording_{recording} {
    const auto& chunks = recording.index().chunks;
    earliest_from_.assign(chunks.size() + 1, end_of_time.time);
    for (std::size_t i = chunks.size(); i-- > 0;)
      earliest_from_[i] = std::min(earliest_from_[i + 1], chunks[i].earliest);
  }

  /// Valid until the next call; empty at the end. `take(record, moment, items)` sees each sample in the file's order,
  /// while it is in the CPU's cache, and adds an item for it or leaves it out.
  template <class Take>
  [[nodiscard]] std::span<const Item> next_wave(Take take) {
    const auto& chunks = recording_.index().chunks;
    // The last wave may still be in use. Samples that were held back for longer fault their pages in again, which is
    // rare.
    recording_.have_read(recording_.data().first(last_wave_start_));
    if (next_chunk_ < chunks.size()) last_wave_start_ = chunks[next_chunk_].begin;
    wave_.clear();
    while (wave_.empty() && next_chunk_ < chunks.size()) {
      read_batch(take);
      hand_out({earliest_from_[next_chunk_], UINT64_MAX});
    }
    return wave_;
  }

  [[nodiscard]] std::span<const Item> next_wave() {
    return next_wave(
        [](const RecordView& /*record*/, Moment moment, std::vector<Item>& items) { items.push_back(moment); });
  }

 private:
  /// Sorted items, of which the first few were handed out.
  struct Batch {
    std::vector<Item> items;
    std::size_t handed_out = 0;
  };

  template <class Take>
  void read_batch(Take& take) {
    constexpr std::size_t chunks_a_batch = 10;
    const auto& chunks = recording_.index().chunks;
    std::vector<Item>& items = held_.emplace_back(std::exchange(used_, {})).items;
    for (std::size_t read = 0; read < chunks_a_batch && next_chunk_ < chunks.size(); ++read) {
      const Chunk& chunk = chunks[next_chunk_++];
      recording_.will_read(recording_.data().subspan(chunk.begin, chunk.end - chunk.begin));
      recording_.for_each_sample(chunk, [&](const RecordView& record, std::uint64_t position) {
        take(record, Moment{recording_.events().order_of_sample(record.body), position}, items);
      });
    }
    sort(items);
  }

  /// What is held back stays where it is, however long that lasts.
  void hand_out(Moment bound) {
    for (auto& [items, handed_out] : held_) {
      const auto rest = std::span{items}.subspan(handed_out);
      const auto end = std::upper_bound(rest.begin(), rest.end(), bound);
      wave_.insert(wave_.end(), rest.begin(), end);
      handed_out += static_cast<std::size_t>(end - rest.begin());
      if (handed_out != items.size()) continue;
      items.clear();
      used_.swap(items);
    }
    std::erase_if(held_, [](const Batch& batch) { return batch.items.empty(); });
    sort(wave_);
  }

  /// Each ring's samples are in order already, so merging runs beats sorting.
  void sort(std::vector<Item>& items) {
    run_ends_.clear();
    for (auto end = items.begin(); end != items.end();) {
      end = std::is_sorted_until(end, items.end());
      run_ends_.push_back(end - items.begin());
    }
    for (std::size_t runs = run_ends_.size(); runs > 1; runs = (runs + 1) / 2) {
      spare_.resize(items.size());
      std::ptrdiff_t start = 0;
      for (std::size_t run = 0; run < runs; run += 2) {
        const std::ptrdiff_t middle = run_ends_[run];
        const std::ptrdiff_t end = run_ends_[run / 2] = run_ends_[std::min(run + 1, runs - 1)];
        const auto first = items.begin();
        std::merge(first + start, first + middle, first + middle, first + end, spare_.begin() + start);
        start = end;
      }
      items.swap(spare_);
    }
  }

  const Recording& recording_;
  std::vector<Timestamp> earliest_from_;  ///< For each chunk: of it and all later ones.
  std::size_t next_chunk_ = 0;
  std::size_t last_wave_start_ = 0;  ///< In the data.

  std::vector<Batch> held_;
  std::vector<Item> wave_;
  // Room that is used again.
  std::vector<Item> used_;
  std::vector<Item> spare_;
  std::vector<std::ptrdiff_t> run_ends_;
};

}  // namespace hodo::perfdata
