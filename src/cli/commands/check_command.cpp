#include "base/io/output.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "output/report/account.hpp"

namespace hodo::cli {
namespace {

class CheckCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Say how far a recording can be trusted", "[FLAGS]",
            "Prints the ledger of a perf.data file: its records, what was lost or throttled, which addresses have no "
            "name, and which stacks end early. Each warning has a cause and a remedy.",
            "hodo check\nhodo check -i run.data --strict --format json"};
  }

  void declare(Flags& flags) override {
    replay_.default_itrace = "e";
    replay_.declare(flags);
    result_.declare(flags);
  }

  int run() override {
    replay_.query.columns.inlined = false;
    if (replay_.options.itrace) replay_.options.itrace->optional = true;
    replay_.options.session.waits = replay::SessionOptions::Waits::never;
    auto out = result_.open();
    const auto session = replay_.open();
    const auto account = session->check(replay_.query.columns);
    const auto write = [&] {
      switch (result_.format()) {
        case Format::text: return output::write_account_text(out, session->recording(), account);
        case Format::json: return output::write_account_json(out, session->recording(), account);
        case Format::csv: return output::write_account_csv(out, session->recording(), account);
      }
    };
    if (result_.format() != Format::text || !result_.path.empty())
      return deliver(out, account.ledger, replay_.strict, write);
    // The text ends in the warnings already, unless its reader stops before them.
    if (deliver(out, {}, /*strict=*/false, write) == exit_ok) return gate_status(account.ledger, replay_.strict);
    return finish(account.ledger, replay_.strict) == exit_gate_failed ? exit_gate_failed : exit_closed_pipe;
  }

 private:
  ReplayFlags replay_;
  ResultFlags result_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace hodo::cli
