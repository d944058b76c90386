#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "output/counts/topology.hpp"

namespace hodo::cli {
namespace {

class TopologyCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Show this machine's sockets, cores, caches and memory nodes", "[FLAGS]",
            "Lists the CPUs of each, as the kernel describes them. A virtual machine shows what its hypervisor claims. "
            "The names S0 and M0 are those that --pin-threads takes.",
            "hodo topology\nhodo topology --format json"};
  }

  void declare(Flags& flags) override { result_.declare(flags); }

  int run() override {
    auto out = result_.open();
    const auto machine = events::Machine::host();
    const auto parts = events::list_parts(machine.description().sysfs_root, machine.topology());
    switch (result_.format()) {
      case Format::text: output::write_topology_text(out, machine, parts); break;
      case Format::json: output::write_topology_json(out, machine, parts); break;
      case Format::csv: output::write_topology_csv(out, parts); break;
    }
    out.commit();
    return exit_ok;
  }

 private:
  ResultFlags result_;
};

}  // namespace

std::unique_ptr<Command> make_topology_command() { return std::make_unique<TopologyCommand>(); }

}  // namespace hodo::cli
