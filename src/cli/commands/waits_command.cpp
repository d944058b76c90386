#include <fmt/core.h>

#include "analysis/waits.hpp"
#include "cli/command.hpp"
#include "cli/empty_profile.hpp"
#include "cli/flags/wait_view_flags.hpp"
#include "cli/leave_to_exit.hpp"

namespace hodo::cli {
namespace {

class WaitsCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Show what a recording's threads waited for, and who ended the waits",
            .usage = "[FLAGS]",
            .description =
                "Groups the time that threads spent off their CPUs by the program's own function and by cause: lock, "
                "sleep, file, network, child, "
                "or runnable for want of a CPU. It reads the recordings of 'hodo record --off-cpu' and 'perf sched "
                "record'.",
            .examples =
                "hodo record --off-cpu -p 1234 --duration 10s && hodo waits\n"
                "hodo waits --region request\n"
                "hodo record --off-cpu --command-lines -- make -j8 && hodo waits --critical-path"};
  }

  void declare(Flags& flags) override {
    view_.declare(flags);
    flags.option("--region", "NAMES", view_.replay.query.filter.regions, "Only waits that began in these regions");
    flags.option("-C,--cpu", "LIST", view_.replay.query.filter.cpus, "Only waits on these CPUs");
    flags.bounded("--longest", "N", request_.longest, {0, 100'000}, "How many single waits to list (default 10)");
    flags.flag("--critical-path", request_.critical_path,
               "Follow the wakers back from the end, and show which threads made the run as long as it was");
  }

  int run() override {
    request_.query = view_.replay.query;
    if (request_.critical_path && !request_.query.filter.empty())
      throw UsageError{"--critical-path cannot go with filters", "the path may lead through any thread at any time",
                       "leave them out"};
    request_.lists_threads = view_.result.format() == Format::json;
    auto out = view_.result.open();
    view_.replay.options.itrace.reset();
    auto session = view_.open(out);
    if (!session->has_waits()) {
      throw Error{fmt::format("nothing to show from '{}'", session->recording().name()), "it has no context switches",
                  "record with 'hodo record --off-cpu'"};
    }
    const profile::Waits waits = analysis::sum_waits(*session, request_);
    if (view_.result.format() == Format::text) explain_if_empty(waits.ledger, session->recording().name());
    leave_to_exit(std::move(session));
    return view_.deliver(out, waits, output::write_waits_text, output::write_waits_json, output::write_waits_csv);
  }

 private:
  WaitViewFlags view_;
  analysis::WaitsRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_waits_command() { return std::make_unique<WaitsCommand>(); }

}  // namespace hodo::cli
