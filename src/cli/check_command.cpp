#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/replay_flags.hpp"
#include "output/account.hpp"
#include "replay/session.hpp"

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
    add_output_flag(flags, output_);
    add_format_flag(flags, format_);
  }

  int run() override {
    replay_.options.detail.inlined = false;
    if (replay_.options.itrace) replay_.options.itrace->optional = true;
    replay_.options.waits = false;
    auto out = Output::open(output_);
    const auto session = replay_.open();
    session->count_samples();
    const auto account = session->account();
    switch (format_) {
      case Format::text: output::write_account_text(out, *session, account); break;
      case Format::json: output::write_account_json(out, *session, account); break;
      case Format::csv: output::write_account_csv(out, *session, account); break;
    }
    out.commit();
    // The text ends in the warnings already.
    if (format_ != Format::text || !output_.empty()) return finish(account.ledger, replay_.strict);
    return replay_.strict && !account.ledger.empty() ? exit_gate_failed : exit_ok;
  }

 private:
  ReplayFlags replay_;
  std::string output_;
  Format format_ = Format::text;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace hodo::cli
