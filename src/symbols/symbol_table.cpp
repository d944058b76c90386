#include "symbols/symbol_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "symbols/names.hpp"

namespace hodo::symbols {
namespace {

/// A stable radix sort of indexes, so that each entry moves once. It skips digits in which no two starts differ.
void sort_by_start(std::vector<SymbolTable::Entry>& entries) {
  if (std::is_sorted(entries.begin(), entries.end(),
                     [](const auto& left, const auto& right) { return left.start < right.start; }))
    return;
  constexpr unsigned digit_bits = 9;
  constexpr std::uint64_t digit_mask = (1U << digit_bits) - 1;
  std::vector<std::uint64_t> starts(entries.size());
  std::vector<std::uint32_t> order(entries.size());
  std::uint64_t differing = 0;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    starts[i] = entries[i].start;
    order[i] = i;
    differing |= starts[i] ^ starts[0];
  }
  std::vector<std::uint32_t> next_order(entries.size());
  for (unsigned shift = 0; shift < 64; shift += digit_bits) {
    if ((differing >> shift & digit_mask) == 0) continue;
    std::array<std::uint32_t, digit_mask + 1> slots{};
    for (const auto start : starts) ++slots[start >> shift & digit_mask];
    std::exclusive_scan(slots.begin(), slots.end(), slots.begin(), 0U);
    for (const auto i : order) next_order[slots[starts[i] >> shift & digit_mask]++] = i;
    order.swap(next_order);
  }
  // In place, by cycles: fresh memory costs more than the moves do.
  for (std::uint32_t first = 0; first < order.size(); ++first) {
    const SymbolTable::Entry displaced = entries[first];
    std::uint32_t at = first;
    for (; order[at] != first; at = std::exchange(order[at], at)) entries[at] = entries[order[at]];
    entries[at] = displaced;
    order[at] = at;
  }
}

/// A sized name beats an empty one and a global one a local one; then fewer leading underscores win, then length.
auto alias_merit(const SymbolTable::Entry& entry) {
  const auto name = demangle(entry.name);
  const auto underscores = std::min(name.find_first_not_of('_'), name.size());
  return std::tuple{entry.size != 0, entry.rank, ~underscores, name.size()};
}

}  // namespace

SymbolTable::SymbolTable(std::vector<Entry> entries) : entries_{std::move(entries)} {
  sort_by_start(entries_);
  std::uint32_t open = 0;
  for (std::uint32_t i = 0; i < entries_.size(); ++i) {
    auto& entry = entries_[i];
    if (entry.open_ended && i + 1 < entries_.size())
      entry.size = std::min(entry.size, entries_[i + 1].start - entry.start);
    while (open != 0 && !entries_[open - 1].contains(entry.start)) open = entries_[open - 1].enclosing;
    entry.enclosing = open;
    open = i + 1;
  }
  index_steps();
}

void SymbolTable::index_steps() {
  if (entries_.empty()) return;
  // The few symbols far from the rest, such as a kernel's per-CPU data, fall into the first and the last step.
  const auto outliers = entries_.size() / 64;
  base_ = entries_[outliers].start;
  const auto span = entries_[entries_.size() - 1 - outliers].start - base_;
  step_bits_ = static_cast<unsigned>(std::bit_width(span / (entries_.size() + 1)));
  step_starts_.assign((span >> step_bits_) + 2, 0);
  for (const auto& entry : entries_) ++step_starts_[step_of(entry.start) + 1];
  std::partial_sum(step_starts_.begin(), step_starts_.end(), step_starts_.begin());
}

std::size_t SymbolTable::step_of(std::uint64_t address) const {
  return std::min<std::uint64_t>((std::max(address, base_) - base_) >> step_bits_, step_starts_.size() - 2);
}

const Symbol* SymbolTable::at(std::uint64_t address) const {
  const auto step = step_of(address);
  const auto after =
      std::upper_bound(entries_.begin() + step_starts_[step], entries_.begin() + step_starts_[step + 1], address,
                       [](std::uint64_t wanted, const Entry& entry) { return wanted < entry.start; });
  for (auto next = static_cast<std::size_t>(after - entries_.begin()); next != 0; next = entries_[next - 1].enclosing) {
    if (const auto& best = best_alias(next - 1); best.contains(address)) return &best;
    if (entries_[next - 1].contains(address)) return &entries_[next - 1];
  }
  return nullptr;
}

// The choice needs demangled names, so it is made only for the symbols that are hit.
const SymbolTable::Entry& SymbolTable::best_alias(std::size_t last) const {
  const auto start = entries_[last].start;
  if (last == 0 || entries_[last - 1].start != start) return entries_[last];
  // Threads that race here store the same number, so no ordering is needed.
  const std::atomic_ref preferred{entries_[last].preferred};
  if (const auto known = preferred.load(std::memory_order_relaxed); known != 0) return entries_[known - 1];

  auto best = last;
  auto best_merit = alias_merit(entries_[last]);
  for (auto i = last; i-- > 0 && entries_[i].start == start;) {
    if (const auto merit = alias_merit(entries_[i]); merit >= best_merit) {
      best = i;
      best_merit = merit;
    }
  }
  preferred.store(static_cast<std::uint32_t>(best + 1), std::memory_order_relaxed);
  return entries_[best];
}

}  // namespace hodo::symbols
