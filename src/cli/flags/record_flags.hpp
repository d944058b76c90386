#pragma once

#include "cli/flags/flags.hpp"
#include "recorder/settings.hpp"

namespace hodo::cli {

/// -p, -t, -a, -C
void add_scope_flags(Flags& flags, recorder::Scope& scope);
/// -e, -F, -c, -g and -m, which `hodo top` shares.
void add_sample_flags(Flags& flags, recorder::Settings& settings);
/// What else a recording holds: branches, data addresses, waits, its clock and a trace's snapshots.
void add_content_flags(Flags& flags, recorder::Settings& settings);
/// When sampling starts and ends.
void add_timing_flags(Flags& flags, recorder::Settings& settings);
/// Programmed periods, companions, tags and sets.
void add_programming_flags(Flags& flags, recorder::Settings& settings);

/// Throws UsageError for flags that contradict each other, or that name nothing to record.
void check_settings(const recorder::Settings& settings);

}  // namespace hodo::cli
