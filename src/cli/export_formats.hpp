// What each format of `hodo export` reads of its input.
#pragma once

#include <span>

#include "base/io/output.hpp"
#include "cli/flags/replay_flags.hpp"
#include "results/result.hpp"

namespace hodo::cli {

struct ExportFlags {
  ReplayFlags replay;

  bool full_detail = false;
  bool with_arguments = false;
  bool with_source = false;
  std::string earlier;
  std::optional<std::chrono::nanoseconds> min_duration;
};

struct ExportJob;

struct ExportFormat {
  std::string_view name;
  std::string_view endings;  ///< Of file names that choose it without --to.
  bool is_binary = false;
  /// Each is null if the format cannot hold that kind of input.
  Ledger (*from_recording)(ExportJob&) = nullptr;
  void (*from_counts)(Output&, const results::StatResult&, std::string_view title) = nullptr;
};

[[nodiscard]] std::span<const ExportFormat> export_formats();

/// The format must be one for recordings.
[[nodiscard]] Ledger export_recording(const ExportFormat& format, const ExportFlags& flags, Output& out);

}  // namespace hodo::cli
