#include "recorder/region_labeller.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"
#include "recorder/record_filter.hpp"
#include "regions/trail_reader.hpp"

namespace hodo::recorder {
namespace {

/// Where a sample's fields are, from the start of its record. All 0 if it lacks one of them.
struct LabelPlaces {
  std::size_t tid = 0;
  std::size_t time = 0;
  std::size_t region = 0;

  static LabelPlaces of(std::uint64_t sample_type) {
    constexpr std::uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    if ((sample_type & needed) != needed) return {};
    const auto after = [&](std::uint64_t fields) {
      return sizeof(perf_event_header) + 8 * static_cast<std::size_t>(std::popcount(sample_type & fields));
    };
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
    const std::uint64_t first_type = preamble.events.front().attr.sample_type;
    has_identifiers_ = (first_type & PERF_SAMPLE_IDENTIFIER) != 0;
    only_places_ = LabelPlaces::of(first_type);
    for (const auto& event : preamble.events) {
      for (const std::uint64_t id : event.ids) places_by_id_[id] = LabelPlaces::of(event.attr.sample_type);
    }
    RecordFilter::begin(preamble);
  }

  void write(Bytes records) override {
    if (!trail_->is_in_use()) return RecordFilter::write(records);
    copy_.assign(records.begin(), records.end());
    for (std::span rest{copy_}; !rest.empty();) {
      const auto header = load<perf_event_header>(rest.data());
      if (header.type == PERF_RECORD_SAMPLE) label(rest.first(header.size));
      rest = rest.subspan(header.size);
    }
    note_new_names();
    RecordFilter::write(copy_);
  }

  void finish() override {
    const Ledger ledger = trail_->ledger();
    perfdata::Notes notes;
    for (const Warning& warning : ledger.warnings()) notes.add(warning);
    if (!ledger.empty()) note(notes);
    RecordFilter::finish();
  }

 private:
  void label(std::span<std::byte> sample) {
    const LabelPlaces places =
        has_identifiers_ ? places_by_id_[load<std::uint64_t>(&sample[sizeof(perf_event_header)])] : only_places_;
    if (places.region == 0 || places.region + sizeof(std::uint32_t) > sample.size()) return;
    const std::uint32_t region =
        trail_->region_at(load<Tid>(&sample[places.tid]), load<Timestamp>(&sample[places.time]));
    std::memcpy(&sample[places.region], &region, sizeof region);
  }

  void note_new_names() {
    if (names_noted_ == trail_->names().size()) return;
    perfdata::Notes notes;
    while (names_noted_ < trail_->names().size()) notes.add("region", {trail_->names()[names_noted_++]});
    note(notes);
  }

  std::unique_ptr<regions::TrailReader> trail_;
  bool has_identifiers_ = false;
  LabelPlaces only_places_;
  std::unordered_map<std::uint64_t, LabelPlaces> places_by_id_;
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
