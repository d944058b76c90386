#include "analysis/annotate.hpp"
#include "base/core/error.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "output/report/annotation.hpp"

namespace hodo::cli {
namespace {

class AnnotateCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Show a function's source lines and instructions with their shares", "[FLAGS] [SYMBOL]",
            "Lists the source lines of a function by their share of its samples, and then its x86 disassembly. SYMBOL "
            "may lack its parameters, template arguments and namespace; every function that fits is shown. Without it, "
            "the function with the most samples is.",
            "hodo annotate\nhodo annotate -i run.data parse_header\nhodo annotate --format json 'Parser::next(int)'"};
  }

  void declare(Flags& flags) override {
    replay_.declare(flags);
    result_.declare(flags);
    add_event_flag(flags, replay_.query.filter);
    add_filter_flags(flags, replay_.query.filter);
    flags.option("-s,--symbol", "SYMBOL", names_, "Another way to name the function");
    flags.choice("-M,--disassembler-style", "att|intel", syntax_, "The syntax of instructions (default: att)");
    flags.flag("--full-names", full_names_, "Show names with their parameters and template arguments");
    flags.flag("--stdio", [] {}, "Accepted for perf's sake; always so");
    flags.operands(names_);
  }

  int run() override {
    if (names_.size() > 1)
      throw UsageError{"more than one symbol is named", "", "name one, in quotes if it holds spaces"};

    auto out = result_.open();
    const auto session = replay_.open();
    if (session->recording().may_have_kernel_addresses()) out.keep_private();
    const auto annotation =
        analysis::Annotator{*session, replay_.query, syntax_}.annotate(names_.empty() ? "" : names_[0]);
    return deliver(out, annotation.ledger, replay_.strict, [&] {
      switch (result_.format()) {
        case Format::text: return output::write_annotation_text(out, annotation, full_names_);
        case Format::json: return output::write_annotation_json(out, annotation);
        case Format::csv: return output::write_annotation_csv(out, annotation);
      }
    });
  }

 private:
  ReplayFlags replay_;

  std::vector<std::string> names_;
  ResultFlags result_;
  pt::Syntax syntax_ = pt::Syntax::att;
  bool full_names_ = false;
};

}  // namespace

std::unique_ptr<Command> make_annotate_command() { return std::make_unique<AnnotateCommand>(); }

}  // namespace hodo::cli
