#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "diff/noise.hpp"

namespace hodo::diff {

/// The files of each side: one for each run.
struct Sides {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

enum class Age : std::uint8_t { old, recent };

enum class RowKind { total, function, count, metric, region };

/// A function that only the old runs have, and that a new one of like weight may be the same as.
struct Predecessor {
  std::string name;
  double before = 0;
  bool significant = false;  ///< The change from it to the new function.
};

/// One quantity, as the mean of each side's runs.
struct Row {
  RowKind kind = RowKind::function;
  std::string name;
  std::string event;   ///< What is counted in the function or region.
  std::string binary;  ///< Of a function.
  std::string unit;
  std::optional<double> before;  ///< Absent if that side did not measure it. A function without samples has 0.
  std::optional<double> after;
  std::optional<double> margin;  ///< The largest change that noise explains.
  bool significant = false;
  bool is_cost = true;  ///< More is worse, so the gate looks at it.
  double share = 1;     ///< Of its event's total, on the side where that is larger.
  std::optional<Predecessor> predecessor;

  [[nodiscard]] std::optional<double> change() const;
  /// The change, counted from the predecessor if there is one.
  [[nodiscard]] double growth() const;
  /// Absent also when there was none of it before.
  [[nodiscard]] std::optional<double> change_percent() const;
  /// Sets both means, the margin and the significance.
  void settle(const Series& series, Verdict verdict);
};

struct Gate {
  double percent = 0;
  double least_share = 0.01;  ///< Smaller functions never fail it.

  [[nodiscard]] bool is_failed_by(const Row& row) const;
};

struct Comparison {
  Sides files;
  std::size_t runs_before = 0;
  std::size_t runs_after = 0;
  /// For recordings, each event's total and then its functions, the largest change first.
  std::vector<Row> rows;
  Ledger ledger;
  std::vector<std::pair<std::string, int>> exit_statuses;  ///< Of the files that state one.
  /// Why these runs could hide a regression. No gate passes then.
  std::optional<Finding> blind_spot;

  [[nodiscard]] std::vector<const Row*> failures(const Gate& gate) const;
  [[nodiscard]] bool fails(const Gate& gate) const { return blind_spot || !failures(gate).empty(); }
  void add_blind_spot(const Finding& warning);
  /// Takes over a file's warnings, each once for its side, with the name of the first file that had it. A run that
  /// lacks part of what happened is a blind spot.
  void add_warnings_of(const std::string& file, Age age, const Ledger& its_ledger);
  /// Runs that were all ended after some time can be compared, but not with one that ran to its end.
  void note_ending(const std::string& file, bool was_cut_short);
  /// Call it once all rows and files are in. A change that a run's missing part would explain is not significant.
  void finish();

  struct SideFindings {
    std::map<std::pair<std::string, std::string>, Finding> by_code_and_subject;
    bool is_partial = false;
  };
  std::string first_cut_short{};
  bool has_whole_run = false;
  std::array<SideFindings, 2> sides{};  ///< By Age.
};

}  // namespace hodo::diff
