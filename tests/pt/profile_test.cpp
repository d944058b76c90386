#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "pt/simulated_processor.hpp"
#include "trace/summary/call_stack.hpp"

namespace hodo::pt::test {
namespace {

constexpr Address main_at = 0x1000;
constexpr Address work_at = 0x2000;
constexpr Address leaf_at = 0x3000;
// Offsets in each function, which starts with a jmp *rax.
constexpr Address calls = 2;    ///< call *rax
constexpr Address resumes = 4;  ///< jmp *rax
constexpr Address returns = 6;  ///< ret
constexpr Address exits = 7;    ///< syscall

/// Three functions whose every branch is indirect, so that the trace alone says what happens.
Memory puppet_program() {
  const std::vector<std::uint8_t> body{0xff, 0xe0, 0xff, 0xd0, 0xff, 0xe0, 0xc3, 0x0f, 0x05};
  Memory memory;
  memory.add(main_at, body, "main").add(work_at, body, "work").add(leaf_at, body, "leaf");
  return memory;
}

/// Writes the trace of `puppet_program`. Between moves, execution stands at one of a function's two jumps.
class Puppeteer {
 public:
  explicit Puppeteer(Tsc start = 1000) { trace.sync(0, start).enable(main_at); }

  Puppeteer& at(Tsc time) {
    trace.tsc(time);
    return *this;
  }
  Puppeteer& call(Address function) {
    trace.tip(stack_.back() + calls).tip(function);
    stack_.push_back(function);
    return *this;
  }
  Puppeteer& ret() {
    trace.tip(stack_.back() + returns);
    stack_.pop_back();
    trace.tip(stack_.back() + resumes);
    return *this;
  }
  Puppeteer& tail_call(Address function) {
    trace.tip(stack_.back() = function);
    return *this;
  }
  Puppeteer& long_jump_to_main() {
    stack_.resize(1);
    trace.tip(main_at + resumes);
    return *this;
  }
  Puppeteer& suspend() {
    trace.tip(stack_.back() + exits).disable();
    return *this;
  }
  /// Goes on in another trace, as on another CPU.
  TraceBuilder move_on(Tsc time) {
    TraceBuilder before = std::exchange(suspend().trace, {});
    trace.sync(0, time).enable(stack_.back() + resumes);
    return before;
  }

  TraceBuilder trace;

