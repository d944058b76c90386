// One question must get one answer, whichever way it is asked.

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "stream/skewed_recording.hpp"
#include "stream/views.hpp"
#include "support/support.hpp"
#include "toy/toy_run.hpp"

namespace hodo::test {
namespace {

using Words = std::vector<std::string>;

/// A function's name also chooses its parts, such as NAME.cold.
bool is_or_is_clone_of(const std::string& name, const std::string& function) {
  return name == function || name.starts_with(function + ".") || name.starts_with(function + " [clone ");
}

class OneAnswer : public testing::Test {
 protected:
  void record(const std::string& flags) {
    // LeakSanitizer fails in a program that is being traced.
    const auto result =
        shell(fmt::format("hodo record -q {} -- env ASAN_OPTIONS=detect_leaks=0 packet_pipeline 0.05", flags),
              folder_.path());
    ASSERT_EQ(result.status, 0) << result.err;
  }

  /// The first round has no filter.
  void ask_every_way(unsigned rounds = 4) {
    filter_.clear();
    const JsonValue all =
        ask({"report", "--format", "json", "--no-children", "--sort", "comm,pid,tid,cpu,region,dso,symbol"}).json();
    ASSERT_FALSE(from_json(all).empty());
    for (unsigned round = 0; round < rounds; ++round) {
      random_.seed(round * 1'000 +
                   std::string_view{testing::UnitTest::GetInstance()->current_test_info()->name()}.size());
      filter_.clear();
      const std::optional<Answer> by_hand = round == 0 ? from_json(all) : choose_filter(all);
      if (chance(2)) filter_.emplace_back("--no-inline");
      SCOPED_TRACE(fmt::format("round {}: {}", round, fmt::join(filter_, " ")));
      const Answer answer = from_json(ask({"report", "--format", "json", "--sort", "symbol"}).json());
      if (by_hand) {
        EXPECT_EQ(answer, *by_hand);
      }
      compare_reports(answer);
      compare_script(answer);
      if (answer.empty()) continue;
      compare_exports(answer);
      compare_annotation(answer);
      EXPECT_EQ(from_diff(ask({"diff", "--format", "json", recording_, recording_}).json()), without_offsets(answer));
      EXPECT_EQ(from_json(ask({"merge", "--format", "json"}).json()), answer);
    }
  }

  TempDir folder_;
  std::string recording_ = folder_ / "perf.data";
  Words flags_;

  [[nodiscard]] Result ask(Words words) {
    if (words[0] != "diff") words.insert(words.end(), {"-i", recording_});
    words.insert(words.end(), {"--threads", std::to_string(1 + random_() % 5)});
    for (const Words* more : {&flags_, &filter_}) words.insert(words.end(), more->begin(), more->end());
    const std::string line = fmt::format("{}", fmt::join(words, " "));
    Result result = run_hodo(std::move(words));
    EXPECT_EQ(result.status, 0) << line << "\n" << result.err;
    return result;
  }

 private:
  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  template <class List>
  const auto& any_of(const List& list) {
    return *std::next(list.begin(), static_cast<std::ptrdiff_t>(random_() % list.size()));
  }
  static std::string text_of(const JsonValue& value) {
    return value.to_uint() ? std::to_string(*value.to_uint()) : value.text();
  }

  /// Filters by some of the values of one row. Returns what passes, unless that depends on times.
  std::optional<Answer> choose_filter(const JsonValue& all) {
    std::vector<std::pair<std::string, const JsonValue*>> rows;
    for (const JsonValue& event : all["events"].items()) {
      for (const JsonValue& row : event["rows"].items()) rows.emplace_back(event["name"].text(), &row);
    }
    const JsonValue& model = *any_of(rows).second;
    const std::pair<const char*, const char*> flags[] = {
        {"comm", "--comms"},    {"pid", "--pid"},  {"tid", "--tid"},       {"cpu", "--cpu"},
        {"region", "--region"}, {"dso", "--dsos"}, {"symbol", "--symbols"}};
    for (const auto& [key, flag] : flags) {
      if (model[key].is_null() || !chance(3)) continue;
      filter_.insert(filter_.end(), {flag, text_of(model[key])});
      std::erase_if(rows, [&, name = std::string_view{key}](const auto& row) {
        const std::string value = text_of((*row.second)[name]);
        return name == "symbol" ? !is_or_is_clone_of(value, text_of(model[name])) : value != text_of(model[name]);
      });
    }
    if (chance(3) || filter_.empty()) {
      filter_.insert(filter_.end(), {"--time", fmt::format("{}%-{}%", random_() % 40, 60 + random_() % 41)});
      return std::nullopt;
    }
    Answer answer;
    for (const auto& [event, row] : rows) {
      if (const auto period = (*row)["period"].to_uint().value()) answer[event][(*row)["symbol"].text()] += period;
    }
    return answer;
  }

