// The flags that mean the same in every command that has them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/output.hpp"
#include "cli/flags/flags.hpp"

namespace hodo::cli {

enum class Format : std::uint8_t { text, json, csv };
inline constexpr std::string_view format_names = "text|json|csv";

/// -o and --format.
struct ResultFlags {
  std::string path;
  std::optional<Format> chosen_format;

  void declare(Flags& flags);
  void declare_format(Flags& flags);
  /// Without --format, a file's name that ends in .json or .csv chooses it.
  [[nodiscard]] Format format() const;
  [[nodiscard]] Output open() const { return Output::open(path); }
};

inline constexpr std::string_view default_input = "perf.data";

void add_input_flag(Flags& flags, std::string& path);
void add_output_flag(Flags& flags, std::string& path);
/// `count` starts as `default_thread_count()`.
void add_threads_flag(Flags& flags, unsigned& count);
void add_strict_flag(Flags& flags, bool& strict);
void add_event_path_flag(Flags& flags, std::string& folder);
/// --wait-children and --with-children.
void add_children_flags(Flags& flags, bool& waits_for_them, bool& takes_earlier_ones);
/// -M
void add_groups_flag(Flags& flags, std::vector<std::string>& groups);

/// For a result that is not text. Throws a UsageError that names `what` if `out` is a terminal.
void refuse_terminal(const Output& out, std::string_view what);

}  // namespace hodo::cli
