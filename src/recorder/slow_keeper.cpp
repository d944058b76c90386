#include "recorder/slow_keeper.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <queue>
#include <random>

#include "base/text/text.hpp"
#include "perfdata/sample_fields.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "perfdata/write/sideband.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/record_views.hpp"
#include "results/histogram.hpp"

namespace hodo::recorder {
namespace {

using perfdata::RegionCall;

/// Decides, as each call comes, whether to keep it.
class CallChooser {
 public:
  explicit CallChooser(std::uint64_t least_ns) : least_ns_{least_ns} {}

  [[nodiscard]] bool keeps(RegionCall& call) {
    constexpr std::size_t slow_calls = 100;
    const std::uint64_t duration = call.end - call.start;
    ++buckets_[results::bucket_of(duration)];
    max_ns_ = std::max(max_ns_, duration);
    ++count_;
    // With the margin, calls that get ever slower cannot all be kept.
    const bool is_slow =
        duration > least_ns_ && (slowest_.size() < slow_calls || duration > slowest_.top() + slowest_.top() / 32);
    if (is_slow) slowest_.push(duration);
    if (slowest_.size() > slow_calls) slowest_.pop();
    return is_slow || draws(strata_[2 * std::bit_width(duration) + (duration > least_ns_ ? 1 : 0)], call);
  }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t threshold_ns() const {
    return least_ns_ != 0 || count_ == 0 ? least_ns_ : results::percentile(buckets_, 0.99, max_ns_);
  }

 private:
  /// Calls of a like length. Sampling each apart keeps the common ones from crowding out the rare.
  struct Stratum {
    std::uint64_t count = 0;
    std::uint64_t block_end = 0;
    std::uint64_t drawn = 0;
    std::uint8_t block_bits = 0;
  };

  /// One call of each block stands for it, and blocks grow with the count. So the weights add up to within 1% of it.
  [[nodiscard]] bool draws(Stratum& stratum, RegionCall& call) {
    constexpr std::uint64_t blocks_of_a_size = 100;
    if (stratum.count == stratum.block_end) {
      const std::uint64_t size = std::bit_floor(std::max<std::uint64_t>(stratum.count / blocks_of_a_size, 1));
      stratum = {stratum.count, stratum.count + size, stratum.count + random_() % size,
                 static_cast<std::uint8_t>(std::countr_zero(size))};
    }
    call.weight_bits = stratum.block_bits % 64U;
    return stratum.count++ == stratum.drawn;
  }

  std::uint64_t least_ns_;
  std::array<Stratum, 2 * 65> strata_;
  std::uint64_t count_ = 0;
  std::uint64_t max_ns_ = 0;
  results::Buckets buckets_{};
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> slowest_;
  std::mt19937_64 random_{std::random_device{}()};
};

/// The records of one round that belong to a thread and a time.
struct Round {
  struct Entry {
    Tid tid{};  ///< For a waking, the woken thread.
    Timestamp time{};
    std::uint32_t offset = 0;
    bool was_passed = false;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  perfdata::ByteBuilder records;
  std::vector<Entry> entries;  ///< In order, once the round is over.
  std::vector<RegionCall> calls;

  [[nodiscard]] std::size_t size() const { return sizeof *this + records.size() + entries.size() * sizeof(Entry); }
};

class SlowKeeper final : public RecordFilter {
 public:
  SlowKeeper(std::unique_ptr<perfdata::Sink> next, std::string region, std::uint64_t least_ns)
      : RecordFilter{std::move(next)}, region_{std::move(region)}, chooser_{least_ns} {}

  void begin(const perfdata::Preamble& preamble) override {
    events_ = event_list_of(preamble);
    sideband_.emplace(preamble.events.front().attr, preamble.events.front().ids.front());
    const perfdata::TracepointFormats formats{preamble.tracing_data.bytes()};
    for (std::size_t index = 0; index < preamble.events.size(); ++index) {
      if (preamble.events[index].name != "sched:sched_waking") continue;
      wakings_ = &events_.all()[index];
      woken_ = field_of(formats, wakings_->attr.config, "pid").value_or(woken_);
    }
    RecordFilter::begin(preamble);
  }

  void note(const perfdata::Notes& notes) override {
    perfdata::Notes ours;
    ours.add("region", {region_});
    for (const std::string_view line : split_lines(notes.text())) {
      if (!line.starts_with("region=")) continue;
      ++regions_named_;
      if (std::string{line} + '\n' == ours.text()) number_ = regions_named_;
    }
    RecordFilter::note(notes);
  }

  void write(Bytes records) override {
    out_.clear();
    for_each_record_view(records, [this](const perfdata::RecordView& record, Bytes whole) { sort(record, whole); });
    if (!out_.empty()) RecordFilter::write(out_.bytes());
  }