  void compare_reports(const Answer& answer) {
    const std::vector<Words> shapes{
        {"-g", "none"}, {"--no-children"}, {"--no-children", "-g", "none"}, {"--children", "-g", "caller"}};
    for (const Words& shape : shapes) {
      Words keys{"symbol"};
      for (const char* key : {"comm", "pid", "tid", "cpu", "region", "set", "step", "dso", "srcline", "srcfile"}) {
        if (chance(6)) keys.emplace_back(key);
      }
      std::ranges::shuffle(keys, random_);
      const bool as_csv = chance(2);
      Words words{"report", "--format", as_csv ? "csv" : "json", "--sort", fmt::format("{}", fmt::join(keys, ","))};
      words.insert(words.end(), shape.begin(), shape.end());
      const Result result = ask(words);
      EXPECT_EQ(as_csv ? from_csv(result.out) : from_json(result.json()), answer)
          << fmt::format("{}", fmt::join(words, " "));
    }
    // With no key that names a function, the totals are still the same.
    const Answer by_comm = from_json(ask({"report", "--format", "json", "--sort", "comm", "--no-children"}).json());
    for (const auto& [event, functions] : answer) EXPECT_EQ(by_comm.at(event).at(""), total_of(functions)) << event;
    for (const auto& [event, functions] : answer) {
      const Result text = ask({"report", "--sort", "symbol", "--no-children", "-g", "none", "--full-names",
                               "--show-total-period", "-e", event});
      // A companion's leader has it as a column too.
      if (text.out.find(" per ") == std::string::npos) {
        EXPECT_EQ(from_text(text.out)[event], functions);
      }
    }
  }

  void compare_script(const Answer& answer) {
    Words words{"script", "-F", "period,event,ip,sym"};
    EXPECT_EQ(from_script(ask(words).out, Owner::compiled_function), without_offsets(answer));
    words.emplace_back("-G");
    EXPECT_EQ(from_script(ask(words).out, Owner::compiled_function), without_offsets(answer));
  }

  void compare_exports(const Answer& answer) {
    static_cast<void>(ask({"export", "-o", folder_ / "out.pb.gz"}));
    const std::string pprof = shell("gzip -dc out.pb.gz", folder_.path()).out;
    EXPECT_EQ(from_pprof(pprof, Owner::compiled_function), answer);
    EXPECT_EQ(from_html(ask({"export", "--to", "html"}).out), answer);
    // These two cannot say which frames are inlined, so their readers take the innermost for a function.
    const Answer innermost = from_pprof(pprof, Owner::innermost_frame);
    if (std::ranges::count(filter_, "--no-inline") > 0) {
      EXPECT_EQ(innermost, answer);
    }
    EXPECT_EQ(from_perfetto(ask({"export", "--to", "perfetto"}).out), innermost);
    for (const auto& [event, functions] : innermost) {
      EXPECT_EQ(from_folded(ask({"export", "--to", "folded", "-e", event}).out), functions) << event;
    }
  }

  void compare_annotation(const Answer& answer) {
    Words named;
    for (const auto& [name, period] : any_of(answer).second) {
      if (!name.starts_with('[') && name.find("+0x") == std::string::npos) named.push_back(name);
    }
    if (named.empty()) return;
    const std::string name = any_of(named);
    const JsonValue annotation = ask({"annotate", "--format", "json", name}).json();
    for (const auto& [event, functions] : answer) {
      const auto& events = annotation["events"].items();
      const auto same = std::ranges::find(events, event, [](const JsonValue& entry) { return entry["name"].text(); });
      std::uint64_t self = 0;
      if (same != events.end()) {
        EXPECT_EQ((*same)["period"].to_uint(), total_of(functions));
        for (const JsonValue& function : (*same)["functions"].items()) {
          if (function["symbol"].text() != name) continue;
          for (const JsonValue& instruction : function["instructions"].items())
            self += instruction["period"].to_uint().value();
        }
      }
      EXPECT_EQ(self, functions.contains(name) ? functions.at(name) : 0) << name << " in " << event;
    }
  }

