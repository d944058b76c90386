#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/cpu_models.hpp"
#include "events/table_event.hpp"

namespace hodo::events {

/// libpfm4's events for one PMU, of this CPU or any other that the installed library knows.
/// The library is loaded by the first call that needs it; static builds go without.
class LibpfmTable {
 public:
  /// With `is_this_cpu`, a model that we do not know gets whatever the library detects.
  [[nodiscard]] static std::optional<LibpfmTable> of_core(const CoreModel& model, bool is_this_cpu);
  /// One table for each kind of unit.
  [[nodiscard]] static std::vector<LibpfmTable> of_uncore(const CoreModel& model);

  /// The library's name for the PMU, such as "skx", or "skx_unc_imc0" for all memory channels.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The event, or event and unit mask, that has this spelling key.
  [[nodiscard]] std::optional<TableEvent> find(std::string_view key) const;
  /// Anything that the library can encode: several unit masks, default ones, its own attributes.
  [[nodiscard]] std::optional<TableEvent> encode(std::string_view specification) const;
  /// Each event with each of its unit masks.
  [[nodiscard]] std::vector<TableEvent> all(const EventChooser& wanted) const;

 private:
  LibpfmTable(std::string name, std::string kernel_pmu, int first_event)
      : name_{std::move(name)}, kernel_pmu_{std::move(kernel_pmu)}, first_event_{first_event} {}

  [[nodiscard]] std::string terms_for(const std::vector<std::uint64_t>& codes) const;

  std::string name_;
  std::string kernel_pmu_;
  int first_event_;
};

}  // namespace hodo::events
