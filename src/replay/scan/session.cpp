#include "replay/scan/session.hpp"

#include <filesystem>

#include "base/core/error.hpp"
#include "base/core/parallel.hpp"
#include "base/io/progress.hpp"
#include "perfdata/time_order.hpp"
#include "replay/scan/place_sums.hpp"
#include "trace/samples/trace_replay.hpp"

namespace hodo::replay {
namespace {

Options with_library(Options options, const perfdata::Recording& recording) {
  options.threads = std::max(options.threads, 1U);
  options.search.recorded_at = recording.modified_at();
  options.search.kernel_release = recording.header().os_release;
  options.search.archive = {recording.archived_files(), nullptr, recording.name()};
  // `perf record --kcore` makes a folder with the kernel's code and symbols.
  std::error_code absent;
  if (const auto kcore = recording.name() + "/kcore_dir"; std::filesystem::is_directory(kcore, absent)) {
    if (options.search.kallsyms.empty()) options.search.kallsyms = kcore + "/kallsyms";
    if (options.itrace && options.itrace->kcore.empty()) options.itrace->kcore = kcore + "/kcore";
  }
  if (!options.library) options.library = std::make_shared<symbols::Library>(options.search);
  return options;
}

class DiscardingSink final : public SampleSink {
 public:
  void add(const Sample& /*sample*/) override {}
};

}  // namespace

Session::Session(perfdata::Recording recording, Options options)
    : recording_{std::move(recording)},
      options_{with_library(std::move(options), recording_)},
      history_{recording_},
      names_{recording_.header(), history_, *options_.library, options_.search},
      readers_(options_.threads) {
  for (const Event& event : recording_.events().all()) events_.push_back(&event);
  if (options_.itrace) open_trace();
  if (options_.waits && recording_.header().metadata_value("off_cpu")) {
    waits_.emplace(recording_, history_);
    // As a clock, so that its periods are shown as time.
    wait_event_ = &add_event("off-cpu", {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN});
  }
  const Mapping* kernel = history_.kernel_mapping();
  if (kernel == nullptr || !recording_.index().has_kernel_samples || !options_.detail.kernel_names) return;
  kernel_loading_ = true;
  kernel_loader_ = std::async(std::launch::async | std::launch::deferred, [this, kernel] {
    (void)names_.source(*kernel);
    kernel_loading_ = false;
  });
}

Session::~Session() = default;

void Session::open_trace() {
  ItraceOptions options = *options_.itrace;
  if (!options_.detail.stacks) options.chains = options.chains_on_recorded = false;
  try {
    if (auto input = TraceInput::open(recording_, history_, names_, options, notes_)) {
      trace_ = std::make_unique<TraceReplay>(*this, std::move(input), options);
    }
  } catch (const Error& error) {
    if (!options.optional) throw;
    notes_.add({"trace-unsupported", Finding::quoted, error.remedy(), {.detail = error.what()}});
  }
}

const TraceInput* Session::trace() const { return trace_ ? &trace_->input() : nullptr; }

const Event& Session::add_sample_fields(EventId id, std::uint64_t fields) {
  Event& event = synthesized_events_.emplace_back(*events_[raw(id)]);
  event.attr.sample_type |= fields;
  return *(events_[raw(id)] = &event);
}

Event& Session::add_event(std::string name, const perf_event_attr& attr) {
  events_.push_back(&synthesized_events_.emplace_back(Event{id_at<EventId>(events_.size()), attr, std::move(name)}));
  return synthesized_events_.back();
}

SampleReader& Session::reader(unsigned worker) {
  auto& reader = readers_[worker];
  if (!reader) {
    reader = std::make_unique<SampleReader>(recording_, history_, names_, options_.detail);
    reader->reset(events_.size());
  }
  return *reader;
}

void Session::begin_pass() {
  for (const auto& reader : readers_) {
    if (reader) reader->reset(events_.size());
  }
}

bool Session::has_counter_values() const {
  const auto& events = recording_.events().all();
  return std::any_of(events.begin(), events.end(), [](const Event& event) { return event.has(PERF_SAMPLE_READ); });
}

std::vector<ThreadTime> Session::thread_times(const FilterOptions& filter) const {
  if (!waits_) return {};
  auto threads = waits_->threads();
  const Filter wanted{filter, recording_};
  std::erase_if(threads, [&](const ThreadTime& thread) {
    return !wanted.accepts_thread(thread.pid, thread.tid, {.name = thread.comm});
  });
  return threads;
}

void Session::for_each_sample(std::span<SampleSink* const> sinks) {
  begin_pass();
  if (!waits_) return read_all(sinks);
  waits_->add_to_pass(*wait_event_, sinks, reader(0).resolver(), [this](auto wrapped) { read_all(wrapped); });
}

void Session::read_all(std::span<SampleSink* const> sinks) {
  if (trace_ && trace_->changes_recorded_samples()) {
    return trace_->for_each_sample(has_counter_values() ? sinks.first(1) : sinks, true);
  }
  if (has_counter_values()) {
    read_in_order(*sinks[0]);
  } else if (can_sum()) {
    read_summed(sinks);
  } else {
    read_in_parallel(sinks);
  }
  if (trace_) trace_->for_each_sample(sinks, false);
}

void Session::for_each_sample_in_order(SampleSink& sink) {
  begin_pass();
  trace_ ? trace_->for_each_sample(std::array{&sink}, true) : read_in_order(sink);
}

void Session::count_samples() {
  DiscardingSink sink;
  for_each_sample(std::vector<SampleSink*>(workers(), &sink));
}

bool Session::can_sum() const {
  const Detail& detail = options_.detail;
  const auto& events = recording_.events().all();
  const auto has_stack = [](const Event& event) { return event.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER); };
  return detail.summed && !detail.branches && !(detail.stacks && std::any_of(events.begin(), events.end(), has_stack));
}

