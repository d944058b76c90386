#pragma once

#include <functional>
#include <future>

#include "base/ledger.hpp"
#include "replay/resolve/sample_reader.hpp"
#include "replay/scan/account.hpp"
#include "replay/scan/filter.hpp"
#include "replay/scan/waits.hpp"

namespace hodo::replay {

class TraceInput;
class TraceReplay;

/// A recording, ready to be replayed as resolved samples.
class Session {
 public:
  Session(perfdata::Recording recording, Options options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] const perfdata::Recording& recording() const { return recording_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] Names& names() { return names_; }
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] symbols::Library& library() { return *options_.library; }
  [[nodiscard]] const Options& options() const { return options_; }

  /// The recorded events and then any synthesized ones, by EventId.
  [[nodiscard]] const std::vector<const Event*>& events() const { return events_; }
  /// Adds an event for synthesized samples.
  Event& add_event(std::string name, const perf_event_attr& attr);
  /// Replaces a recorded event by one whose samples have these fields too.
  const Event& add_sample_fields(EventId id, std::uint64_t fields);
  /// Null unless the recording has an Intel PT trace and the options ask for it.
  [[nodiscard]] const TraceInput* trace() const;
  /// Whether samples hold counter values, which must be read in time order.
  [[nodiscard]] bool has_counter_values() const;

  /// Empty, and null, unless the recording was made with --off-cpu.
  [[nodiscard]] std::vector<ThreadTime> thread_times(const FilterOptions& filter = {}) const;
  [[nodiscard]] const Event* wait_event() const { return wait_event_; }

  [[nodiscard]] unsigned workers() const { return options_.threads; }
  /// Only that worker may use it during a pass.
  [[nodiscard]] SampleReader& reader(unsigned worker);

  /// One pass: every sample goes to one of the sinks, in no order. There is a sink for each of `workers()`.
  void for_each_sample(std::span<SampleSink* const> sinks);
  /// One pass on the calling thread, in time order.
  void for_each_sample_in_order(SampleSink& sink);
  /// One pass: `consume` gets the text that the printers make, in time order. There is one for each of `workers()`.
  void print_samples(std::span<SamplePrinter* const> printers, const std::function<void(std::string_view)>& consume);
  /// One pass that only fills the account.
  void count_samples();

  /// The figures and the warnings of the last pass.
  [[nodiscard]] Account account();
  [[nodiscard]] Ledger ledger() { return account().ledger; }
  /// For warnings from sources of synthesized samples.
  [[nodiscard]] Ledger& notes() { return notes_; }

 private:
  void begin_pass();
  void load_binaries_until_kernel_is_ready();
  void open_trace();
  void read_all(std::span<SampleSink* const> sinks);
  void read_in_order(SampleSink& sink);
  [[nodiscard]] bool can_sum() const;
  void read_summed(std::span<SampleSink* const> sinks);
  void read_in_parallel(std::span<SampleSink* const> sinks);

  perfdata::Recording recording_;
  Options options_;
  History history_;
  Names names_;
  std::vector<const Event*> events_;
  std::deque<Event> synthesized_events_;
  std::vector<std::unique_ptr<SampleReader>> readers_;
  Ledger notes_;
  std::unique_ptr<TraceReplay> trace_;
  std::optional<Waits> waits_;
  const Event* wait_event_ = nullptr;
  std::atomic<bool> kernel_loading_{false};
  std::future<void> kernel_loader_;
};

}  // namespace hodo::replay
