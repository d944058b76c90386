#pragma once

#include "cli/flags.hpp"
#include "recorder/settings.hpp"

namespace hodo::cli {

/// -p, -t, -a, -C
void add_scope_flags(Flags& flags, recorder::Scope& scope);
/// -e, -F, -c, -g, -m and what else a sample holds.
void add_sample_flags(Flags& flags, recorder::Settings& settings);
/// When sampling starts and ends.
void add_timing_flags(Flags& flags, recorder::Settings& settings);
/// Programmed periods, companions, tags and sets.
void add_programming_flags(Flags& flags, recorder::Settings& settings);

/// Throws UsageError for flags that contradict each other, or that name nothing to record.
void check_settings(const recorder::Settings& settings);

}  // namespace hodo::cli
