#pragma once

#include <memory>
#include <string>

#include "analysis/open.hpp"
#include "cli/flags/flags.hpp"

namespace hodo::cli {

/// What every command that reads a recording takes: -i, --threads, --strict, --no-inline, --max-stack, --itrace and
/// where binaries are.
struct ReplayFlags {
  std::string input;
  analysis::OpenOptions options;
  replay::Query query;
  bool strict = false;
  bool is_sure_to_name_kernel = false;
  /// The letters that apply without --itrace, and after a bare one. Set them before `declare`.
  std::string_view default_itrace = trace::report_itrace;
  std::string_view bare_itrace = trace::bare_itrace;

  void declare(Flags& flags);
  /// The same without -i, for commands that name their recordings otherwise.
  void declare_options(Flags& flags);
  /// As --itrace=LETTERS.
  void set_itrace(std::string_view letters);
  [[nodiscard]] std::unique_ptr<replay::Session> open() const { return open(input); }
  [[nodiscard]] std::unique_ptr<replay::Session> open(const std::string& path) const;
};

/// -c/--comms, -d/--dsos, -S/--symbols, --region, --pid, --tid, -C/--cpu and --time.
void add_filter_flags(Flags& flags, replay::FilterOptions& filter, bool with_cpus = true);
/// Of those, the ones that choose threads and times.
void add_thread_filter_flags(Flags& flags, replay::FilterOptions& filter);
/// -e/--event.
void add_event_flag(Flags& flags, replay::FilterOptions& filter);

}  // namespace hodo::cli
