#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "output/counts/diagnosis.hpp"
#include "output/counts/verification.hpp"

namespace hodo::cli {
namespace {

class DoctorCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Say what this machine can measure, and why not the rest", "[FLAGS]",
            "Tries each kind of measurement as the current user. For each that fails, it gives the cause and the "
            "smallest remedy. It changes no setting.\n\n"
            "With --verify it counts small loops whose figures are known instead, and says for each event and group "
            "whether this machine counts it truly.",
            "hodo doctor\nhodo doctor --verify\nhodo doctor --format json"};
  }

  void declare(Flags& flags) override {
    flags.flag("--verify", verify_, "Check counts against loops whose figures are known");
    result_.declare(flags);
    add_strict_flag(flags, strict_);
    add_event_path_flag(flags, event_path_);
  }

  int run() override {
    auto out = result_.open();
    const auto machine = events::Machine::host(event_path_);
    if (verify_) return verify(out, events::Resolver{machine});
    const auto diagnosis = counting::diagnose(events::Resolver{machine});
    switch (result_.format()) {
      case Format::text: output::write_diagnosis_text(out, diagnosis); break;
      case Format::json: output::write_diagnosis_json(out, diagnosis); break;
      case Format::csv: output::write_diagnosis_csv(out, diagnosis); break;
    }
    out.commit();
    return exit_ok;
  }

 private:
  int verify(Output& out, const events::Resolver& resolver) const {
    const auto verification = counting::verify_counts(resolver);
    return deliver(out, verification.ledger, strict_, [&] {
      switch (result_.format()) {
        case Format::text: return output::write_verification_text(out, verification);
        case Format::json: return output::write_verification_json(out, verification);
        case Format::csv: return output::write_verification_csv(out, verification);
      }
    });
  }

  bool verify_ = false;
  bool strict_ = false;
  ResultFlags result_;
  std::string event_path_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hodo::cli