 private:
  std::vector<Address> stack_{main_at};
};

trace::Summary profile_of_puppet(const TraceBuilder& trace) {
  const Memory memory = puppet_program();
  return summary_of(trace.bytes(), memory);
}

trace::FunctionProfile function_named(const trace::Summary& summary, std::string_view name) {
  for (const trace::FunctionProfile& function : summary.functions) {
    if (function.name == name) return function;
  }
  throw std::out_of_range{std::string{name}};
}

TEST(Profile, SplitsTimeIntoInclusiveAndExclusiveAndCountsRecursionOnce) {
  Puppeteer run;
  run.at(1100)
      .call(work_at)
      .at(1200)
      .call(work_at)
      .at(1300)
      .call(leaf_at)
      .at(1700)
      .ret()
      .ret()
      .at(1800)
      .ret()
      .at(2000)
      .suspend();
  const trace::Summary summary = profile_of_puppet(run.trace);
  const trace::FunctionProfile work = function_named(summary, "work");
  EXPECT_EQ(work.calls, 2U);
  EXPECT_EQ(work.instructions, 8U);
  EXPECT_EQ(work.inclusive, 700U);
  EXPECT_EQ(work.exclusive, 300U);
  EXPECT_EQ(work.durations->p50, 500U);
  EXPECT_EQ(work.durations->max, 700U);
  EXPECT_EQ(function_named(summary, "leaf").exclusive, 400U);
  EXPECT_EQ(function_named(summary, "main").inclusive, 1000U);
  EXPECT_EQ(function_named(summary, "main").inferred_frames, 1U);
  EXPECT_FALSE(function_named(summary, "main").durations);
  EXPECT_EQ(summary.span, 1000U);
}

TEST(Profile, PercentilesCountTheCallsThatTookNoTick) {
  Puppeteer run;
  Tsc now = 1000;
  for (Tsc call = 1; call <= 100; ++call) run.call(leaf_at).at(now += call > 60 ? call : 0).ret();
  const trace::Durations durations = function_named(profile_of_puppet(run.trace), "leaf").durations.value();
  EXPECT_EQ(durations.p50, 0U);
  EXPECT_EQ(durations.p90, 90U);
  EXPECT_EQ(durations.p99, 99U);
  EXPECT_EQ(durations.max, 100U);
}

TEST(Profile, PercentilesCountEveryOneOfManyEqualCalls) {
  Puppeteer run;
  Tsc now = 1000;
  for (Tsc call = 0; call < 1000; ++call) run.call(leaf_at).at(now += call < 520 ? 3 : call < 910 ? 7 : 9).ret();
  const trace::Durations durations = function_named(profile_of_puppet(run.trace), "leaf").durations.value();
  EXPECT_EQ(durations.p50, 3U);
  EXPECT_EQ(durations.p90, 7U);
  EXPECT_EQ(durations.p99, 9U);
}

TEST(Profile, ATailCallEndsOneFunctionAndCallsTheNext) {
  Puppeteer run;
  run.call(work_at).at(1100).tail_call(leaf_at).at(1400).ret().call(work_at).tail_call(leaf_at).ret();
  const trace::Summary summary = profile_of_puppet(run.trace);
  EXPECT_EQ(function_named(summary, "work").inclusive, 100U);
  EXPECT_EQ(function_named(summary, "leaf").inclusive, 300U);
  EXPECT_EQ(function_named(summary, "leaf").calls, 2U);
  EXPECT_EQ(function_named(summary, "leaf").tail_calls, 2U);
  EXPECT_EQ(summary.max_call_depth, 2U);
}

TEST(Profile, TenThousandLongJumpsLeaveTheDepthBounded) {
  Puppeteer run;
  for (Tsc jump = 0; jump < 10'000; ++jump) run.call(work_at).call(leaf_at).at(1010 + 10 * jump).long_jump_to_main();
  const trace::Summary summary = profile_of_puppet(run.trace);
  EXPECT_EQ(summary.max_call_depth, 3U);
  EXPECT_EQ(function_named(summary, "work").skipped_calls, 10'000U);
  EXPECT_EQ(function_named(summary, "work").durations->max, 10U);
}

TEST(Profile, NoCallIsMeasuredAcrossAnOverflow) {
  Puppeteer run;
  run.call(work_at).at(1100).call(leaf_at).ret();
  run.trace.tsc(50'000).packet(ppt_ovf).fup(work_at + resumes);
  run.at(50'010).ret();
  const trace::Summary summary = profile_of_puppet(run.trace);
  const trace::FunctionProfile work = function_named(summary, "work");
  EXPECT_EQ(summary.overflows, 1U);
  EXPECT_EQ(summary.errors, 0U);
  EXPECT_EQ(work.cut_calls, 1U);
  EXPECT_FALSE(work.durations);
  EXPECT_EQ(work.inclusive, 110U);
  Ledger ledger;
  summary.add_warnings(ledger);
  EXPECT_TRUE(ledger.has("trace-overflow"));
}

TEST(Profile, WithoutTimingThereAreCountsAndNoSpan) {
  const trace::Summary summary = profile_of_puppet(Puppeteer{0}.call(work_at).ret().trace);
  EXPECT_EQ(function_named(summary, "work").calls, 1U);
  EXPECT_FALSE(summary.span);
}

/// One thread, or one range of time.
class Only final : public trace::Selection {
 public:
  explicit Only(Tid tid) : tid_{tid} {}
  Only(Tsc from, Tsc to) : limits_{from, to} {}

  bool selects(const trace::Lane& lane, Tsc tsc, Tsc& until) override {
    if (limits_.empty()) return lane.tid == tid_;
    const auto next = std::ranges::upper_bound(limits_, tsc);
    if (next != limits_.end()) until = *next;
    return next == limits_.begin() + 1;
  }
  [[nodiscard]] std::span<const Tsc> changes() const override { return limits_; }
  [[nodiscard]] bool selects_all_functions() const override { return true; }
  bool selects(const FunctionName& /*function*/) override { return true; }

 private:
  Tid tid_ = no_tid;
  std::vector<Tsc> limits_;
};

trace::ContextSwitch switch_at(Tsc tsc, int cpu, int tid) {
  return {{Timestamp{tsc}}, trace::ContextSwitch::Kind::completed, Cpu{cpu}, Pid{tid}, Tid{tid}};
}

TEST(Profile, OnlyTheSelectedTimeIsCountedAndTimed) {
  Puppeteer run;
  run.at(1100)
      .call(work_at)
      .at(1300)
      .call(leaf_at)
      .at(1400)
      .ret()
      .at(1600)
      .call(leaf_at)
      .at(1900)
      .ret()
      .ret()
      .suspend();
  Only range{1200, 1700};
  const trace::Summary summary = summary_of(run.trace.bytes(), puppet_program(), {}, {.selection = &range});
  const trace::FunctionProfile work = function_named(summary, "work");
  const trace::FunctionProfile leaf = function_named(summary, "leaf");
  EXPECT_EQ(work.calls, 0U);
  EXPECT_EQ(work.inclusive, 500U);
  EXPECT_EQ(work.exclusive, 300U);
  EXPECT_EQ(work.instructions, 4U);
  EXPECT_EQ(leaf.calls, 2U);
  EXPECT_EQ(leaf.inclusive, 200U);
  EXPECT_EQ(leaf.durations->max, 100U);
  EXPECT_EQ(summary.instructions, 6U);
}

TEST(Profile, EachCpusIdleTaskHasItsOwnStack) {
  Puppeteer first;
  Puppeteer second{1050};
  first.at(1100).call(work_at).trace.sync(work_at, 1300);
  second.at(1200).call(leaf_at).trace.sync(leaf_at, 1400);
  first.at(1500).ret().suspend();
  second.at(1900).ret().suspend();
  const Memory memory = puppet_program();
  const trace::BareTrace trace{{.streams = {{0, {first.trace.bytes()}}, {1, {second.trace.bytes()}}}},
                               memory,
                               {switch_at(1, 0, 0), switch_at(1, 1, 0)}};
  const trace::Summary summary = trace::summarize(trace, {});
  EXPECT_EQ(function_named(summary, "work").durations->max, 400U);
  EXPECT_EQ(function_named(summary, "leaf").durations->max, 700U);
  EXPECT_EQ(summary.max_call_depth, 2U);
}

TEST(Profile, FollowsThreadsFromOneCpuToAnother) {
  Puppeteer first;
  Puppeteer second{1050};
  const TraceBuilder first_early = first.call(work_at).at(1500).move_on(2100);
  const TraceBuilder second_early = second.call(leaf_at).at(1600).move_on(2200);
  first.at(2500).ret().suspend();
  second.at(2700).ret().suspend();
  const Memory memory = puppet_program();
  const trace::BareTrace trace{
      {.streams = {{0, {second_early.bytes(), first.trace.bytes()}}, {1, {first_early.bytes(), second.trace.bytes()}}}},
      memory,
      {switch_at(1, 0, 2), switch_at(1, 1, 1), switch_at(2000, 0, 1), switch_at(2000, 1, 2)}};

  const trace::Summary summary = trace::summarize(trace, {.threads = 3});
  EXPECT_EQ(function_named(summary, "work").durations->max, 1500U);
  EXPECT_EQ(function_named(summary, "leaf").durations->max, 1650U);
  Only thread{Tid{2}};
  EXPECT_EQ(trace::summarize(trace, {.selection = &thread}).functions.size(), 2U);
}

TEST(Profile, DoesNotDependOnTheWorkersOrWhereTheTraceIsCut) {
  const auto rows_of = [](const trace::Summary& summary) {
    std::string text;
    for (const trace::FunctionProfile& row : summary.functions) {
      text += fmt::format("{:#x} {} {} {} {} {}\n", row.entry_offset, row.instructions, row.calls, row.inclusive,
                          row.exclusive, row.durations.value_or(trace::Durations{}).p90);
    }
    return text;
  };
  for (unsigned seed = 0; seed < 32; seed += 2) {
    const Simulation run = simulate(seed, Habits::of_seed(seed), 4000);
    EXPECT_EQ(rows_of(summary_of(run.trace.bytes(), run.memory, run.config, {.threads = 3, .segment_size = 100})),
              rows_of(summary_of(run.trace.bytes(), run.memory, run.config)))
        << seed;
  }
}

/// Writes "+f" when function f opens ("?f" if inferred), and "-", "~" or "|" when it returns, is skipped or is cut.
class FrameLog {
 public:
  std::string text;

  void on_open(const trace::Activation& frame, std::size_t /*depth*/) {
    text += fmt::format("{}{}", frame.inferred ? '?' : '+', frame.function);
  }
  void on_close(const trace::Activation& frame, Tsc end, store::CallEnd closure) {
    EXPECT_GE(end, frame.start);
    text += "-~|"[static_cast<int>(closure)];
  }
};

std::string log_of(std::initializer_list<trace::Move> moves) {
  FrameLog log;
  trace::CallStack stack{log};
  Tsc falling = 1000;
  for (const trace::Move& move : moves) stack.apply(move, --falling);
  stack.cut(0);
  return log.text;
}

TEST(CallStack, MatchesReturnsByAddressAndInfersWhatItDidNotSee) {
  using enum trace::Move::Kind;
  EXPECT_EQ(log_of({{resume, {1}}, {call, {2, true}, 0x10}, {call, {3, true}, 0x20}, {ret, {1}, 0x10}}), "?1+2+3~-|");
  EXPECT_EQ(log_of({{resume, {3}}, {ret, {2}, 0x20}, {ret, {1}, 0x10}}), "?3-?2-?1|");
}

TEST(CallStack, ARetpolineBecomesTheFunctionItLeadsTo) {
  using enum trace::Move::Kind;
  EXPECT_EQ(
      log_of({{resume, {1}}, {call, {9, true}, 0x10}, {call, {9}, 0x90}, {ret, {2, true}, 0x200}, {ret, {1}, 0x10}}),
      "?1+9+9~~?2-|");
}

TEST(CallStack, ASignalHandlerNestsInTheFunctionItInterrupts) {
  using enum trace::Move::Kind;
  EXPECT_EQ(log_of({{resume, {1}},
                    {call, {2, true}, 0x10},
                    {resume, {7, true}},
                    {ret, {8, true}, 0x800},
                    {resume, {2}},
                    {ret, {1}, 0x10}}),
            "?1+2?7-?8~-|");
}

}  // namespace
}  // namespace hodo::pt::test
