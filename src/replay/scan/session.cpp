#include "replay/scan/session.hpp"

#include <algorithm>

#include "replay/scan/call_source.hpp"
#include "replay/scan/recorded_source.hpp"
#include "replay/scan/scan.hpp"
#include "replay/scan/stand_in_source.hpp"
#include "replay/scan/take_account.hpp"
#include "replay/scan/wait_source.hpp"

namespace hodo::replay {
namespace {

SessionOptions with_library(SessionOptions options, const perfdata::Recording& recording) {
  options.threads = std::max(options.threads, 1U);
  options.search.recorded_at = recording.modified_at();
  options.search.kernel_release = recording.header().os_release;
  options.search.recording_id = recording.header().metadata_value(perfdata::recording_id_key).value_or("");
  options.search.kernel_layout = recording.header().metadata_value(perfdata::kernel_layout_key).value_or("");
  options.search.kernel_copy = recording.header().metadata_value(perfdata::kernel_copy_key).value_or("");
  options.search.archive = {recording.archived_files(), nullptr, recording.name()};
  if (options.search.kallsyms.empty()) options.search.kallsyms = recording.saved_kernel_file("kallsyms");
  if (!options.library) options.library = std::make_shared<symbols::Library>(options.search);
  return options;
}

class DiscardingSink final : public SampleSink {
 public:
  void add(const Sample& /*sample*/) override {}
};

}  // namespace

Session::Session(perfdata::Recording recording, SessionOptions options)
    : recording_{std::move(recording)},
      options_{with_library(std::move(options), recording_)},
      history_{recording_, options_.threads},
      names_{recording_.header(), history_, *options_.library, options_.search} {
  for (const Event& event : recording_.events().all()) events_.push_back(&event);
  add_source(std::make_unique<RecordedSource>(*this));
  add_source(std::make_unique<CallSource>(history_));
  using enum SessionOptions::Waits;
  if (options_.waits == if_possible ? !WaitFinder::can_read(recording_)
                                    : options_.waits == never || !recording_.header().metadata_value("off_cpu"))
    return;
  auto waits = std::make_unique<WaitSource>(*this);
  waits_ = waits.get();
  add_source(std::move(waits));
}

Session::~Session() = default;

const Event& Session::add_sample_fields(EventId id, std::uint64_t fields) {
  Event& event = added_events_.emplace_back(*events_[raw(id)]);
  event.attr.sample_type |= fields;
  return *(events_[raw(id)] = &event);
}

Event& Session::add_event(std::string name, const perf_event_attr& attr) {
  events_.push_back(&added_events_.emplace_back(Event{id_at<EventId>(events_.size()), attr, std::move(name)}));
  return added_events_.back();
}

void Session::balance_books_once() {
  if (books_) return;
  Balance balance = balance_books(recording_, history_, options_.threads);
  books_ = std::move(balance.books);
  if (balance.stand_ins.empty()) return;
  sources_.insert(sources_.begin() + 1, std::make_unique<StandInSource>(*this, std::move(balance.stand_ins)));
  ++sampled_sources_;
}

store::Account Session::scan(const Query& query, const Reader& reader) {
  scan_.reset();
  if (!query.skips_samples) balance_books_once();
  scan_ = std::make_unique<Scan>(*this, query, reader);
  scan_->run(query.skips_samples ? std::span{sources_}.subspan(sampled_sources_) : sources_);
  return account();
}

store::Account Session::check(const Columns& columns) {
  DiscardingSink sink;
  return scan({columns}, {std::vector<SampleSink*>(workers(), &sink)});
}

bool Session::selects(const Function& function) const { return scan_->filter().accepts(function); }

std::vector<store::ThreadTime> Session::thread_times() const {
  return waits_ != nullptr ? waits_->threads() : std::vector<store::ThreadTime>{};
}

store::AllThreadsTime Session::all_threads_time() const {
  return waits_ != nullptr ? waits_->all_threads() : store::AllThreadsTime{};
}

std::span<const TimeRange> Session::times_of_waits() const {
  return waits_ != nullptr ? waits_->sampled_times() : std::span<const TimeRange>{};
}

store::Account Session::account() const {
  store::Account account{.books = books_.value_or(std::vector<store::Book>{})};
  for (const Event* event : events_) account.events.push_back({.event = *event});
  if (scan_) scan_->add_figures_to(account);
  take_account(recording_, history_, names_, account);
  if (waits_ != nullptr) waits_->add_figures_to(account);
  account.ledger.merge(notes_);
  options_.library->add_warnings(account.ledger);
  return account;
}

std::optional<Finding> why_nothing_matched(const Query& query, const store::Account& account) {
  if (account.delivered > 0 || account.ledger.has("no-samples")) return std::nullopt;
  std::uint64_t unfiltered = 0;
  for (const store::EventTotals& event : account.events) unfiltered += event.unfiltered.samples;
  if (unfiltered > 0) {
    return Finding{"no-match",
                   "the filters match none of the {total:sample}",
                   "see what the recording holds with 'hodo report --sort comm,tid,dso,symbol'",
                   {.count = 0, .total = unfiltered}};
  }
  if (query.counts_branches) {
    return Finding{"no-branches", "no sample has a branch stack",
                   "record with 'perf record -b', or for a trace add --itrace=il"};
  }
  if (query.filter.event.empty()) {
    return Finding{"no-match", "the recording gives no samples", "for a trace, choose which to make with --itrace"};
  }
  return Finding{"no-match", "the event '{subject}' has no samples", "leave out --event", {query.filter.event}};
}

void note_if_nothing_matched(const Query& query, store::Account& account) {
  if (const auto finding = why_nothing_matched(query, account); finding && account.total.samples > 0)
    account.ledger.add(*finding);
}

}  // namespace hodo::replay
