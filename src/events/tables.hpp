#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/ledger.hpp"
#include "events/libpfm_table.hpp"
#include "events/machine.hpp"
#include "events/mapfile.hpp"

namespace hodo::events {

/// The vendor events of one machine: Intel's or perf's files, then our own names, then libpfm4. Each part is
/// loaded when a look-up first reaches it.
class Tables {
 public:
  explicit Tables(const Machine& machine) : machine_{machine} {}

  /// By any spelling. A hybrid CPU gives an entry for each core type that has the event.
  [[nodiscard]] std::vector<TableEvent> find(std::string_view name) const;
  /// What only libpfm4 can put together: several unit masks, default ones, its own attributes.
  [[nodiscard]] std::vector<TableEvent> compose(std::string_view specification) const;
  /// Each name once for each PMU. Where Intel's files cover a PMU, libpfm4's names are left out.
  [[nodiscard]] std::vector<TableEvent> all(const EventChooser& wanted) const;

  /// Every name, for suggestions.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// Whether libpfm4 has a PMU of this name for this CPU, as in "skx::" or "skx_unc_imc3::".
  [[nodiscard]] bool has_libpfm_pmu(std::string_view name) const;
  [[nodiscard]] const std::vector<CoreModel>& cores() const;
  /// The rows of mapfile.csv for this CPU.
  [[nodiscard]] const std::vector<MappedFileRow>& intel_files() const;
  /// If one of them is absent, the ledger says so.
  [[nodiscard]] bool can_read(const MappedFileRow& file) const;

  /// Set when neither Intel's files nor libpfm4 describe this model.
  [[nodiscard]] std::optional<Finding> missing_model_warning() const;
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

 private:
  enum class Side { core, uncore };
  struct IntelTable {
    std::vector<TableEvent> events;
    std::unordered_multimap<std::string, std::size_t> by_key;
  };

  [[nodiscard]] std::vector<TableEvent> search(std::string_view name) const;
  [[nodiscard]] const IntelTable& intel(Side side) const;
  [[nodiscard]] std::vector<TableEvent> find_in_files(std::string_view name, Side side) const;
  [[nodiscard]] const std::vector<LibpfmTable>& libpfm(Side side) const;

  const Machine& machine_;
  mutable Ledger ledger_;
  mutable std::map<std::string, std::vector<TableEvent>, std::less<>> found_;
  mutable std::vector<CoreModel> cores_;
  mutable std::optional<std::vector<std::string>> names_;
  mutable std::optional<std::vector<MappedFileRow>> intel_files_;
  mutable std::optional<IntelTable> intel_core_;
  mutable std::optional<IntelTable> intel_uncore_;
  mutable std::optional<std::vector<LibpfmTable>> libpfm_core_;
  mutable std::optional<std::vector<LibpfmTable>> libpfm_uncore_;
};

}  // namespace hodo::events
