#pragma once

#include <deque>
#include <memory>

#include "replay/history/time_ranges.hpp"
#include "replay/resolve/names.hpp"
#include "replay/scan/query.hpp"
#include "replay/scan/source.hpp"
#include "store/account.hpp"
#include "store/thread_time.hpp"

namespace hodo::replay {

class WaitSource;

struct SessionOptions {
  symbols::SearchOptions search;
  /// To share parsed binaries between sessions; `search` is then unused.
  std::shared_ptr<symbols::Library> library;
  /// When to add the waits as the event "off-cpu". Any recording of switches has them.
  enum class Waits : std::uint8_t { never, if_off_cpu, if_possible } waits = Waits::if_off_cpu;
  unsigned threads = 1;
  bool progress = false;
};

/// A recording with its history and names, and the sources of its samples.
class Session {
 public:
  Session(perfdata::Recording recording, SessionOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] const perfdata::Recording& recording() const { return recording_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] Names& names() { return names_; }
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] const std::shared_ptr<symbols::Library>& library() const { return options_.library; }
  [[nodiscard]] bool has_waits() const { return waits_ != nullptr; }
  [[nodiscard]] unsigned workers() const { return options_.threads; }
  [[nodiscard]] bool shows_progress() const { return options_.progress; }
  /// The recorded events and then those of other sources, by EventId.
  [[nodiscard]] const std::vector<const Event*>& events() const { return events_; }

  /// Reads every source once. Throws an Error if the filter names what the recording lacks.
  store::Account scan(const Query& query, const Reader& reader);
  /// A scan for its account alone.
  store::Account check(const Columns& columns);

  // What the last scan's filter makes of things that are no samples.
  [[nodiscard]] bool selects(const Function& function) const;
  /// Longest first. Empty without waits.
  [[nodiscard]] std::vector<store::ThreadTime> thread_times() const;
  [[nodiscard]] store::AllThreadsTime all_threads_time() const;
  /// What those cover: not the times that were paused or lost.
  [[nodiscard]] std::span<const TimeRange> times_of_waits() const;

  /// The figures of the last scan, if any, and the findings up to now.
  [[nodiscard]] store::Account account() const;

  // For sources and readers.
  void add_source(std::unique_ptr<Source> source) { sources_.push_back(std::move(source)); }
  Event& add_event(std::string name, const perf_event_attr& attr);
  /// Replaces a recorded event by one whose samples have these fields too.
  const Event& add_sample_fields(EventId id, std::uint64_t fields);
  [[nodiscard]] Ledger& notes() { return notes_; }

 private:
  void balance_books_once();

  perfdata::Recording recording_;
  SessionOptions options_;
  History history_;
  Names names_;
  std::vector<const Event*> events_;
  std::deque<Event> added_events_;
  const WaitSource* waits_ = nullptr;
  std::optional<std::vector<store::Book>> books_;  ///< From the first scan of the recorded samples.
  Ledger notes_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::size_t sampled_sources_ = 1;  ///< The first ones give the recorded samples and their stand-ins.
  std::unique_ptr<Scan> scan_;
};

/// Why nothing reached the reader, unless something did or there was nothing to read.
[[nodiscard]] std::optional<Finding> why_nothing_matched(const Query& query, const store::Account& account);
/// Adds that to the account, if the recording has samples.
void note_if_nothing_matched(const Query& query, store::Account& account);

}  // namespace hodo::replay
