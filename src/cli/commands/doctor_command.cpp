#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "output/counts/diagnosis.hpp"

namespace hodo::cli {
namespace {

class DoctorCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Say what this machine can measure, and why not the rest", "[FLAGS]",
            "Tries each kind of measurement as the current user. For each that fails, it gives the cause and the "
            "smallest remedy. It changes no setting.",
            "hodo doctor\nhodo doctor --format json"};
  }

  void declare(Flags& flags) override {
    result_.declare(flags);
    add_event_path_flag(flags, event_path_);
  }

  int run() override {
    auto out = result_.open();
    const auto machine = events::Machine::host(event_path_);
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
  ResultFlags result_;
  std::string event_path_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hodo::cli
