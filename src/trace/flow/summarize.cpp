#include "trace/flow/summarize.hpp"

#include <algorithm>
#include <cstring>

#include "base/core/text_buffer.hpp"
#include "trace/summary/function_timer.hpp"

namespace hodo::trace {
namespace {

/// Follows which parts of the flow are selected, and counts their gaps. What is done with the rest is up to a subclass.
class Summarizer : public FlowListener {
 public:
  Summarizer(const Schedule& schedule, Selection* selection)
      : schedule_{schedule}, selection_{selection}, follows_gap_(schedule.queues().size()) {}

  void on_turn(const Lane& lane) override {
    lane_ = &lane;
    code_ = nullptr;
    if (lane.thread >= threads_.size()) threads_.resize(lane.thread + std::size_t{1});
    threads_[lane.thread].is_stale = selection_ != nullptr;
  }

  void on_event(const pt::FlowEvent& event, bool /*repeated*/) override {
    const Move move = Move::of(event);
    const bool is_gap = event.kind == pt::FlowEvent::Kind::gap;
    if (!is_gap && event.kind != pt::FlowEvent::Kind::branch && move.kind == Move::Kind::none) return;
    // The time of an overflow may already be that of its end, and nothing is known of what came between.
    const bool selected = reach(move.kind == Move::Kind::gap ? 0 : event.tsc);
    if (is_gap && selected) add_gap(event);
    if (move.kind == Move::Kind::gap) {
      follows_gap_[lane_->queue] = true;
      return on_break();
    }
    // Another thread may have come in during the gap.
    if (move.kind == Move::Kind::resume && follows_gap_[lane_->queue]) {
      follows_gap_[lane_->queue] = false;
      on_break();
    }
    if (selected) note_time(event.tsc);
    on_move(move, event);
  }

  void on_break() override {}
  /// The next stream of the queue begins with a break.
  void on_lost_trace(const perfdata::Trailer& /*where*/) override {}

  [[nodiscard]] virtual Summary finish() { return std::move(summary_); }

 protected:
  virtual void on_move(Move /*move*/, const pt::FlowEvent& /*event*/) {}
  virtual void on_selection(bool /*selected*/, pt::Tsc /*tsc*/) {}

  /// Brings the selection of the lane's thread up to `tsc`, and returns it.
  bool reach(pt::Tsc tsc) {
    ThreadSelection& thread = threads_[lane_->thread];
    const auto ask = [&](pt::Tsc at) {
      thread.until = UINT64_MAX;
      thread.selected = selection_->selects(*lane_, at, thread.until);
      on_selection(thread.selected, at);
    };
    const pt::Tsc now = std::max(tsc, lane_->tsc);
    while (thread.until <= now && thread.until != UINT64_MAX) ask(thread.until);
    if (std::exchange(thread.is_stale, false)) ask(now);
    return thread.selected;
  }

  /// Calls `take(part, selected)` for each part of some legs or steps in which the selection stays the same.
  template <class Item, class Take>
  void for_each_part(std::span<const Item> items, Take take) {
    while (!items.empty()) {
      const bool selected = reach(items.front().tsc);
      const pt::Tsc until = threads_[lane_->thread].until;
      const auto is_before = [&](const Item& item) { return item.tsc < until; };
      const std::span part{items.begin(), is_before(items.back())
                                              ? items.end()
                                              : std::partition_point(items.begin() + 1, items.end(), is_before)};
      if (selected) {
        note_time(part.front().tsc);
        note_time(part.back().tsc);
      }
      take(part, selected);
      items = items.subspan(part.size());
    }
  }

  void add_to_totals(std::span<const pt::Leg> legs) {
    const pt::Totals totals = pt::sum_of(legs);
    summary_.instructions += totals.instructions;
    summary_.taken_branches += totals.taken_branches;
    summary_.calls += totals.calls;
    summary_.returns += totals.returns;
  }

  [[nodiscard]] const pt::CodeSource& code() {
    if (code_ == nullptr) code_ = &schedule_.code_of(lane_->pid, lane_->tid, lane_->moment);
    return *code_;
  }
  [[nodiscard]] bool selects(const pt::FunctionName& function) const {
    return selection_ == nullptr || selection_->selects(function);
  }
  [[nodiscard]] std::optional<pt::Tsc> span() const {
    return last_tsc_ != 0 ? std::optional{last_tsc_ - first_tsc_} : std::nullopt;
  }

  Summary summary_;

 private:
  struct ThreadSelection {
    bool selected = true;
    bool is_stale = false;  ///< It may have another CPU or name than when it was asked about.
    pt::Tsc until = UINT64_MAX;
  };

  void note_time(pt::Tsc tsc) {
    if (tsc != 0) first_tsc_ = std::min(first_tsc_, tsc);
    last_tsc_ = std::max(last_tsc_, tsc);
  }

  void add_gap(const pt::FlowEvent& event) {
    const std::string_view module = event.from != 0 ? code().function_at(event.from).module : "";
    summary_.count_gap(event.cause, module);
    if (summary_.gaps.size() == Summary::max_listed_gaps) return;
    summary_.gaps.push_back(
        {event.cause, lane_->queue, lane_->tid, event.offset, event.from, summary_.instructions, std::string{module}});
  }

  const Schedule& schedule_;
  Selection* selection_;
  const Lane* lane_ = nullptr;
  const pt::CodeSource* code_ = nullptr;
  std::vector<ThreadSelection> threads_;
  std::vector<bool> follows_gap_;  ///< By queue.
  pt::Tsc first_tsc_ = UINT64_MAX;
  pt::Tsc last_tsc_ = 0;
};

class TotalsCounter final : public Summarizer {
 public:
  using Summarizer::Summarizer;

