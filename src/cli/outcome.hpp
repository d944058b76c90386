// How a command ends: its exit status, and what it says on standard error.
#pragma once

#include <csignal>
#include <functional>
#include <string_view>

#include "base/io/output.hpp"
#include "base/ledger.hpp"

namespace hodo::cli {

inline constexpr int exit_ok = 0;
inline constexpr int exit_no_result = 1;
inline constexpr int exit_bad_usage = 2;
inline constexpr int exit_gate_failed = 3;
inline constexpr int exit_closed_pipe = 128 + SIGPIPE;

/// "hodo: KIND: MESSAGE" and the remedy, wrapped to the terminal.
void print_diagnostic(std::string_view kind, std::string_view message, std::string_view remedy);
/// One line, such as which event was chosen.
void notice(std::string_view message);
void print_warnings(const Ledger& ledger);

[[nodiscard]] inline int gate_status(const Ledger& ledger, bool strict) {
  return strict && !ledger.empty() ? exit_gate_failed : exit_ok;
}

/// For a listing of a recording that makes no scan, and so has no other warnings.
[[nodiscard]] int finish_listing(bool is_complete, const std::string& name);

/// Prints the warnings, and gives the exit status that they call for.
[[nodiscard]] int finish(const Ledger& ledger, bool strict);

/// Calls `write`, commits `out` and finishes. A reader that stops early, as `head` does, has still seen part of the
/// result, so it gets the warnings and a failed gate all the same.
[[nodiscard]] int deliver(Output& out, const Ledger& ledger, bool strict, const std::function<void()>& write);

}  // namespace hodo::cli
