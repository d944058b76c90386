#include <fmt/format.h>

#include "base/core/error.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/manual_pages.hpp"

namespace hodo::cli {
namespace {

class ManualCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Write the manual pages or a shell's completions", "--pages FOLDER | --completion bash|zsh",
            "Installing hodo installs both. This is for running it from a build folder.",
            "source <(hodo manual --completion bash)\nhodo manual --pages . && man ./hodo-stat.1"};
  }

  void declare(Flags& flags) override {
    flags.option("--pages", "FOLDER", folder_, "Write hodo.1, and a page for each command, here");
    flags.option("--completion", "bash|zsh", shell_, "Write the completion script for this shell");
    add_output_flag(flags, output_);
  }

  int run() override {
    if (!folder_.empty()) {
      write_manual_pages(folder_);
      return exit_ok;
    }
    if (shell_ != "bash" && shell_ != "zsh") {
      throw UsageError{"nothing to write", "", "give --pages FOLDER, --completion bash or --completion zsh"};
    }
    auto out = Output::open(output_);
    shell_ == "bash" ? write_bash_completion(out) : write_zsh_completion(out);
    out.commit();
    return exit_ok;
  }

 private:
  std::string folder_;
  std::string shell_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_manual_command() { return std::make_unique<ManualCommand>(); }

}  // namespace hodo::cli