void Session::read_summed(std::span<SampleSink* const> sinks) {
  const auto& chunks = recording_.index().chunks;
  Progress progress{"Reading", chunks.size(), options_.progress};
  std::vector<PlaceSums> sums(workers(), PlaceSums{recording_, history_, workers()});
  parallel_for(workers(), chunks.size(), [&](unsigned worker, std::size_t index) {
    const auto bytes = recording_.data().subspan(chunks[index].begin, chunks[index].end - chunks[index].begin);
    recording_.will_read(bytes);
    sums[worker].add(chunks[index], reader(worker), *sinks[worker]);
    recording_.have_read(bytes);
    progress.advance(1);
  });
  parallel_for(workers(), workers(), [&](unsigned worker, std::size_t shard) {
    PlaceSums::deliver(sums, shard, reader(worker), *sinks[worker]);
  });
}

void Session::read_in_parallel(std::span<SampleSink* const> sinks) {
  const auto& chunks = recording_.index().chunks;
  Progress progress{"Reading", chunks.size(), options_.progress};
  // The kernel takes long to print its symbols. Meanwhile its samples are put aside, and the others go ahead.
  std::vector<std::vector<Moment>> put_aside(chunks.size());
  std::vector<std::vector<Moment>> due(workers());
  const auto read_chunk = [&](unsigned worker, std::size_t index, bool second_round) {
    if (second_round && put_aside[index].empty()) return;
    const auto bytes = recording_.data().subspan(chunks[index].begin, chunks[index].end - chunks[index].begin);
    recording_.will_read(bytes);
    auto moments = std::move(second_round ? put_aside[index] : due[worker]);
    if (!second_round) {
      const bool kernel_must_wait = kernel_loading_;
      moments.clear();
      recording_.for_each_sample(chunks[index], [&](const perfdata::RecordView& record, std::uint64_t position) {
        const bool waits = kernel_must_wait && record.cpu_mode() == PERF_RECORD_MISC_KERNEL;
        (waits ? put_aside[index] : moments).push_back({recording_.events().order_of_sample(record.body), position});
      });
      progress.advance(1);
    }
    reader(worker).read(moments, [sink = sinks[worker]](const Sample& sample) { sink->add(sample); });
    due[worker] = std::move(moments);
    recording_.have_read(bytes);
  };
  for (const bool second_round : {false, true}) {
    parallel_for(workers(), chunks.size(),
                 [&](unsigned worker, std::size_t i) { read_chunk(worker, i, second_round); });
  }
}

void Session::read_in_order(SampleSink& sink) {
  Progress progress{"Reading", recording_.index().count(PERF_RECORD_SAMPLE), options_.progress};
  SampleReader& own = reader(0);
  perfdata::TimeOrder order{recording_};
  for (auto wave = order.next_wave(); !wave.empty(); wave = order.next_wave()) {
    own.read(wave, [&](const Sample& sample) { sink.add(sample); });
    progress.advance(wave.size());
  }
}

/// Printing in order cannot put kernel samples aside. So the wait for their names goes into loading the binaries that
/// samples from all over the file need.
void Session::load_binaries_until_kernel_is_ready() {
  constexpr std::size_t most_chunks = 64;
  constexpr std::size_t samples_a_chunk = 256;
  const auto& chunks = recording_.index().chunks;
  std::vector<Moment> moments;
  for (std::size_t i = 0; i < chunks.size() && kernel_loading_; i += 1 + chunks.size() / most_chunks) {
    moments.clear();
    recording_.for_each_sample(chunks[i], [&](const perfdata::RecordView& record, std::uint64_t position) {
      if (record.cpu_mode() != PERF_RECORD_MISC_USER || moments.size() == samples_a_chunk) return;
      moments.push_back({recording_.events().order_of_sample(record.body), position});
    });
    reader(0).read(moments, [](const Sample&) {});
    recording_.have_read(recording_.data());
  }
}

void Session::print_samples(std::span<SamplePrinter* const> printers,
                            const std::function<void(std::string_view)>& consume) {
  if (!trace_) load_binaries_until_kernel_is_ready();
  begin_pass();
  if (trace_) return trace_->print_samples(printers, consume);
  const std::uint64_t samples = recording_.index().count(PERF_RECORD_SAMPLE);
  Progress progress{"Printing", samples, options_.progress};
  // A batch's text should fit the CPU's cache.
  constexpr std::uint64_t record_bytes_a_batch = 12 << 10;
  const std::size_t batch =
      std::max<std::uint64_t>(16, record_bytes_a_batch * samples / (recording_.data().size() + 1));
  perfdata::TimeOrder order{recording_};
  for (auto wave = order.next_wave(); !wave.empty(); wave = order.next_wave()) {
    const auto print_batch = [&](unsigned worker, std::size_t index, TextBuffer& out) {
      reader(worker).read(wave.subspan(index * batch, std::min(batch, wave.size() - index * batch)),
                          [&](const Sample& sample) { printers[worker]->print(sample, out); });
    };
    parallel_text(has_counter_values() ? 1 : workers(), (wave.size() + batch - 1) / batch, print_batch, consume);
    progress.advance(wave.size());
  }
}

Account Session::account() {
  Tally tally{std::vector<Weight>(events_.size())};
  for (const auto& reader : readers_) {
    if (reader) tally += reader->tally();
  }
  Account account = take_account(recording_, history_, names_, std::move(tally));
  account.ledger.merge(notes_);
  library().add_warnings(account.ledger);
  return account;
}

}  // namespace hodo::replay
