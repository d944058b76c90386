#pragma once

#include <optional>

#include "base/io/output.hpp"
#include "diff/comparison.hpp"

namespace hodo::diff {
class StackComparison;
}

namespace hodo::output {

struct DiffStyle {
  std::optional<diff::Gate> gate;
  std::size_t most_functions = 20;  ///< In text, for each event, besides the significant ones. 0 is no limit.
  bool full_names = false;
};

void write_diff_text(Output& out, const diff::Comparison& comparison, const DiffStyle& style);
void write_diff_json(Output& out, const diff::Comparison& comparison, const DiffStyle& style);
void write_diff_csv(Output& out, const diff::Comparison& comparison, const DiffStyle& style);

/// The new stacks, red where they grew and blue where they shrank.
void write_diff_flame_graph(Output& out, const diff::Comparison& comparison, diff::StackComparison& stacks);

/// "parse: cpu-clock 1.00 s -> 1.20 s (+20.0%)"
[[nodiscard]] std::string describe_change(const diff::Row& row);

}  // namespace hodo::output
