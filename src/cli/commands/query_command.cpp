#include "base/core/error.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/leave_to_exit.hpp"
#include "cli/open_database.hpp"
#include "output/report/query_rows.hpp"

namespace hodo::cli {
namespace {

class QueryCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Run SQL over a recording", "[FLAGS] SQL",
            "Runs SQLite's SQL over these tables. Weigh samples by their period, not by their number.\n\n"
            "samples: id, event, time_ns, pid, tid, comm, cpu, period, region, symbol, dso, stack_id\n\n"
            "stacks: id, parent_id, last_id, depth, frame_id, function_id\n\n"
            "frames: id, symbol, dso, kind, is_kernel, file, line\n\n"
            "threads: pid, tid, comm, wall_ns, running_ns, runnable_ns, blocked_ns\n\n"
            "waits: sample_id, start_ns, duration_ns, pid, tid, comm, cause, symbol, system_call, stack_id, waker_tid, "
            "waker_comm, waker_symbol, waker_stack_id\n\n"
            "calls: id, region, start_ns, end_ns, duration_ns, pid, tid, comm, ending\n\n"
            "fields: sample_id, name, value\n\n"
            "events: name, unit, samples, period\n\n"
            "ledger: code, subject, count, total, message, remedy\n\n"
            "short(symbol) leaves out parameters and template arguments, and folded(stack_id) gives a stack as text.",
            "hodo query 'SELECT symbol, sum(period) FROM samples GROUP BY symbol ORDER BY 2 DESC LIMIT 10'\n"
            "hodo query -i run.data --format csv 'SELECT * FROM waits ORDER BY duration_ns DESC'"};
  }

  void declare(Flags& flags) override {
    replay_.declare(flags);
    result_.declare(flags);
    add_event_flag(flags, replay_.query.filter);
    add_filter_flags(flags, replay_.query.filter);
    flags.operands(statements_);
  }

  int run() override {
    if (statements_.size() != 1)
      throw UsageError{"'hodo query' takes the SQL as one word", "",
                       "put it in quotes, and name the recording with -i"};
    auto out = result_.open();
    auto session = replay_.open();
    if (session->recording().may_have_kernel_addresses()) out.keep_private();
    const Format format = result_.format();
    const auto view = (format == Format::json  ? output::rows_json_view
                       : format == Format::csv ? output::rows_csv_view
                                               : output::rows_text_view)(out);
    std::unique_ptr<sql::Database> database{new sql::Database{open_database(*session, replay_.query)}};
    database->run(statements_[0], [&](auto names) { view->begin(names); }, [&](auto values) { view->add(values); });
    const Ledger ledger = database->ledger();
    leave_to_exit(std::pair{std::move(session), std::move(database)});
    return deliver(out, ledger, replay_.strict, [&] { view->finish(ledger); });
  }

 private:
  ReplayFlags replay_;
  ResultFlags result_;
  std::vector<std::string> statements_;
};

}  // namespace

std::unique_ptr<Command> make_query_command() { return std::make_unique<QueryCommand>(); }

}  // namespace hodo::cli