  void on_legs(std::span<const pt::Leg> legs) override {
    for_each_part(legs, [this](std::span<const pt::Leg> part, bool selected) {
      if (selected) add_to_totals(part);
    });
  }
};

class Profiler final : public Summarizer {
 public:
  Profiler(const Schedule& schedule, Selection* selection, FunctionTable& functions)
      : Summarizer{schedule, selection},
        wants_all_{selection == nullptr || selection->selects_all_functions()},
        functions_{functions},
        timer_{functions, [this](const pt::FunctionName& function) { return selects(function); }} {}

  void on_turn(const Lane& lane) override {
    Summarizer::on_turn(lane);
    timer_.switch_to(lane.thread);
  }
  void on_legs(std::span<const pt::Leg> legs) override {
    for_each_part(legs, [this](std::span<const pt::Leg> part, bool selected) {
      timer_.add(part);
      if (!selected) return;
      if (wants_all_) return add_to_totals(part);
      for (const pt::Leg& leg : part) {
        if (timer_.is_wanted(leg.function)) add_to_totals({&leg, 1});
      }
    });
  }
  void on_break() override { timer_.cut(); }

  [[nodiscard]] Summary finish() override {
    timer_.finish(summary_);
    summary_.span = span();
    return Summarizer::finish();
  }

 private:
  void on_selection(bool selected, pt::Tsc tsc) override { timer_.select(selected, tsc); }
  void on_move(Move move, const pt::FlowEvent& event) override {
    if (move.kind != Move::Kind::none) move.landing = functions_.landing_at(code(), Move::target_of(event));
    // An abort is no tail call.
    if (move.is_jump()) move.landing.at_entry = false;
    timer_.add(move, event.tsc);
  }

  bool wants_all_;
  FunctionCache functions_;
  FunctionTimer timer_;
};

class AddressLister final : public Summarizer {
 public:
  AddressLister(const Schedule& schedule, const SummaryOptions& options, FunctionTable& table)
      : Summarizer{schedule, options.selection}, write_{options.write}, table_{table} {
    if (options.selection != nullptr && !options.selection->selects_all_functions()) functions_.emplace(table);
  }

  void on_steps(std::span<const pt::Step> steps) override {
    for_each_part(steps, [this](std::span<const pt::Step> part, bool selected) {
      if (!selected) return;
      for (const pt::Step& step : part) list(step.path->runs, step.path->instructions);
    });
  }
  void on_runs(const pt::Step& step, std::span<const pt::Run> runs) override {
    if (reach(step.tsc)) list(runs, step.path->instructions);
  }

  [[nodiscard]] Summary finish() override {
    flush();
    return Summarizer::finish();
  }

 private:
  void list(std::span<const pt::Run> runs, std::size_t most) {
    constexpr std::size_t block_size = std::size_t{128} << 10U;
    char* const first = text_.reserve(most * sizeof(pt::Address));
    char* out = first;
    const bool lists_all = !functions_;
    for (const pt::Run& run : runs) {
      pt::Address address = run.start;
      for (const std::uint8_t size : std::span{run.sizes, run.instructions}) {
        std::memcpy(out, &address, sizeof address);
        if (lists_all || is_in_wanted_function(address)) out += sizeof address;
        address += size;
      }
    }
    text_.advance(static_cast<std::size_t>(out - first));
    summary_.instructions += static_cast<std::size_t>(out - first) / sizeof(pt::Address);
    if (text_.size() >= block_size) flush();
  }

  bool is_in_wanted_function(pt::Address address) {
    const std::uint32_t function = functions_.value().landing_at(code(), address).function;
    while (wanted_.size() <= function)
      wanted_.push_back(selects(table_.name_of(static_cast<std::uint32_t>(wanted_.size()))));
    return wanted_[function];
  }

  void flush() {
    if (!text_.empty()) write_(text_.view());
    text_.clear();
  }

  const std::function<void(std::string_view)>& write_;
  const FunctionTable& table_;
  std::optional<FunctionCache> functions_;  ///< If only some are wanted.
  std::vector<bool> wanted_;
  TextBuffer text_;
};

}  // namespace

Summary summarize(const Schedule& schedule, const SummaryOptions& options) {
  using Detail = SummaryOptions::Detail;
  Selection* const selection = options.selection;
  FunctionTable functions;
  SegmentDecoder::Wanted wanted{.switches = schedule.switch_addresses(), .segment_size = options.segment_size};
  if (selection != nullptr) wanted.pauses = selection->changes();

  std::unique_ptr<Summarizer> listener;
  if (options.detail == Detail::addresses) {
    listener = std::make_unique<AddressLister>(schedule, options, functions);
  } else if (options.detail == Detail::profile || (selection != nullptr && !selection->selects_all_functions())) {
    listener = std::make_unique<Profiler>(schedule, selection, functions);
    wanted.functions = &functions;
  } else {
    listener = std::make_unique<TotalsCounter>(schedule, selection);
    // A change of thread is told by the function that is entered.
    if (wanted.switches.switch_to != 0) wanted.functions = &functions;
  }
  wanted.legs = options.detail != Detail::addresses;

  TraceWorkers workers{schedule, wanted, options.threads};
  Sequencer sequencer{schedule, workers, Sequencer::Order::by_thread, options.progress};
  workers.run([&] { sequencer.run(*listener, nullptr); });
  Summary summary = listener->finish();
  summary.bytes_before_sync = sequencer.losses().unsynchronized();
  summary.time_resolution = sequencer.time_resolution();
  if (options.detail == Detail::totals) summary.drop_profile();
  return summary;
}

}  // namespace hodo::trace
