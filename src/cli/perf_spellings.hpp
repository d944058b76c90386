// What perf's users and their tools type, and hodo has no flag or command for.
#pragma once

#include "cli/flags/flags.hpp"

namespace hodo::cli {

/// Whether this program was run through a link named "perf".
[[nodiscard]] bool is_called_perf();

/// Adds the rest of perf's flags for that command, which no help shows. Each either asks for nothing that hodo does not
/// do anyway, or is refused with what to use instead.
void add_perfs_flags(std::string_view command, Flags& flags);

/// Where a letter means something else here, translates perf's use of it, or throws a UsageError.
[[nodiscard]] std::vector<std::string> without_perfs_letters(std::string_view command,
                                                             std::span<const std::string> words);

/// Throws a UsageError if it is a command of perf's.
void refuse_perfs_command(std::string_view name);

}  // namespace hodo::cli
