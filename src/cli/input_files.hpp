#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/flags/flags.hpp"

namespace hodo::cli {

enum class InputKind {
  unseen,  ///< Unreadable, or a pipe, which cannot be looked into without using it up.
  saved_result,
  recording,
  other,
};

[[nodiscard]] InputKind kind_of_input(const std::string& path);

/// The `paths`, with each folder of runs replaced by the files in it. Throws if it has none.
[[nodiscard]] std::vector<std::string> files_named_by(std::span<const std::string> paths);

/// Throws a UsageError if writing an output, or keeping the earlier one as NAME.old, would replace an input, a file in
/// an input folder, or another output.
void refuse_to_replace_inputs(const Flags::Files& files);

}  // namespace hodo::cli
