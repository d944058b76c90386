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
    return {after(before_tid) + 4, after(before_tid | PERF_SAMPLE_TID), after(perfdata::fields_before_cpu) + 4};
  }
};

class RegionLabeller final : public RecordFilter {
 public:
  RegionLabeller(CallWriter& calls, std::unique_ptr<perfdata::Sink> next, std::unique_ptr<regions::TrailReader> trail,
                 bool wants_all_calls)
      : RecordFilter{std::move(next)}, calls_{calls}, trail_{std::move(trail)}, wants_all_calls_{wants_all_calls} {}

  void begin(const perfdata::Preamble& preamble) override {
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
    RecordFilter::write(copy_);
  }

  void commit() override {
    take_calls(false);
    if (trail_->is_in_use()) trail_->recycle_rings();
    RecordFilter::commit();
  }

  void finish() override {
    take_calls(true);
    const Ledger ledger = trail_->ledger(wants_all_calls_);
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
      if (record.header.type == perfdata::record_type::auxtrace_info) trace_.emplace().set_conversion(conversion);
    });
    wants_all_calls_ |= trace_.has_value();
  }

  void take_calls(bool at_end) {
    // Unless they were asked for, calls may add about a megabyte a second to the file.
    constexpr std::uint64_t unasked_calls_a_round = 5000;
    constexpr std::uint64_t unasked_calls_at_first = 100'000;
    if (has_given_up_calls_ || !trail_->is_in_use()) return;
    if (trace_) trace_->begin_round();
    const auto clock = [&](Timestamp time) { return trace_ ? trace_->recorded_time_of(time) : time; };
    const auto take = [&](Tid tid, std::uint32_t region, const regions::TrailCall& call) {
      using enum perfdata::RegionCall::Ending;
      has_given_up_calls_ |=
          !wants_all_calls_ && ++call_count_ > unasked_calls_at_first + rounds_ * unasked_calls_a_round;
      if (!has_given_up_calls_)
        calls_.add(number_of(region),
                   {.start = call.start, .end = call.end, .tid = tid, .ending = call.is_cut ? cut : returned});
    };
    ++rounds_;
    trail_->take_calls({clock, take}, at_end);
    if (!has_given_up_calls_) return;
    perfdata::Notes notes;
    notes.add(perfdata::calls_left_out_key, 1);
    note(notes);
  }

  /// From the trail's number to the recording's.
  std::uint32_t number_of(std::uint32_t region) {
    while (numbers_.size() <= region) numbers_.push_back(calls_.region_named(trail_->names()[numbers_.size() - 1]));
    return numbers_[region];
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
    const std::uint32_t region = time ? number_of(trail_->region_at(load<Tid>(&record[offsets.tid]), *time)) : 0;
    std::memcpy(&record[offsets.region], &region, sizeof region);
  }

  CallWriter& calls_;
  std::unique_ptr<regions::TrailReader> trail_;
  bool wants_all_calls_;
  bool has_given_up_calls_ = false;
  std::uint64_t call_count_ = 0;
  std::uint64_t rounds_ = 0;
  std::optional<TraceRegions> trace_;
  bool is_first_write_ = true;
  std::uint64_t first_type_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> types_by_id_;
  std::vector<std::byte> copy_;
  std::vector<std::uint32_t> numbers_{0};
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_region_labeller(std::unique_ptr<CallWriter> next, const Settings& settings,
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
  CallWriter& calls = *next;
  return std::make_unique<RegionLabeller>(calls, std::move(next), std::move(trail),
                                          settings.off_cpu || hooks.attendant != nullptr);
}

}  // namespace hodo::recorder
