#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/replay_flags.hpp"
#include "replay/archiver.hpp"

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
    flags.option("-o,--output", "FILE", output_, "Write the archive here (default: the input's name and .archive)");
    flags.flag("--sources", with_sources_, "Also pack the source files of sampled functions, for 'hodo annotate'");
  }

  int run() override {
    if (std::error_code ignored; std::filesystem::is_directory(replay_.input, ignored)) {
      throw Error{fmt::format("cannot archive '{}'", replay_.input), "it is a folder",
                  "if 'perf record --threads' made it, join its parts with 'perf inject -i FOLDER -o FILE'"};
    }
    if (output_.empty()) output_ = fmt::format("{}.archive", replay_.input == "-" ? default_input : replay_.input);
    ::umask(S_IRWXG | S_IRWXO);  // Like a recording, it may hold stack contents and kernel addresses.
    auto out = Output::open(output_);
    refuse_terminal(out, "an archive");

    replay_.options.detail = {.inlined = false, .branches = true};
    const auto session = replay_.open();
    const auto files = replay::collect_files(*session, with_sources_);
    std::uint64_t size = 0;
    const auto write = [&](Bytes bytes) {
      out.write(as_text(bytes));
      size += bytes.size();
    };
    write(session->recording().file());
    symbols::write_archived_files(session->recording().file().size(), files, write);
    out.commit();
    notice(fmt::format("wrote the recording and {} to '{}' ({})", counted(files.size(), "file"), output_,
                       size_text(size)));
    return finish(session->ledger(), replay_.strict);
  }

 private:
  ReplayFlags replay_;
  std::string output_;
  bool with_sources_ = false;
};

}  // namespace

std::unique_ptr<Command> make_archive_command() { return std::make_unique<ArchiveCommand>(); }

}  // namespace hodo::cli
