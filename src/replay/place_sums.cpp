#include "replay/place_sums.hpp"

namespace hodo::replay {
namespace {

constexpr std::uint64_t golden_ratio_bits = 0x9E3779B97F4A7C15;

}  // namespace

PlaceSums::PlaceSums(const History& history, std::size_t shard_count)
    : shards_(shard_count), mappings_(history.modules().all().size()) {}

std::size_t PlaceSums::KeyHash::operator()(const Key& key) const {
  const auto context = std::uint64_t{raw(key.module)} << 32 | raw(key.event);
  const auto mixed =
      Uint128{raw(key.offset) + (context + std::bit_cast<std::uintptr_t>(key.comm)) * golden_ratio_bits} *
      golden_ratio_bits;
  return static_cast<std::size_t>(mixed ^ mixed >> 64);
}

void PlaceSums::add(const perfdata::Recording& recording, const perfdata::Chunk& chunk, SampleReader& reader,
                    SampleSink& sink) {
  events_ = &recording.events().all();
  const bool timed = recording.events().timed();
  Resolver& resolver = reader.resolver();
  recording.for_each_sample(chunk, [&](const perfdata::RecordView& record, std::uint64_t position) {
    const perfdata::SampleFields* fields = reader.parse(record);
    if (fields == nullptr) return;
    const ThreadState& thread =
        resolver.thread(fields->pid, fields->tid, {timed ? fields->time : Timestamp{}, position});
    const bool kernel = record.cpu_mode() == PERF_RECORD_MISC_KERNEL;
    const Mapping* mapping =
        kernel || record.cpu_mode() == PERF_RECORD_MISC_USER
            ? resolver.find_mapping(kernel ? thread.kernel_space : thread.space, kernel, fields->ip)
            : nullptr;
    if (mapping == nullptr || mapping->module->kind == Module::Kind::anonymous) {
      return reader.read(record, position, [&](const Sample& sample) { sink.add(sample); });
    }
    const Key key{mapping->offset_of(fields->ip), thread.comm, mapping->module->id, fields->event->id};
    if (auto& known = mappings_[raw(key.module)]; known.module == nullptr) known = *mapping;
    // By page, so that a function is mostly resolved by one worker alone.
    const auto page_hash = (raw(key.offset) >> 12) * golden_ratio_bits >> 32;
    Shard& shard = shards_[page_hash * shards_.size() >> 32];
    shard.prefetch(key);
    pending_[pending_count_++] = {key, fields->period, &shard};
    if (pending_count_ == pending_.size()) add_pending();
  });
  add_pending();
}

void PlaceSums::add_pending() {
  for (const auto& [key, period, shard] : std::span{pending_}.first(std::exchange(pending_count_, 0))) {
    Sum& sum = (*shard)[key];
    sum.weight += {1, period};
    sum.squared_periods += static_cast<double>(period) * static_cast<double>(period);
  }
}

void PlaceSums::deliver(std::size_t shard, SampleReader& reader, SampleSink& sink) {
  const Shard sums = std::move(shards_[shard]);
  Sample sample;
  // The kernel is slow to print its symbols, so its places come last.
  for (const bool kernel : {false, true}) {
    for (const auto& [key, sum] : sums) {
      const Mapping& mapping = mappings_[raw(key.module)];
      if (mapping.module->in_kernel() != kernel) continue;
      sample.event = &(*events_)[raw(key.event)];
      sample.comm = sample.comm_then = key.comm;
      sample.count = sum.weight.samples;
      sample.period = sum.weight.period;
      sample.squared_periods = sum.squared_periods;
      sample.leaf.location = &reader.resolver().locate_offset(mapping, key.offset);
      reader.count(sample);
      sink.add(sample);
    }
  }
}

}  // namespace hodo::replay
