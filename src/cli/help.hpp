#pragma once

#include <span>
#include <string>

#include "base/io/output.hpp"
#include "cli/command.hpp"

namespace hodo::cli {

/// "-i, --input FILE"
[[nodiscard]] std::string flag_synopsis(const Flags::Entry& entry);

[[nodiscard]] std::vector<std::string_view> paragraphs_of(std::string_view text);

void write_overview(Output& out);
void write_command_help(Output& out, std::string_view name, const Help& help, const Flags& flags);

}  // namespace hodo::cli
