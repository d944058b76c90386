#include "perfdata/time_order.hpp"

#include <algorithm>

namespace hodo::perfdata {

TimeOrder::TimeOrder(const Recording& recording, std::vector<const Event*> events)
    : recording_{recording}, events_{std::move(events)} {
  const auto& chunks = recording.index().chunks;
  earliest_from_.assign(chunks.size() + 1, end_of_time.time);
  for (std::size_t i = chunks.size(); i-- > 0;) earliest_from_[i] = std::min(earliest_from_[i + 1], chunks[i].earliest);
}

std::span<const Moment> TimeOrder::next_wave() {
  constexpr std::size_t chunks_a_wave = 10;
  const auto& chunks = recording_.index().chunks;
  pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(std::exchange(handed_out_, 0)));
  // The last wave may still be in use. Samples that were held back for longer fault their pages in again, which is
  // rare.
  recording_.have_read(recording_.data().first(last_wave_start_));
  if (next_chunk_ < chunks.size()) last_wave_start_ = chunks[next_chunk_].begin;
  while (handed_out_ == 0 && next_chunk_ < chunks.size()) {
    // Reading at least as much as is held back keeps a badly ordered file from taking quadratic time.
    const std::size_t held_back = pending_.size();
    for (std::size_t read = 0; next_chunk_ < chunks.size() && (read < chunks_a_wave || pending_.size() < 2 * held_back);
         ++read) {
      const Chunk& chunk = chunks[next_chunk_++];
      recording_.will_read(recording_.data().subspan(chunk.begin, chunk.end - chunk.begin));
      recording_.for_each_sample(chunk, [&](const RecordView& record, std::uint64_t position) {
        if (events_.empty() || std::ranges::count(events_, recording_.events().of_sample(record.body)) != 0)
          pending_.push_back({recording_.events().order_of_sample(record.body), position});
      });
    }
    sort_pending();
    const Moment bound{earliest_from_[next_chunk_], UINT64_MAX};
    handed_out_ =
        static_cast<std::size_t>(std::upper_bound(pending_.begin(), pending_.end(), bound) - pending_.begin());
  }
  return std::span{pending_}.first(handed_out_);
}

/// Each ring's samples are in order already, so merging runs beats sorting.
void TimeOrder::sort_pending() {
  spare_.resize(pending_.size());
  while (!std::is_sorted(pending_.begin(), pending_.end())) {
    auto out = spare_.begin();
    for (auto first = pending_.begin(); first != pending_.end();) {
      const auto middle = std::is_sorted_until(first, pending_.end());
      const auto last = std::is_sorted_until(middle, pending_.end());
      out = std::merge(first, middle, middle, last, out);
      first = last;
    }
    pending_.swap(spare_);
  }
}

}  // namespace hodo::perfdata
