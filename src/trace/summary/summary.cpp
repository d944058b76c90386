#include "trace/summary/summary.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

#include "base/core/arithmetic.hpp"
#include "trace/summary/function_timer.hpp"
#include "trace/summary/pipeline.hpp"
#include "trace/summary/profile_writer.hpp"

namespace hodo::trace {
namespace {

/// Addresses take some fifty times the room of their trace.
constexpr std::size_t segment_size_for_addresses = std::size_t{48} << 10U;
/// More workers than this only cost memory: the merge, which is serial, is then the limit.
constexpr unsigned max_decoding_threads = 32;

class alignas(64) CountWriter final : public SliceWriter {
 public:
  void add_steps(std::span<const pt::Step> steps, std::uint64_t /*generation*/, const pt::CodeSource& /*code*/,
                 Slice& /*slice*/) override {
    BranchCounts counts = counts_;
    for (const pt::Step& step : steps) {
      counts.taken_branches += step.path->taken_branches;
      counts.calls += step.path->calls;
      counts.returns += step.path->returns;
    }
    counts_ = counts;
  }
  [[nodiscard]] const BranchCounts& branch_counts() const { return counts_; }

 private:
  BranchCounts counts_;
};

class AddressWriter final : public SliceWriter {
 public:
  void add_steps(std::span<const pt::Step> steps, std::uint64_t /*generation*/, const pt::CodeSource& /*code*/,
                 Slice& slice) override {
    for (const pt::Step& step : steps) {
      const std::size_t size = step.path->instructions * sizeof(pt::Address);
      char* out = slice.addresses.reserve(size);
      for (const pt::Run& run : step.path->runs) {
        pt::Address address = run.start;
        for (const std::uint8_t instruction_size : std::span{run.sizes, run.instructions}) {
          std::memcpy(out, &address, sizeof address);
          out += sizeof address;
          address += instruction_size;
        }
      }
      slice.addresses.advance(size);
    }
  }
};

void add_gap(Summary& summary, const Gap& gap) {
  ++(gap.cause == pt::GapCause::overflow ? summary.overflows : summary.errors);
  ++summary.gaps_by_cause[gap.cause];
  const bool is_listed = summary.gaps.size() < Summary::max_listed_gaps;
  if (!is_listed && gap.cause != pt::GapCause::missing_code) return;
  const std::string module{gap.address != 0 ? gap.code->function_at(gap.address).module : ""};
  if (gap.cause == pt::GapCause::missing_code) ++summary.missing_code_by_module[module];
  if (!is_listed) return;
  summary.gaps.push_back({gap, module});
  summary.gaps.back().instructions_before += summary.instructions;
}

template <class Writer, class... Arguments>
std::deque<Writer> writers_for(const SummaryOptions& options, Arguments&... arguments) {
  std::deque<Writer> writers;
  while (writers.size() < std::clamp(options.threads, 1U, max_decoding_threads)) writers.emplace_back(arguments...);
  return writers;
}

template <class Writer>
Summary summarize(const pt::Trace& trace, const SummaryOptions& options, std::size_t segment_size,
                  std::deque<Writer>& writers, const std::function<void(const Slice&)>& consume) {
  std::vector<SliceWriter*> pointers;
  pointers.reserve(writers.size());
  for (Writer& writer : writers) pointers.push_back(&writer);
  const PipelineOptions pipeline{options.segment_size != 0 ? options.segment_size : segment_size, options.only_tid,
                                 options.on_progress};
  Summary summary;
  const DecodeFacts facts = decode_in_order(trace, pipeline, pointers, [&](const Slice& slice) {
    for (const Gap& gap : slice.gaps) add_gap(summary, gap);
    summary.instructions += slice.instructions;
    consume(slice);
  });
  summary.bytes_before_sync = facts.bytes_before_sync;
  summary.time_resolution = facts.time_resolution;
  return summary;
}

void add_branches(Summary& summary, const BranchCounts& counts) {
  summary.taken_branches += counts.taken_branches;
  summary.calls += counts.calls;
  summary.returns += counts.returns;
}

/// `calls` is how many were timed; those in no bucket took no tick.
std::optional<Durations> durations_of(std::span<const DurationBucket> buckets, std::uint64_t calls) {
  if (calls == 0) return std::nullopt;
  const auto percentile = [&](std::uint64_t percent) -> pt::Tsc {
    std::uint64_t above = calls - (calls * percent + 99) / 100;
    for (auto bucket = buckets.rbegin(); bucket != buckets.rend(); above -= bucket->calls, ++bucket) {
      if (bucket->calls > above) return bucket->longest;
    }
    return 0;
  };
  return Durations{percentile(50), percentile(90), percentile(99), percentile(100)};
}

FunctionProfile profile_of(const pt::FunctionName& name, const FunctionCounts& counts, const FunctionTime& time) {
  return {.name = std::string{name.name},
          .module = std::string{name.module},
          .entry_offset = name.entry_offset,
          .instructions = counts.instructions,
          .calls = counts.calls,
          .tail_calls = counts.tail_calls,
          .skipped_calls = time.skipped_calls,
          .cut_calls = time.cut_calls,
          .inferred_frames = time.inferred_frames,
          .inclusive = time.inclusive,
          .exclusive = time.exclusive,
          .durations = durations_of(time.durations, less_by(counts.calls, time.cut_calls))};
}

}  // namespace

Summary count_trace(const pt::Trace& trace, const SummaryOptions& options) {
  auto writers = writers_for<CountWriter>(options);
  Summary summary = summarize(trace, options, pt::default_segment_size, writers, [](const Slice&) {});
  for (const CountWriter& writer : writers) add_branches(summary, writer.branch_counts());
  return summary;
}

Summary profile_trace(const pt::Trace& trace, const SummaryOptions& options) {
  FunctionTable table;
  FunctionTimer timer;
  auto writers = writers_for<ProfileWriter>(options, table);
  Summary summary =
      summarize(trace, options, pt::default_segment_size, writers, [&](const Slice& slice) { timer.add(slice); });

  std::vector<FunctionCounts> counts(table.names().size());
  for (ProfileWriter& writer : writers) {
    writer.settle();
    add_branches(summary, writer.branch_counts());
    for (std::size_t id = 0; const FunctionCounts& part : writer.function_counts()) {
      counts[id].instructions += part.instructions;
      counts[id].calls += part.calls;
      counts[id++].tail_calls += part.tail_calls;
    }
  }
  std::vector<FunctionTime> times = timer.finish();
  times.resize(counts.size());
  for (std::size_t id = 0; id < counts.size(); ++id) {
    if (counts[id].instructions == 0 && counts[id].calls == 0) continue;
    summary.functions.push_back(profile_of(table.names()[id], counts[id], times[id]));
  }
  std::sort(summary.functions.begin(), summary.functions.end(), [](const auto& left, const auto& right) {
    return std::tie(right.instructions, left.module, left.name, left.entry_offset) <
           std::tie(left.instructions, right.module, right.name, right.entry_offset);
  });
  summary.max_call_depth = timer.max_depth();
  if (timer.first_tsc() != 0) summary.span = less_by(timer.last_tsc(), timer.first_tsc());
  return summary;
}

Summary write_addresses(const pt::Trace& trace, const SummaryOptions& options,
                        const std::function<void(std::string_view)>& write) {
  auto writers = writers_for<AddressWriter>(options);
  return summarize(trace, options, segment_size_for_addresses, writers, [&](const Slice& slice) {
    if (!slice.addresses.empty()) write(slice.addresses.view());
  });
}

}  // namespace hodo::trace
