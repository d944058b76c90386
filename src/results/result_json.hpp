// The saved form of a StatResult.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/text/json_writer.hpp"
#include "results/result.hpp"

namespace hodo::results {

void write_result_json(TextBuffer& out, const StatResult& result);

/// Writes a result whose intervals come one by one, so that a long timeline need not be held in memory.
class ResultJsonStream {
 public:
  explicit ResultJsonStream(TextBuffer& out);
  void add(const Interval& interval);
  /// `add_keys` may write more of the outermost object.
  void finish(const StatResult& result, const std::function<void(JsonWriter&)>& add_keys = {});

 private:
  JsonWriter json_;
  bool in_intervals_ = false;
};

/// Writes the "counts" and "metrics" keys into an open object.
void write_values(JsonWriter& json, const Values& values);
/// Writes "over_ranks" and its like.
void write_spreads(JsonWriter& json, const std::vector<Spread>& spreads, const std::string& prefix = {});
/// Writes "ranks", "missing_ranks" and "damaged_files".
void write_merge_summary(JsonWriter& json, const MergeSummary& merged);

/// Whether `text`, the first bytes of a file, may be a saved result rather than a recording.
[[nodiscard]] bool looks_like_result(std::string_view text);
/// Throws an Error that names `file_name` and what is wrong with it. Unknown keys are ignored.
[[nodiscard]] StatResult parse_result(std::string_view text, std::string_view file_name);
[[nodiscard]] StatResult read_result(const std::string& path);

}  // namespace hodo::results
