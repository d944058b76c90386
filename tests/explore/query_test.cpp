#include <random>

#include "base/text/text.hpp"
#include "explore/explored.hpp"

namespace hodo::test {
namespace {

class Query : public Explored {
 protected:
  [[nodiscard]] JsonValue rows(const std::string& sql, const std::string& flags = "") const {
    return view(fmt::format("query {} \"{}\"", flags, sql))["rows"];
  }
};

TEST_F(Query, AgreesWithReportAndWaits) {
  for (const char* flags :
       {"-e cpu-clock", "-e off-cpu", "-e cpu-clock --time 20%-60%", "-e cpu-clock --region handle_request"}) {
    const Sums expected = reported(flags);
    EXPECT_FALSE(expected.empty());
    EXPECT_EQ(sums(rows("SELECT symbol, sum(period) AS p FROM samples GROUP BY symbol", flags), "symbol", "p"),
              expected)
        << flags;
    EXPECT_EQ(sums(rows("SELECT symbol, period, stack_id FROM samples", flags), "symbol", "period"), expected) << flags;
  }
  EXPECT_EQ(sums(rows("SELECT * FROM waits"), "symbol", "duration_ns"),
            sums(view("waits")["rows"], "symbol", "total_ns"));
  EXPECT_EQ(rows("SELECT count(*) AS n FROM calls WHERE region = 'handle_request'")[0]["n"].to_uint(), 3000U);
  EXPECT_EQ(
      rows("SELECT waker_symbol FROM waits WHERE symbol = 'look_up_session' ORDER BY duration_ns DESC")[0]
                                                                                                       ["waker_symbol"]
                                                                                                           .text(),
      "compact_sessions");
  EXPECT_EQ(rows("SELECT count(*) AS n FROM threads WHERE wall_ns != running_ns + runnable_ns + blocked_ns")[0]["n"]
                .to_uint(),
            0U);
  EXPECT_EQ(rows("SELECT DISTINCT value FROM fields WHERE name = 'prev_comm' ORDER BY value DESC")[0]["value"].text(),
            "stalling_server");
}

TEST_F(Query, StacksBeneathAFunctionGiveItsChildren) {
  const JsonValue beneath = rows(
      "SELECT sum(period) AS p FROM samples WHERE stack_id IN (SELECT b.id FROM frames f JOIN stacks s ON s.frame_id = "
      "f.id "
      "JOIN stacks b ON b.id BETWEEN s.id AND s.last_id WHERE f.symbol = 'handle_request')",
      "-e cpu-clock");
  EXPECT_EQ(beneath[0]["p"].to_double(),
            sums(view("report -e cpu-clock --children --sort symbol")["events"][0]["rows"], "symbol", "children_period")
                .at("handle_request"));
}

// Our tables order and narrow their own rows; SQLite's real ones are the reference.
TEST_F(Query, GivesWhatSqliteGivesFromTheExport) {
  HODO_NEED_PROGRAM("sqlite3");
  sh("hodo export -o run.db");
  std::mt19937 random{7};
  const auto any = [&](std::initializer_list<const char*> all) { return all.begin()[random() % all.size()]; };
  const auto column = [&] {
    return any({"event", "tid", "comm", "cpu", "period", "region", "symbol", "dso", "time_ns / 99999999"});
  };
  for (int round = 0; round < 25; ++round) {
    const std::string bound = fmt::format(
        "{} {} {}",
        any({"id", "cpu", "period", "tid % 3", "region", "(SELECT min(time_ns) FROM samples) + 1e8 - time_ns"}),
        any({"=", "<", "<=", ">", ">=", "!=", "IS"}), any({"0", "1", "250000", "99.5", "'1'", "NULL", "'x'"}));
    const std::string sql = fmt::format(
        "SELECT {} AS a, {} AS b, count(*) AS n, sum(period) AS p FROM samples WHERE {} {} GROUP BY a, b ORDER BY {} "
        "LIMIT 40",
        column(), column(), bound, any({"", "OR 1", "AND id BETWEEN 100 AND 2000"}),
        any({"a, b", "b, a", "a DESC, b", "b DESC, a DESC", "p DESC, a, b"}));
    EXPECT_EQ(sh(fmt::format("hodo query --format json \"{}\" | jq -c '.rows[]'", sql)).out,
              sh(fmt::format("sqlite3 -json run.db \"{}\" | jq -c '.[]'", sql)).out)
        << sql;
  }
}

// The first few are answered from sums, and the others only look alike.
TEST_F(Query, SumsAreThoseOfSingleSamples) {
  HODO_NEED_PROGRAM("sqlite3");
  sh("hodo export -o run.db");
  for (const char* sql : {"SELECT event, symbol, dso, comm, SUM( period ) p FROM samples GROUP BY 1, 2, 3, 4",
                          "SELECT sum(period) p FROM samples WHERE symbol LIKE 're%'",
                          "SELECT dso, sum(period) p FROM samples GROUP BY dso HAVING p > 1e6",
                          "SELECT dso, sum(period) p, count(*) n FROM samples GROUP BY dso",
                          "SELECT count(*) n FROM samples", "SELECT count(*) n FROM samples WHERE symbol = 'absent'",
                          "SELECT event, count(*) n, count(symbol) s FROM samples GROUP BY 1",
                          "SELECT count(*) n FROM (SELECT dso, sum(period) FROM samples GROUP BY dso)",
                          "SELECT dso, sum(period) p, sum(1) n FROM samples GROUP BY dso",
                          "SELECT dso, sum(period) p FROM samples WHERE period < 1e6 GROUP BY dso",
                          "SELECT sum(period) OVER () p FROM samples", "SELECT 'sum(period)' p, dso FROM samples",
                          "SELECT sum(period) p FROM (SELECT DISTINCT * FROM samples)"}) {
    EXPECT_EQ(sh(fmt::format("hodo query --format json \"{}\" | jq -c '.rows[]' | sort", sql)).out,
              sh(fmt::format("sqlite3 -json run.db \"{}\" | jq -c '.[]' | sort", sql)).out)
        << sql;
  }
}

TEST_F(Query, TheManualsQuestionsHaveAnswers) {
  sh(fmt::format(R"(sed -n '/^# 1\./,/^```/p' {} | sed '$d' >questions)", source_path("docs/queries.md")));
  const std::string answers =
      sh(R"(hodo() { command hodo "$@" --format json | jq -c '.rows[0]'; }; source ./questions)").out;
  const auto first = split(answers, "\n");
  ASSERT_EQ(first.size(), 10U);
  for (const auto row : first) EXPECT_TRUE(row.starts_with('{')) << answers;
  EXPECT_TRUE(contains(first[0], "render_reply"));
  EXPECT_TRUE(contains(first[4], "render_reply"));
  EXPECT_TRUE(contains(first[5], "stalling_server.cpp"));
  EXPECT_TRUE(contains(first[6], "compact_sessions"));
}

TEST_F(Query, TheManualsExampleRunsInPandas) {
  if (attempt("/usr/bin/python3 -c 'import pandas'").status != 0) GTEST_SKIP() << "python3-pandas is not installed";
  EXPECT_TRUE(contains(
      sh(fmt::format(R"(hodo export -o run.db; sed -n '/^```python/,/^```$/p' {} | sed '1d;$d' | /usr/bin/python3)",
                     source_path("docs/queries.md")))
          .out,
      fmt::format(" {}\n", reported("-e cpu-clock").at("render_reply"))));
}

TEST_F(Query, ScriptStreamsTheSameRows) {
  HODO_NEED_PROGRAM("sqlite3");
  for (const std::string event : {"cpu-clock", "off-cpu"}) {
    const Sums expected = reported("-e " + event);
    EXPECT_EQ(sums(sh("hodo script --format json -e " + event + " | jq -s .").json(), "symbol", "period"), expected);
    EXPECT_EQ(sums(sh("hodo script --format csv -e " + event +
                      " >rows; sqlite3 -json :memory: '.import --csv rows t' 'SELECT symbol, 0 + period AS p FROM t'")
                       .json(),
                   "symbol", "p"),
              expected);
  }
}

TEST_F(Query, TheTablesDoNotDependOnTheColumnsRead) {
  for (const char* table : {"frames", "stacks"})
    EXPECT_EQ(
        rows(fmt::format("SELECT count(*) AS n FROM {}", table))[0]["n"].to_uint(),
        rows(fmt::format("SELECT count(*) AS n, (SELECT max(line) FROM frames) FROM {}", table))[0]["n"].to_uint());
}

TEST_F(Query, TheExportHasOnlyUtf8) {
  HODO_NEED_PROGRAM("sqlite3");
  sh(R"(cp /bin/true $'a\377'; hodo record -e page-faults:u -c 1 ./a?; hodo export -o run.db)");
  EXPECT_EQ(sh("sqlite3 run.db 'SELECT comm FROM samples UNION SELECT comm FROM threads'").out, "a\uFFFD\n");
}

TEST_F(Query, RefusesWhatItCannotRun) {
  for (const auto& [sql, cause] : {std::pair{"SELECT nope FROM samples", "no such column: nope"},
                                   {"DELETE FROM samples", "may not be modified"},
                                   {"", "no statement gives rows"},
                                   {"SELECT 1; SELECT 2", "give one SELECT"},
                                   {"SELECT folded(-1)", "there is no stack -1"}}) {
    const Result refused = attempt(fmt::format("hodo query '{}'", sql));
    EXPECT_EQ(refused.status, 2) << sql;
    EXPECT_TRUE(contains(refused.err, cause));
  }
}

}  // namespace
}  // namespace hodo::test
