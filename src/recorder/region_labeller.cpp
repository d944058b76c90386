#include "recorder/region_labeller.hpp"

#include <fmt/core.h>

#include <cstring>
#include <unordered_map>

#include "base/core/error.hpp"
#include "kernel/record_walk.hpp"
#include "perfdata/events.hpp"
#include "recorder/aux_regions.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/record_views.hpp"
#include "regions/trail/trail_reader.hpp"

namespace hodo::recorder {
namespace {

/// Where a record's fields are, from its start. All 0 if it lacks one of them.
struct LabelOffsets {
  std::size_t tid = 0;
  std::size_t time = 0;
  std::size_t region = 0;

  /// `fields` are those of a sample, or of a trailer, which begin at `start`.
  static LabelOffsets of(std::uint64_t fields, std::size_t start) {
    constexpr std::uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    if ((fields & needed) != needed) return {};
    const auto after = [&](std::uint64_t earlier) { return start + perfdata::size_of_fields(fields, earlier); };
    constexpr std::uint64_t before_tid = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
    constexpr std::uint64_t before_cpu =
        before_tid | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    return {after(before_tid) + 4, after(before_tid | PERF_SAMPLE_TID), after(before_cpu) + 4};
  }
};

class RegionLabeller final : public RecordFilter {
 public:
  RegionLabeller(std::unique_ptr<perfdata::Sink> next, std::unique_ptr<regions::TrailReader> trail)
      : RecordFilter{std::move(next)}, trail_{std::move(trail)} {}

  void begin(const perfdata::Preamble& preamble) override {
    first_event_ = preamble.events.front();
    first_type_ = preamble.events.front().attr.sample_type;
    for (const auto& event : preamble.events) {
      for (const std::uint64_t id : event.ids) types_by_id_[id] = event.attr.sample_type;
    }
    RecordFilter::begin(preamble);
  }

  void write(Bytes records) override {
    if (std::exchange(is_first_write_, false)) look_for_trace(records);
    if (!trail_->is_in_use()) return RecordFilter::write(records);
    copy_.clear();
    for_each_record_view(records, [this](const perfdata::RecordView& record, Bytes whole) {
      const auto map = record.header.type == PERF_RECORD_MMAP2 ? perfdata::MmapRecord::parse(record) : std::nullopt;
      if (!map || map->path.find(regions::trail_label) == std::string_view::npos) {
        copy_.insert(copy_.end(), whole.begin(), whole.end());
      } else if (map->executable) {
        trail_->identify(map->tid, map->offset);
      }
    });
    kernel::for_each_record(std::span{copy_}, [this](const perf_event_header& header, std::span<std::byte> record) {
      if (header.type == PERF_RECORD_SAMPLE) label_sample(record);
      if (header.type == PERF_RECORD_SWITCH && (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) label_trailer(record);
    });
    note_new_names();
    RecordFilter::write(copy_);
  }

  void commit() override {
    write_changes_for_trace();
    if (trail_->is_in_use()) trail_->recycle_rings();
    RecordFilter::commit();
  }

  void finish() override {
    write_changes_for_trace();
    const Ledger ledger = trail_->ledger();
    perfdata::Notes notes;
    for (const Finding& finding : ledger.findings()) notes.add(finding);
    if (!ledger.empty()) note(notes);
    RecordFilter::finish();
  }

 private:
  /// A trace is described before any other record.
  void look_for_trace(Bytes records) {
    Bytes conversion;
    for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes /*whole*/) {
      if (record.header.type == perfdata::record_type::time_conv) conversion = record.body;
      if (record.header.type == perfdata::record_type::auxtrace_info)
        trace_.emplace(first_event_).set_conversion(conversion);
    });
  }

  void write_changes_for_trace() {
    if (!trace_ || !trail_->is_in_use()) return;
    perfdata::ByteBuilder records;
    trace_->put_changes(*trail_, records);
    note_new_names();
    if (!records.empty()) RecordFilter::write(records.bytes());
  }

  [[nodiscard]] std::uint64_t sample_type(const std::byte* identifier) {
    return (first_type_ & PERF_SAMPLE_IDENTIFIER) != 0 ? types_by_id_[load<std::uint64_t>(identifier)] : first_type_;
  }

  void label_sample(std::span<std::byte> sample) {
    constexpr std::size_t start = sizeof(perf_event_header);
    label(sample, LabelOffsets::of(sample_type(&sample[start]), start));
  }

  /// A trailer has its identifier last.
  void label_trailer(std::span<std::byte> record) {
    const std::uint64_t fields = sample_type(record.last(sizeof(std::uint64_t)).data()) & perfdata::trailer_fields;
    const std::size_t size = perfdata::size_of_fields(fields, fields);
    if (size < record.size())
      label(record, LabelOffsets::of(fields & ~std::uint64_t{PERF_SAMPLE_IDENTIFIER}, record.size() - size));
  }

  void label(std::span<std::byte> record, const LabelOffsets& offsets) {
    if (offsets.region == 0 || offsets.region + sizeof(std::uint32_t) > record.size()) return;
    const auto stated = load<Timestamp>(&record[offsets.time]);
    const auto time = trace_ ? trace_->monotonic_time_of(stated) : stated;
    const std::uint32_t region = time ? trail_->region_at(load<Tid>(&record[offsets.tid]), *time) : 0;
    std::memcpy(&record[offsets.region], &region, sizeof region);
  }

  void note_new_names() {
    if (names_noted_ == trail_->names().size()) return;
    perfdata::Notes notes;
    while (names_noted_ < trail_->names().size()) notes.add("region", {trail_->names()[names_noted_++]});
    note(notes);
  }

  std::unique_ptr<regions::TrailReader> trail_;
  perfdata::Preamble::Attr first_event_;
  std::optional<TraceRegions> trace_;
  bool is_first_write_ = true;
  std::uint64_t first_type_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> types_by_id_;
  std::vector<std::byte> copy_;
  std::size_t names_noted_ = 0;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_region_labeller(std::unique_ptr<perfdata::Sink> next, const Settings& settings,
                                                     Hooks& hooks) {
  if (settings.scope.command.empty() || settings.clock != CLOCK_MONOTONIC) return next;
  std::unique_ptr<regions::TrailReader> trail;
  try {
    trail = std::make_unique<regions::TrailReader>();
  } catch (const Error& error) {
    if (hooks.notice) hooks.notice(std::string{"samples will have no regions: "} + error.what());
    return next;
  }
  hooks.environment.push_back(fmt::format("{}={}", regions::trail_variable, trail->file().locator()));
  hooks.keep_open.push_back(trail->file().fd());
  return std::make_unique<RegionLabeller>(std::move(next), std::move(trail));
}

}  // namespace hodo::recorder
