#pragma once

#include <initializer_list>
#include <string>

#include "base/ledger.hpp"
#include "cli/flags.hpp"

namespace hodo::cli {

enum class Format { text, json, csv };

void add_input_flag(Flags& flags, std::string& path);
void add_output_flag(Flags& flags, std::string& path);
void add_format_flag(Flags& flags, Format& format);
/// `count` starts as `default_thread_count()`.
void add_threads_flag(Flags& flags, unsigned& count);
void add_strict_flag(Flags& flags, bool& strict);

/// Ends a command: prints each warning to standard error, and gives exit_gate_failed if there is one and `strict`.
int finish(const Ledger& ledger, bool strict);

/// One line on standard error, such as which event was chosen.
void notice(std::string_view message);

/// "hodo: KIND: MESSAGE" and the remedy on standard error, wrapped to the terminal.
void print_diagnostic(std::string_view kind, std::string_view message, std::string_view remedy);

}  // namespace hodo::cli