  void commit() override {
    constexpr std::size_t most_bytes = 64 << 20;
    constexpr std::size_t rounds_until_whole = 2;
    end_round();
    if (rounds_.size() > rounds_until_whole) pass_calls(rounds_[rounds_.size() - 1 - rounds_until_whole]);
    for (; bytes_ > most_bytes && rounds_.size() > rounds_until_whole; rounds_.pop_front())
      bytes_ -= rounds_.front().size();
    rounds_.emplace_back();
    // A recorder that is killed leaves a count that is near enough.
    if (chooser_.count() >= next_noted_count_) note_count();
    RecordFilter::commit();
  }

  void finish() override {
    end_round();
    for (Round& round : rounds_) pass_calls(round);
    note_count();
    RecordFilter::finish();
  }

 private:
  void sort(const perfdata::RecordView& record, Bytes whole) {
    const std::uint32_t type = record.header.type;
    Round& round = rounds_.back();
    const auto hold = [&](Tid tid, Timestamp time) {
      round.entries.push_back({tid, time, static_cast<std::uint32_t>(round.records.size())});
      round.records.put(whole);
    };
    if (type == PERF_RECORD_SAMPLE) {
      const perfdata::Event* event = events_.of_sample(record.body);
      if (event == nullptr || parse_sample(*event, record, fields_) != perfdata::SampleFault::none) return;
      return hold(
          event == wakings_ ? Tid{static_cast<std::int32_t>(woken_.number(fields_.raw).value_or(0))} : fields_.tid,
          fields_.time);
    }
    bool is_of_thread = perfdata::is_switch(type);
    bool has_calls = false;
    perfdata::for_each_own_item<perfdata::ThreadLook>(record, [&](const auto& /*look*/) { is_of_thread = true; });
    perfdata::for_each_own_item<RegionCall>(record, [&](RegionCall call) {
      has_calls = true;
      if (call.region == number_ && call.ending != RegionCall::Ending::cut && chooser_.keeps(call))
        round.calls.push_back(call);
    });
    if (is_of_thread) {
      const perfdata::Trailer trailer = events_.trailer(record);
      hold(trailer.tid, trailer.time);
    } else if (!has_calls) {
      out_.put(whole);
    }
  }

  void end_round() {
    std::ranges::sort(rounds_.back().entries);
    bytes_ += rounds_.back().size();
  }

  void pass_calls(Round& ended) {
    if (ended.calls.empty()) return;
    out_.clear();
    for (Round& round : rounds_) {
      for (const RegionCall& call : ended.calls) {
        auto entry = std::ranges::lower_bound(round.entries, Round::Entry{call.tid, call.start});
        for (; entry != round.entries.end() && entry->tid == call.tid && entry->time <= call.end; ++entry) {
          perfdata::for_each_own_item<perfdata::ThreadLook>(pass(round, *entry), [&](const perfdata::ThreadLook& look) {
            if (look.holder != no_tid) pass_stacks_of(look.holder, entry->time, call.end);
          });
        }
      }
    }
    sideband_->put_calls(out_, std::exchange(ended.calls, {}));
    RecordFilter::write(out_.bytes());
  }

  perfdata::RecordView pass(Round& round, Round::Entry& entry) {
    const Bytes rest = round.records.bytes().subspan(entry.offset);
    const perfdata::RecordView record = first_record_view(rest);
    if (!std::exchange(entry.was_passed, true)) out_.put(rest.first(record.header.size));
    return record;
  }

  /// A lock's holder is named by its last sample, so this passes the one before `start`, and those up to `end`.
  void pass_stacks_of(Tid holder, Timestamp start, Timestamp end) {
    for (std::size_t index = rounds_.size(); index-- > 0;) {
      Round& round = rounds_[index];
      auto entry = std::ranges::lower_bound(round.entries, Round::Entry{holder, end});
      while (entry != round.entries.begin() && (--entry)->tid == holder) {
        if (first_record_view(round.records.bytes().subspan(entry->offset)).header.type != PERF_RECORD_SAMPLE) continue;
        pass(round, *entry);
        if (entry->time < start) return;
      }
    }
  }

  void note_count() {
    perfdata::Notes notes;
    notes.add(perfdata::slow_calls_key,
              {region_, std::to_string(chooser_.count()), std::to_string(chooser_.threshold_ns())});
    RecordFilter::note(notes);
    next_noted_count_ = chooser_.count() + chooser_.count() / 4 + 1;
  }

  std::string region_;
  CallChooser chooser_;
  std::uint32_t regions_named_ = 0;
  std::optional<std::uint32_t> number_;
  perfdata::EventList events_;
  std::optional<perfdata::Sideband> sideband_;
  const perfdata::Event* wakings_ = nullptr;
  perfdata::TracepointField woken_;
  perfdata::SampleFields fields_;
  std::deque<Round> rounds_{1};
  std::size_t bytes_ = 0;
  std::uint64_t next_noted_count_ = 0;
  perfdata::ByteBuilder out_;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_slow_keeper(std::unique_ptr<perfdata::Sink> next, std::string region,
                                                 std::uint64_t least_ns) {
  return std::make_unique<SlowKeeper>(std::move(next), std::move(region), least_ns);
}

}  // namespace hodo::recorder
