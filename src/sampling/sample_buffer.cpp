#include "sampling/sample_buffer.hpp"

#include <algorithm>

namespace hodo::sampling {
namespace {

/// A call chain starts with its length and the mark for user code.
constexpr std::size_t chain_prefix = 2;

}  // namespace

Sample to_sample(const Overflow& overflow, std::span<std::uint64_t> companions) noexcept {
  const auto& counter = *overflow.counter;
  const auto& head = overflow.head;
  for (std::size_t index = 0; index < counter.companions.size(); ++index) {
    const bool cumulative = counter.companions[index].cumulative;
    companions[index] = (cumulative ? overflow.companion_totals : overflow.companion_changes)[index];
  }
  return {.ip = head.ip,
          .data_address = head.address,
          .time_ns = head.time_ns,
          .period = overflow.period,
          .tag = counter.tag,
          .pid = head.pid,
          .tid = head.tid,
          .cpu = head.cpu,
          .set = counter.set,
          .counter = counter.member,
          .companions = companions.first(counter.companions.size()),
          .call_chain = overflow.tail.subspan(std::min(chain_prefix, overflow.tail.size()))};
}

SampleBuffer::SampleBuffer(const ThreadPlan& plan, std::size_t capacity, std::size_t call_chain_depth)
    : capacity_{capacity} {
  std::size_t most_companions = 0;
  for (const auto& set : plan.sets) {
    for (const auto& counter : set.counters) most_companions = std::max(most_companions, counter.companions.size());
  }
  overflows_.reserve(capacity);
  // For each companion: its change, its total, and whichever of the two the user sees.
  words_.reserve(capacity * (3 * most_companions + chain_prefix + call_chain_depth));
}

std::span<std::uint64_t> SampleBuffer::keep(std::span<const std::uint64_t> words) noexcept {
  for (const auto word : words) words_.push_back(word);
  return std::span{words_}.last(words.size());
}

void SampleBuffer::add(const Overflow& overflow) noexcept {
  auto& copy = overflows_.emplace_back(overflow);
  copy.companion_changes = keep(overflow.companion_changes);
  copy.companion_totals = keep(overflow.companion_totals);
  copy.tail = keep(overflow.tail);
}

void SampleBuffer::clear() noexcept {
  overflows_.clear();
  words_.clear();
}

void SampleBuffer::append_samples(std::vector<Sample>& out) {
  for (const auto& overflow : overflows_) out.push_back(to_sample(overflow, keep(overflow.companion_changes)));
}

}  // namespace hodo::sampling