  static std::uint64_t total_of(const SelfValues& functions) {
    std::uint64_t total = 0;
    for (const auto& [name, period] : functions) total += period;
    return total;
  }

  std::mt19937 random_;
  Words filter_;
};

class OneAnswerLive : public OneAnswer, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

// The program marks regions, so each of these has them.
INSTANTIATE_TEST_SUITE_P(
    Recorded, OneAnswerLive,
    testing::Values(std::pair{"Flat", "-e cpu-clock:u,page-faults:u"}, std::pair{"Stacks", "-e cpu-clock -g"},
                    std::pair{"CopiedStacks", "-e cpu-clock:u --call-graph dwarf"},
                    std::pair{"Unwound", "-e cpu-clock:u --unwind"}, std::pair{"Waits", "-e cpu-clock:u -g --off-cpu"},
                    std::pair{"Companions", "-e cpu-clock:u -c 500000 -g --companion page-faults:u"}),
    [](const auto& test) { return test.param.first; });

TEST_P(OneAnswerLive, InEveryView) {
  HODO_NEED(events);
  record(GetParam().second);
  ask_every_way();
}

// Any recording gets such rows on a busy machine. These always have them.
TEST_F(OneAnswer, WithRowsForWhatWasNotSampled) {
  HODO_NEED(events);
  for (const char* line : {"-e page-faults:u -c 1000 -g -- short_lives faults",
                           "-e cpu-clock:u -g --off-cpu -- sh -c 'short_lives threads; short_lives spin 20'",
                           "-e cpu-clock:u --unwind -- sh -c 'short_lives faults; packet_pipeline 0.01'"}) {
    SCOPED_TRACE(line);
    const auto recorded = shell(fmt::format("ASAN_OPTIONS=detect_leaks=0 hodo record -q {}", line), folder_.path());
    ASSERT_EQ(recorded.status, 0) << recorded.err;
    ASSERT_TRUE(contains(run_hodo({"report", "--format", "csv", "-i", recording_}).out, "[unsampled"));
    ask_every_way(2);
  }
  const Answer unplaced =
      from_json(run_hodo({"report", "--format", "json", "--region", "[unknown]", "-i", recording_}).json());
  EXPECT_GT(unplaced.at("cpu-clock:u").at("[unsampled]"), 0U);
}

TEST_F(OneAnswer, WithSkidAndBranchRecords) {
  write_skewed_recording(recording_, built_program("packet_pipeline"));
  ask_every_way(6);
}

TEST_F(OneAnswer, ForBranchesUnderAnyKeysAndFilters) {
  write_skewed_recording(recording_, built_program("packet_pipeline"));
  const JsonValue all = ask({"report", "--format", "json", "--sort", "symbol_to", "-e", "cycles"}).json();
  const JsonValue& row = all["events"][0]["rows"][0];
  const JsonValue one =
      ask({"report", "--format", "json", "--sort", "tid,symbol_from", "-e", "cycles", "-S", row["symbol_to"].text()})
          .json();
  EXPECT_GT(row["period"].to_uint(), 0U);
  std::uint64_t with_clones = 0;
  for (const JsonValue& other : all["events"][0]["rows"].items()) {
    if (is_or_is_clone_of(other["symbol_to"].text(), row["symbol_to"].text()))
      with_clones += other["period"].to_uint().value();
  }
  EXPECT_EQ(one["events"][0]["period"].to_uint(), with_clones);
}

class OneAnswerTraced : public OneAnswer, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Itrace, OneAnswerTraced, testing::Values("i50ig", "b", "i7iG"),
                         [](const auto& test) { return test.param; });

TEST_P(OneAnswerTraced, InEveryView) {
  const ToyRun run{{.kernel = true, .recorded_samples = true}};
  recording_ = run.truth.path;
  flags_ = {"--vmlinux", run.truth.vmlinux, fmt::format("--itrace={}", GetParam())};
  ask_every_way();
}

TEST_F(OneAnswer, ForOtherPeoplesRecordings) {
  HODO_NEED_CORPUS();
  // Without the flag, each command makes other samples from a trace, as in perf.
  flags_ = {"--itrace=i10ibp"};
  for (const char* name :
       {"zstd-dwarf-6.6.data", "lbr-callchain-6.12.data", "lbr-callstack-5.4.data", "intel-pt-4.14.data"}) {
    SCOPED_TRACE(name);
    recording_ = corpus_path(fmt::format("perf-data/{}", name));
    ask_every_way(2);
  }
}

}  // namespace
}  // namespace hodo::test
