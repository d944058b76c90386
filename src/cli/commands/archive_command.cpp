#include <fmt/format.h>

#include <filesystem>

#include "base/core/error.hpp"
#include "cli/archive_file.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"

namespace hodo::cli {
namespace {

class ArchiveCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Pack a recording with the files that name its addresses", "[FLAGS]",
            "Writes one file that holds the recording, its binaries and their debug files, the kernel's symbols, the "
            "vDSO and any JIT files. Every command reads it with -i, and gives the same result after a rebuild or on "
            "another machine. Run it where the recording was made, before anything is rebuilt.",
            "hodo archive\nhodo archive -i run.data -o run.hodo --sources\nhodo report -i run.hodo"};
  }

  void declare(Flags& flags) override {
    replay_.declare(flags);
    flags.output_file("-o,--output", output_, "Write the archive here (default: the input's name and .archive)");
    flags.flag("--sources", with_sources_, "Also pack the source files of sampled functions, for 'hodo annotate'");
  }

  int run() override {
    if (std::error_code ignored; std::filesystem::is_directory(replay_.input, ignored)) {
      throw Error{fmt::format("cannot archive '{}'", replay_.input), "it is a folder",
                  "if 'perf record --threads' made it, join its parts with 'perf inject -i FOLDER -o FILE'"};
    }
    if (output_.empty()) output_ = fmt::format("{}.archive", replay_.input == "-" ? default_input : replay_.input);

    const auto session = replay_.open();
    notice(write_archive(*session, output_, with_sources_));
    return finish(session->account().ledger, replay_.strict);
  }

 private:
  ReplayFlags replay_;
  std::string output_;
  bool with_sources_ = false;
};

}  // namespace

std::unique_ptr<Command> make_archive_command() { return std::make_unique<ArchiveCommand>(); }

}  // namespace hodo::cli
