#pragma once

#include <memory>
#include <string>

#include "cli/flags.hpp"
#include "replay/filter.hpp"
#include "replay/options.hpp"

namespace hodo::replay {
class Session;
}

namespace hodo::cli {

/// What every command that reads a recording takes: -i, --threads, --strict, --no-inline, --max-stack and where
/// binaries are.
struct ReplayFlags {
  std::string input;
  replay::Options options;
  bool strict = false;

  void declare(Flags& flags);
  /// The same without -i, for commands that name their recordings otherwise.
  void declare_options(Flags& flags);
  [[nodiscard]] std::unique_ptr<replay::Session> open() const { return open(input); }
  [[nodiscard]] std::unique_ptr<replay::Session> open(const std::string& path) const;
};

/// -c/--comms, -d/--dsos, -S/--symbols, --pid, --tid, -C/--cpu and --time.
void add_filter_flags(Flags& flags, replay::FilterOptions& filter);

}  // namespace hodo::cli
