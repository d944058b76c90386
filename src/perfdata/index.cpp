#include "perfdata/index.hpp"

#include <algorithm>
#include <deque>

#include "base/core/parallel.hpp"
#include "base/io/progress.hpp"
#include "base/text/text.hpp"
#include "perfdata/run_sorter.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::size_t chunk_size = 256 << 10;
constexpr std::size_t max_damage_entries = 1000;

struct SwitchTally {
  std::uint64_t of_threads = 0;
  std::uint64_t of_cpus = 0;
  Timestamp first{UINT64_MAX};  ///< Of those that have a time.
  Timestamp last{};

  void add(const SwitchTally& other) {
    of_threads += other.of_threads;
    of_cpus += other.of_cpus;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

class alignas(64) Indexer {
 public:
  /// One that starts at a `guess` of where a record does goes only as far as records leave the container as it is.
  Indexer(Container& container, const MappedFile& file, std::optional<std::size_t> guess = std::nullopt)
      : container_{container},
        file_{file},
        data_{container.data},
        framer_{data_, false, container.header.pipe_mode},
        guess_{guess},
        position_{guess.value_or(0)},
        chunk_{position_} {}

  /// Up to the first record that starts at `limit` or later. Returns false if it cannot go on.
  bool walk(std::size_t limit, std::size_t window_size, Progress& progress) {
    while (position_ < limit) {
      const auto window = data_.subspan(position_, std::min(window_size, limit - position_));
      if (index_.aux_buffers.empty()) fault_in(window);  // A trace is skipped unread.
      bool goes_on = true;
      for (const std::size_t end = position_ + window.size(); goes_on && position_ < end;) {
        take_samples(end);
        goes_on = position_ >= end || take_other();
      }
      if (data_.size() > resident_file_limit) file_.release(window);
      if (!goes_on) return false;
      progress.advance(window.size());
    }
    return true;
  }

  /// Skips what `later` has walked, if that began where this one is, and found what this one would.
  void take_over(Indexer& later) {
    const std::array settled{settled_, round_latest_, index_.last_sample_time};
    if (later.guess_ != position_ || index_.count(record_type::attr) != 0 ||
        !std::ranges::equal(settled, later.earliest_by_round_, std::less_equal{}))
      return;
    close_chunk(later.position_);
    position_ = later.position_;
    later.close_chunk(position_);
    Index& found = later.index_;
    const auto append = [](auto& to, auto& from) {
      to.insert(to.end(), from.begin(), from.end());
      from = std::remove_reference_t<decltype(from)>{};
    };
    append(index_.chunks, found.chunks);
    append(index_.chunks_with_switches, found.chunks_with_switches);
    append(index_.side_band, found.side_band);
    append(index_.deferred_chains, found.deferred_chains);
    for (const auto& [type, count] : found.counts) index_.counts[type] += count;
    for (const auto& [type, count] : found.unknown_counts) index_.unknown_counts[type] += count;
    samples_ += later.samples_;
    switches_.add(later.switches_);
    index_.out_of_order += found.out_of_order;
    index_.map_timeouts += found.map_timeouts;
    index_.has_kernel_samples |= found.has_kernel_samples;
    if (later.rounds_ > 0) {
      settled_ = later.rounds_ == 1 ? round_latest_ : std::max(later.settled_, index_.last_sample_time);
      round_latest_ = std::max(later.round_latest_, index_.last_sample_time);
    }
    index_.last_sample_time = std::max(index_.last_sample_time, found.last_sample_time);
  }

  void sort_side_band() {
    RunSorter<Moment> side_band{std::move(index_.side_band)};
    side_band.sort();
    index_.side_band = std::move(side_band.items);
  }

  [[nodiscard]] Index finish() {
    close_chunk(position_);
    if (samples_ > 0) index_.counts[PERF_RECORD_SAMPLE] = samples_;
    if (switches_.of_threads > 0) index_.counts[PERF_RECORD_SWITCH] = switches_.of_threads;
    if (switches_.of_cpus > 0) index_.counts[PERF_RECORD_SWITCH_CPU_WIDE] = switches_.of_cpus;
    if (!index_.chunks.empty()) {
      const auto by_time = [](const Chunk& a, const Chunk& b) { return a.earliest < b.earliest; };
      index_.first_sample_time = std::min_element(index_.chunks.begin(), index_.chunks.end(), by_time)->earliest;
      if (raw(index_.first_sample_time) >= summed_waits_time) index_.first_sample_time = {};
    }
    std::sort(index_.deferred_chains.begin(), index_.deferred_chains.end());
    sort_side_band();
    if (!index_.aux_buffers.empty() || container_.header.metadata_value("off_cpu")) cover_side_band();
    return std::move(index_);
  }

 private:
  /// Waits, and samples made from a trace, may come at any time that the recording spans.
  void cover_side_band() {
    bool has_times = !index_.chunks.empty();
    const auto cover = [&](Timestamp time) {
      if (time == Timestamp{}) return;
      index_.first_sample_time = std::exchange(has_times, true) ? std::min(index_.first_sample_time, time) : time;
      index_.last_sample_time = std::max(index_.last_sample_time, time);
    };
    const auto& moments = index_.side_band;
    const auto first = std::upper_bound(moments.begin(), moments.end(), Moment{Timestamp{}, UINT64_MAX});
    if (first != moments.end()) {
      cover(first->time);
      cover(moments.back().time);
    }
    if (switches_.first <= switches_.last) {
      cover(switches_.first);
      cover(switches_.last);
    }
    for (const char* key : {"attach_time_ns", "end_time_ns"})
      cover(Timestamp{parse_unsigned(container_.header.metadata_value(key).value_or("")).value_or(0)});
  }

  void take_switch(const RecordView& record) {
    const Timestamp time = container_.events.order_of_other(record);
    ++(record.header.type == PERF_RECORD_SWITCH ? switches_.of_threads : switches_.of_cpus);
    if (time != Timestamp{}) switches_.add({.first = time, .last = time});
    earliest_switch_ = std::min(earliest_switch_.value_or(time), time);
  }

  /// The hot loop: all the samples and switches in a row.
  void take_samples(std::size_t window_end) {
    const auto& events = container_.events;

    const std::size_t end = std::min(window_end, chunk_.begin + chunk_size);
    std::size_t position = position_;
    std::uint64_t count = 0;
    std::uint64_t late = 0;
    unsigned modes = 0;
    Timestamp earliest{UINT64_MAX};
    Timestamp latest = index_.last_sample_time;
    while (position < end && data_.size() - position >= sizeof(perf_event_header)) {
      const std::byte* const start = data_.data() + position;
      const auto header = load<perf_event_header>(start);
      read_ahead(start, header.size);
      if (header.size < sizeof header || header.size > data_.size() - position) break;
      const Bytes body{start + sizeof header, header.size - sizeof header};
      if (header.type != PERF_RECORD_SAMPLE) {
        if (!is_switch(header.type)) break;
        take_switch({header, body});
        position += header.size;
        continue;
      }
      const Timestamp time = events.order_of_sample(body);
      earliest = std::min(earliest, time);
      latest = std::max(latest, raw(time) < summed_waits_time ? time : Timestamp{});
      late += time < settled_ && time != Timestamp{} ? 1 : 0;
      modes |= 1U << (header.misc & PERF_RECORD_MISC_CPUMODE_MASK);
      position += header.size;
      ++count;
    }
    position_ = position;
    samples_ += count;
    chunk_samples_ += count;
    chunk_.earliest = std::min(chunk_.earliest, earliest);
    Timestamp& of_round = earliest_by_round_[std::min(rounds_, earliest_by_round_.size() - 1)];
    of_round = std::min(of_round, earliest);
    index_.last_sample_time = latest;
    index_.out_of_order += late;
    index_.has_kernel_samples |= (modes >> PERF_RECORD_MISC_KERNEL & 1) != 0;
    if (position_ >= chunk_.begin + chunk_size) {
      close_chunk(position_);
      if (position_ < window_end) take_samples(window_end);
    }
  }

  /// A trace can be decoded up to where the file ends in it.
  void keep_start_of_trace(const Framer::Extent& extent, Bytes damaged) {
    if (extent.header.type != record_type::auxtrace || extent.header.size != auxtrace_record_size ||
        damaged.size() <= auxtrace_record_size || position_ + damaged.size() != data_.size())
      return;
    note({extent.header, damaged.first(auxtrace_record_size).subspan(sizeof extent.header)},
         damaged.subspan(auxtrace_record_size));
  }

  bool take_other() {
    const auto extent = framer_.at(position_);
    const auto type = extent.header.type;
    if (guess_ && (extent.size == 0 || (type >= record_type::attr && type != record_type::finished_round)))
      return false;
    if (extent.size == 0) {
      auto damage = framer_.skip_damage(position_);
      keep_start_of_trace(extent, data_.subspan(position_, damage.size));
      step_over(damage.size);
      damage.offset += container_.data_offset;
      if (container_.damage.size() < max_damage_entries) container_.damage.push_back(std::move(damage));
      return true;
    }
    const auto whole = data_.subspan(position_, extent.size);
    const RecordView record{extent.header, whole.first(extent.record_size).subspan(sizeof extent.header)};
    const bool is_compressed = type == record_type::compressed || type == record_type::compressed2;
    if (is_compressed && !record.body.empty() && !container_.header.compressed) return false;
    if (is_foreign(record)) {
      ++index_.unknown_counts[type];
    } else {
      ++index_.counts[type];
      note(record, whole.subspan(extent.record_size));
    }
    if (extent.size == extent.header.size) {
      position_ += extent.size;
    } else {
      step_over(extent.size);
    }
    return true;
  }

  [[nodiscard]] bool is_foreign(const RecordView& record) const {
    const auto type = record.header.type;
    if (record_name(type).empty()) return true;
    if (type == record_type::auxtrace && record.header.size != auxtrace_record_size) return true;
    // Patched perfs used these numbers for their own header records. perf's own come after the events.
    return type >= record_type::id_index && type < record_type::feature && container_.events.all().empty();
  }

  void note(const RecordView& record, Bytes payload) {
    Header& header = container_.header;
    Cursor body{record.body};
    switch (record.header.type) {
      case record_type::attr: return add_event_from_record(record.body, container_.events);
      case record_type::feature:
        if (const auto bit = body.u64(); bit < feature::limit) {
          read_feature(static_cast<unsigned>(bit), body.rest(), header, container_.events);
        }
        return;
      case record_type::tracing_data:
        body.skip(4);
        header.features[feature::tracing_data] = header.pipe_mode ? payload : body.rest();
        return;
      case record_type::build_id:
        if (auto entry = BuildIdRecord::parse(record)) header.build_ids.push_back(std::move(*entry));
        return;
      case record_type::event_update: return update_event(body);
      case record_type::auxtrace:
        body.skip(8);
        index_.aux_buffers.push_back(
            {payload, body.u64(), body.u64(), body.u32(), body.read<Tid>(), body.read<Cpu>(), position_});
        return;
      case record_type::callchain_deferred: index_.deferred_chains.emplace_back(body.u64(), position_); return;
      case record_type::finished_round:
        ++rounds_;
        settled_ = std::exchange(round_latest_, index_.last_sample_time);
        return;
      case record_type::compressed:
      case record_type::compressed2: return;
      case PERF_RECORD_MMAP2:
        index_.map_timeouts += record.header.misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT ? 1 : 0;
        [[fallthrough]];
      default: index_.side_band.push_back({container_.events.order_of_other(record), position_});
    }
  }

  void update_event(Cursor body) {
    const std::uint64_t kind = body.u64();
    const Event* event = container_.events.with_sample_id(body.u64());
    if (kind == event_update_hodo_metadata) read_metadata(body.rest(), container_.header);
    if (kind == event_update_unit && event != nullptr) container_.events[event->id].unit = text_before_nul(body.rest());
    if (kind == event_update_scale && event != nullptr) container_.events[event->id].scale = body.read<double>();
    if (kind == event_update_name && event != nullptr) container_.events[event->id].name = text_before_nul(body.rest());
  }

  /// Leaves bytes out of every chunk.
  void step_over(std::size_t size) {
    close_chunk(position_ + size);
    position_ += size;
  }

  void close_chunk(std::size_t next_begin) {
    chunk_.end = position_;
    if (chunk_samples_ > 0) index_.chunks.push_back(chunk_);
    if (earliest_switch_) chunk_.earliest = std::min(chunk_.earliest, *earliest_switch_);
    if (chunk_samples_ > 0 || earliest_switch_) index_.chunks_with_switches.push_back(chunk_);
    chunk_ = {next_begin};
    chunk_samples_ = 0;
    earliest_switch_.reset();
  }

  Container& container_;
  const MappedFile& file_;
  Bytes data_;
  Framer framer_;
  Index index_;
  std::optional<std::size_t> guess_;
  std::size_t position_;
  Chunk chunk_;
  std::uint64_t chunk_samples_ = 0;
  std::optional<Timestamp> earliest_switch_;  ///< In the chunk.
  std::uint64_t samples_ = 0;
  SwitchTally switches_;
  Timestamp round_latest_{};  ///< The latest time at the end of the last round,
  Timestamp settled_{};       ///< and of the one before: nothing should now be older.
  std::size_t rounds_ = 0;
  /// Of the first round, the second, and all others. They tell whether a sample is late for what came before a guess.
  std::array<Timestamp, 3> earliest_by_round_{end_of_time.time, end_of_time.time, end_of_time.time};
};

}  // namespace

std::optional<Index> build_index(Container& container, const MappedFile& file, unsigned threads) {
  const std::size_t size = container.data.size();
  // A trace can look like anything, and is stepped over at no cost.
  const bool can_share =
      size >= threads && !container.events.all().empty() && container.header.feature(feature::auxtrace).empty();
  const std::size_t shares = can_share ? std::max(threads, 1U) : 1;
  // Files are mapped in windows, and large ones unmapped again, so that the resident set stays small.
  const std::size_t window_size = shares == 1 ? 8 << 20 : size < 4 * resident_file_limit ? 2 << 20 : 4 << 20;

  // Only a walk from the start shows where records begin. So other threads guess, and the first checks each guess.
  Container unchanging{.events = shares > 1 ? container.events : EventList{}, .data = container.data};
  unchanging.header.pipe_mode = container.header.pipe_mode;
  std::deque<Indexer> indexers;
  indexers.emplace_back(container, file);
  std::vector<std::size_t> limits;
  for (std::size_t share = 1; share < shares; ++share) {
    constexpr std::size_t most_searched = 1 << 20;
    const std::size_t from = size / shares * share;
    limits.push_back(from + Framer{container.data.first(from + std::min(most_searched, size / shares)), false, false}
                                .skip_damage(from)
                                .size);
    indexers.emplace_back(unchanging, file, limits.back());
  }
  limits.push_back(size);

  Progress progress{"Indexing", size};
  Indexer& first = indexers.front();
  parallel_for(threads, shares, [&](unsigned /*worker*/, std::size_t share) {
    indexers[share].walk(limits[share], window_size, progress);
    indexers[share].sort_side_band();
  });
  for (std::size_t share = 0; share < shares; ++share) {
    if (share > 0) first.take_over(indexers[share]);
    if (!first.walk(limits[share], window_size, progress)) return std::nullopt;
  }
  return first.finish();
}

}  // namespace hodo::perfdata
