#include "symbols/jit/jit_symbols.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "symbols/jit/jit_files.hpp"

namespace hodo::symbols {

SourceLine JitFunction::line_at(RuntimeAddress address) const {
  if (!lines || lines->empty()) return {};
  const auto after = std::upper_bound(lines->begin() + 1, lines->end(), raw(address) - start + line_bias,
                                      [](std::uint64_t offset, const Line& line) { return offset < line.offset; });
  return after[-1].position;
}

JitSymbols::Index::Index(std::vector<JitFunction> functions)
    : functions_{std::move(functions)}, reach_(functions_.size()) {
  by_start_.reserve(functions_.size());
  for (const auto& function : functions_) by_start_.push_back(&function);
  std::stable_sort(by_start_.begin(), by_start_.end(),
                   [](const auto* left, const auto* right) { return left->start < right->start; });
  note_reach(0, by_start_.size());
}

std::uint64_t JitSymbols::Index::note_reach(std::size_t first, std::size_t last) {
  if (first == last) return 0;
  const auto middle = (first + last) / 2;
  const auto end = by_start_[middle]->start + by_start_[middle]->size;
  return reach_[middle] = std::max({end, note_reach(first, middle), note_reach(middle + 1, last)});
}

template <class Visit>
void JitSymbols::Index::search(std::size_t first, std::size_t last, std::uint64_t address, Visit& visit) const {
  const auto middle = (first + last) / 2;
  if (first == last || reach_[middle] <= address) return;
  search(first, middle, address, visit);
  if (by_start_[middle]->start > address) return;
  if (by_start_[middle]->contains(address)) visit(*by_start_[middle]);
  search(middle + 1, last, address, visit);
}

template <class Visit>
void JitSymbols::Index::covering(std::uint64_t address, Visit visit) const {
  search(0, by_start_.size(), address, visit);
}

std::size_t JitSymbols::Index::count_overlaps() const {
  std::size_t count = 0;
  for (std::size_t i = 1; i < by_start_.size(); ++i) {
    const JitFunction& before = *by_start_[i - 1];
    const JitFunction& after = *by_start_[i];
    // .NET gives its stubs of a few bytes sizes that overlap.
    const bool are_stubs = before.name.starts_with("stub ") && after.name.starts_with("stub ");
    count += before.contains(after.start) && before.name != after.name && !are_stubs;
  }
  return count;
}

JitSymbols::JitSymbols(Contents jitdump, Contents perf_map)
    : jitdump_{std::move(jitdump)},
      perf_map_{std::move(perf_map)},
      dumped_{read_jitdump(jitdump_, warnings_)},
      mapped_{read_perf_map(perf_map_, warnings_)} {
  if (const auto overlaps = mapped_.count_overlaps(); overlaps != 0 && jitdump_.bytes.empty()) {
    warnings_.add({"jit-ambiguous",
                   "'{subject}' gives {count:function} the place of another and holds no times, so the later name gets "
                   "all the samples",
                   "have the program write a jitdump file instead, as with 'node --perf-prof'",
                   {.subject = perf_map_.origin, .count = overlaps}});
  }
}

const JitFunction* JitSymbols::function_at(RuntimeAddress address, std::optional<Timestamp> time) const {
  // Functions lie in the file's order, so of two with one time the later has the higher address in memory.
  const auto is_later = [](const JitFunction& one, const JitFunction& other) {
    return one.loaded != other.loaded ? one.loaded > other.loaded : &one > &other;
  };
  const JitFunction* current = nullptr;
  const JitFunction* first = nullptr;
  const auto consider = [&](const JitFunction& function) {
    if (first == nullptr || is_later(*first, function)) first = &function;
    if ((!time || function.loaded <= *time) && (current == nullptr || is_later(function, *current)))
      current = &function;
  };
  dumped_.covering(raw(address), consider);
  if (first == nullptr) mapped_.covering(raw(address), consider);
  // Code may start to run a moment before its compiler reports it.
  return current != nullptr ? current : first;
}

bool JitSymbols::depends_on_time(RuntimeAddress address) const {
  std::size_t count = 0;
  dumped_.covering(raw(address), [&](const JitFunction&) { ++count; });
  return count > 1;
}

}  // namespace hodo::symbols
