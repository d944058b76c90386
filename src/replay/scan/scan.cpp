#include "replay/scan/scan.hpp"

#include <algorithm>

#include "base/core/parallel.hpp"
#include "base/core/parallel_text.hpp"
#include "base/io/progress.hpp"
#include "replay/scan/sample_order.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {
namespace {

Columns columns_for(const Query& query, const perfdata::EventList& events) {
  const auto copies_stack = [](const Event& event) { return event.has(PERF_SAMPLE_STACK_USER); };
  Columns columns = query.columns;
  columns.context |= query.by_time || query.weighs_latency || query.filter.needs_context();
  columns.kernel_names |= !query.filter.symbols.empty();
  columns.branches |= query.counts_branches;
  columns.stacks &= !query.counts_branches;
  columns.unsampled &= !query.counts_branches && !query.weighs_latency;
  // Unwind rules differ from address to address, as lines do.
  columns.offsets |= columns.lines || (columns.stacks && std::ranges::any_of(events.all(), copies_stack));
  return columns;
}

}  // namespace

Scan::Scan(Session& session, const Query& query, const Reader& reader)
    : session_{session},
      columns_{columns_for(query, session.recording().events())},
      filter_{query.filter, session.recording(), session.events()},
      by_time_{query.by_time},
      takes_runs_{query.takes_runs},
      skips_samples_{query.skips_samples},
      workers_{static_cast<unsigned>(reader.sinks.size())},
      take_batch_{reader.take_batch},
      calls_{reader.calls},
      readers_(workers_) {
  std::vector<store::EventTotals> events;
  for (const Event* event : session.events()) events.push_back({.event = *event, .wanted = filter_.accepts(*event)});
  for (SampleSink* sink : reader.sinks) {
    gates_.emplace_back(query, filter_, events, session.history().modules().all().size(), *sink);
  }
}

SampleReader& Scan::reader(unsigned worker) {
  auto& reader = readers_[worker];
  if (!reader) {
    reader = std::make_unique<SampleReader>(session_.recording(), session_.history(), session_.names(), columns_);
  }
  return *reader;
}

void Scan::load_kernel_in_background() {
  const Mapping* kernel = session_.history().kernel_mapping();
  if (kernel == nullptr || !session_.recording().index().has_kernel_samples || !columns_.kernel_names) return;
  kernel_loading_ = true;
  kernel_loader_ = in_background([this, kernel] {
    static_cast<void>(session_.names().source(*kernel));
    kernel_loading_ = false;
  });
}

void Scan::run(std::span<const std::unique_ptr<Source>> sources) {
  if (workers_ != 0) read_samples(sources);
  for (const auto& source : sources) {
    if (calls_ != nullptr) {
      CallGate gate{filter_, *calls_};
      source->read_calls(*this, gate);
    } else if (workers_ == 0) {
      source->count_exactly(*this);
    }
  }
}

void Scan::read_samples(std::span<const std::unique_ptr<Source>> sources) {
  for (const auto& source : sources) {
    const Source::Needs needs = source->needs(columns_);
    by_time_ |= needs != Source::Needs::nothing;
    if (needs == Source::Needs::one_worker_in_time_order) workers_ = 1;
  }
  load_kernel_in_background();
  if (by_time_) {
    read_by_time(sources);
  } else {
    for (const auto& source : sources) source->read_unordered(*this);
  }
}

void Scan::end_batch(std::string_view made) const {
  if (take_batch_) take_batch_(made);
}

void Scan::read_by_time(std::span<const std::unique_ptr<Source>> sources) {
  SampleOrder order{*this, sources};
  if (std::ranges::any_of(sources, [&](const auto& source) { return source->lead(*this, order); })) return;

  const perfdata::Recording& recording = session_.recording();
  const std::uint64_t samples = recording.index().count(PERF_RECORD_SAMPLE);
  Progress progress{"Reading", samples, session_.shows_progress()};
  // What is made of a batch should fit the CPU's cache, even as text.
  constexpr std::uint64_t record_bytes_a_batch = 4 << 10;
  const std::size_t batch = std::max<std::uint64_t>(16, record_bytes_a_batch * samples / (recording.data().size() + 1));
  ParallelText texts{workers_, /*extra_texts=*/8};
  std::vector<Moment> wave;
  std::span<const Moment> next = order.next_wave();
  while (!next.empty()) {
    wave.assign(next.begin(), next.end());
    const auto read_batch = [&](unsigned worker, std::size_t index, TextBuffer& out) {
      gate(worker).begin_batch(out);
      const auto rest = std::span{wave}.subspan(index * batch);
      order.read(worker, rest.first(std::min(batch, rest.size())), gate(worker));
    };
    texts.run((wave.size() + batch - 1) / batch, read_batch, [this](std::string_view made) { end_batch(made); },
              [&] { next = order.next_wave(); });
    progress.advance(wave.size());
  }
}

void Scan::add_figures_to(store::Account& account) const {
  account.skipped_samples = skips_samples_;
  for (const Gate& gate : gates_) gate.add_figures_to(account);
  for (const auto& reader : readers_) {
    if (reader) account.tally += reader->tally();
  }
  for (store::EventTotals& totals : account.events) totals.wanted = filter_.accepts(totals.event);
  if (columns_.context || session_.recording().index().chunks.empty()) return;
  account.first_time = session_.recording().index().first_sample_time;
  account.last_time = session_.recording().index().last_sample_time;
}

}  // namespace hodo::replay
