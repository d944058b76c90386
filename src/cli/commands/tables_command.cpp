#include <fmt/core.h>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "cli/command.hpp"
#include "cli/table_source.hpp"
#include "events/installation.hpp"

namespace hodo::cli {
namespace {

constexpr std::string_view intels_tables = "https://github.com/intel/perfmon/archive/refs/heads/main.tar.gz";
constexpr std::string_view perfs_tables = "https://github.com/torvalds/linux/archive/refs/heads/master.tar.gz";

class TablesCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Install the vendor's event tables for this CPU",
            .usage = "[FLAGS] FOLDER | ARCHIVE | --download",
            .description =
                "Copies this CPU's events and metrics into $XDG_DATA_HOME/hodo/tables (by default under "
                "~/.local/share), where every command then finds them. The source is Intel's perfmon repository, or "
                "Linux's source or its folder tools/perf/pmu-events, which also covers AMD and Arm. Only --download "
                "uses the network.",
            .examples =
                "hodo tables /usr/src/linux-source-6.12.tar.xz\n"
                "hodo tables ~/perfmon\n"
                "hodo tables --download"};
  }

  void declare(Flags& flags) override {
    flags.optional_value(
        "--download", "URL", [this](const std::string& text) { address_ = text; },
        "Fetch an archive with curl (default: Intel's repository, or Linux's source for other CPUs)");
    flags.option("--cpuid", "ID", cpu_id_,
                 "Install for this CPU, such as AuthenticAMD-25-11-1, and not for this machine's");
    flags.operands(paths_);
  }

  int run() override {
    if (paths_.size() + (address_ ? 1 : 0) != 1)
      throw UsageError{"cannot install tables", "one source is needed",
                       "name a folder or an archive, or give --download"};
    const auto machine =
        cpu_id_.empty() ? events::Machine::host() : events::Machine::named(events::CpuId::parse(cpu_id_));
    TableSource source;
    if (address_) {
      if (address_->empty()) address_ = machine.cpu_id().is_intel() ? intels_tables : perfs_tables;
      notice(fmt::format("downloading {}", *address_));
      paths_.push_back(source.download(*address_));
    }
    const auto done = events::install_tables(machine, source.open(paths_.front()));
    notice(fmt::format("installed {} in {} to {}", counted(done.events, "event"), counted(done.files, "file"),
                       done.folder));
    return exit_ok;
  }

 private:
  std::vector<std::string> paths_;
  std::optional<std::string> address_;
  std::string cpu_id_;
};

}  // namespace

std::unique_ptr<Command> make_tables_command() { return std::make_unique<TablesCommand>(); }

}  // namespace hodo::cli
