#include "replay/scan/place_sums.hpp"

namespace hodo::replay {
namespace {

/// By page, so that a function is mostly resolved by one worker alone.
std::size_t shard_of(FileOffset offset, std::size_t shard_count) {
  return ((raw(offset) >> 12) * 0x9E3779B97F4A7C15 >> 32) * shard_count >> 32;
}

/// Sums the places that share a location, and gives each sum to a sink.
class RunDeliverer {
 public:
  RunDeliverer(const perfdata::EventList& events, SampleReader& reader, SampleSink& sink)
      : events_{events}, reader_{reader}, sink_{sink} {}

  /// `places` are those of one module, in order of offset.
  void deliver(std::span<const PlaceSum> places, const Mapping& mapping) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      const PlaceSum& place = places[i];
      if (i == 0 || place.key.offset != places[i - 1].key.offset) {
        const Location* location = &reader_.resolver().locate_once(mapping, place.key.offset);
        if (location != location_) flush();
        location_ = location;
      }
      add(place);
    }
    flush();
  }

 private:
  void add(const PlaceSum& place) {
    constexpr std::size_t most_open = 16;
    const auto open = std::find_if(open_.begin(), open_.end(), [&](const PlaceSum& sum) {
      return sum.key.comm == place.key.comm && sum.key.event == place.key.event;
    });
    if (open != open_.end()) return open->add(place);
    if (open_.size() == most_open) flush();
    open_.push_back(place);
  }

  void flush() {
    for (const PlaceSum& sum : open_) {
      sample_.event = &events_.all()[raw(sum.key.event)];
      sample_.comm = sample_.comm_then = sum.key.comm;
      sample_.count = sum.weight.samples;
      sample_.period = sum.weight.period;
      sample_.squared_periods = sum.squared_periods;
      sample_.leaf.location = location_;

      sink_.add(sample_);
    }
    open_.clear();
  }

  const perfdata::EventList& events_;
  SampleReader& reader_;
  SampleSink& sink_;
  const Location* location_ = nullptr;
  std::vector<PlaceSum> open_;  ///< At `location_`, one for each event and thread name.
  Sample sample_;
};

}  // namespace

PlaceSums::PlaceSums(const perfdata::Recording& recording, const History& history, std::size_t shard_count)
    : recording_{&recording}, shards_(shard_count), mappings_(history.modules().all().size()) {}

void PlaceSums::add(const perfdata::Chunk& chunk, SampleReader& reader, SampleSink& sink) {
  const bool timed = recording_->events().timed();
  Resolver& resolver = reader.resolver();
  recording_->for_each_sample(chunk, [&](const perfdata::RecordView& record, std::uint64_t position) {
    const perfdata::SampleFields* fields = reader.parse(record);
    if (fields == nullptr) return;
    const ThreadState& thread =
        resolver.thread(fields->pid, fields->tid, {timed ? fields->time : Timestamp{}, position});
    const bool kernel = fields->cpu_mode() == PERF_RECORD_MISC_KERNEL;
    const Mapping* mapping =
        kernel || fields->cpu_mode() == PERF_RECORD_MISC_USER
            ? resolver.find_mapping(kernel ? thread.kernel_space : thread.space, kernel, fields->ip)
            : nullptr;
    if (mapping == nullptr || mapping->module->kind == Module::Kind::anonymous) {
      return reader.read(record, position, [&](const Sample& sample) { sink.add(sample); });
    }
    const PlaceSum::Key key{mapping->offset_of(fields->ip), mapping->module->id, fields->event->id, thread.comm};
    if (auto& known = mappings_[raw(key.module)]; known.module == nullptr) known = *mapping;
    const auto period = static_cast<double>(fields->period);
    Pending& pending = pending_[pending_count_++];
    pending = {{key, {1, fields->period}, period * period},
               PlaceTable::hash(key),
               &shards_[shard_of(key.offset, shards_.size())]};
    pending.shard->prefetch(pending.hash);
    if (pending_count_ == pending_.size()) add_pending();
  });
  add_pending();
}

void PlaceSums::add_pending() {
  for (const auto& [sum, hash, shard] : std::span{pending_}.first(std::exchange(pending_count_, 0))) {
    shard->add(sum, hash);
  }
}

const Mapping& PlaceSums::mapping_of(std::span<const PlaceSums> workers, ModuleId module) {
  const auto has_seen_it = [&](const PlaceSums& sums) { return sums.mappings_[raw(module)].module != nullptr; };
  return std::find_if(workers.begin(), workers.end(), has_seen_it)->mappings_[raw(module)];
}

// In order of address, symbol tables are read and all later tables are written from front to back.
void PlaceSums::deliver(std::span<PlaceSums> workers, std::size_t shard, SampleReader& reader, SampleSink& sink) {
  std::vector<PlaceSum> places = workers.front().shards_[shard].take();
  for (PlaceSums& worker : workers.subspan(1)) {
    const auto more = worker.shards_[shard].take();
    places.insert(places.end(), more.begin(), more.end());
  }
  std::sort(places.begin(), places.end(), [](const PlaceSum& a, const PlaceSum& b) {
    return (Uint128{raw(a.key.module)} << 64 | raw(a.key.offset)) <
           (Uint128{raw(b.key.module)} << 64 | raw(b.key.offset));
  });
  RunDeliverer deliverer{workers.front().recording_->events(), reader, sink};
  // The kernel is slow to print its symbols, so its places come last.
  for (const bool kernel : {false, true}) {
    for (auto first = places.begin(), last = first; first != places.end(); first = last) {
      const ModuleId module = first->key.module;
      last = std::partition_point(first, places.end(), [&](const PlaceSum& sum) { return sum.key.module == module; });
      if (const Mapping& mapping = mapping_of(workers, module); mapping.module->in_kernel() == kernel) {
        deliverer.deliver({first, last}, mapping);
      }
    }
  }
}

}  // namespace hodo::replay
