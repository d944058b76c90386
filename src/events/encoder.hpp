#pragma once

#include <span>
#include <string>
#include <string_view>

#include "events/event.hpp"
#include "events/generic_events.hpp"
#include "events/machine.hpp"
#include "events/syntax.hpp"
#include "events/table_event.hpp"

namespace hodo::events {

/// Builds one EncodedEvent, a PMU at a time. A mistake in what the user typed throws; what the machine
/// lacks makes the event unsupported.
class Encoder {
 public:
  Encoder(const Machine& machine, std::string_view typed, std::span<const std::string> caller_terms = {});

  /// On every core type, or only on `core`.
  void add_generic(const GenericEvent& generic, const Pmu* core = nullptr);
  void add_kernel_event(EventKind kind, const perf_event_attr& attr, std::string_view pmu_name);
  /// With no term set yet.
  void add_blank(const Pmu& pmu);
  void add_alias(const Pmu& pmu, const PmuAlias& alias);
  void add_table_event(const Pmu& pmu, const TableEvent& entry);
  /// The first reason given is kept.
  void refuse(std::string reason);

  /// Applies the user's terms to all that was added, over whatever an alias or table had set.
  void apply(std::span<const Term> terms);
  /// Sets the counter mask to 1 where it is 0.
  void raise_threshold();

  [[nodiscard]] bool empty() const { return event_.encodings.empty() && event_.is_supported(); }
  [[nodiscard]] EncodedEvent finish() &&;

 private:
  struct Draft {
    const Pmu* pmu = nullptr;                  ///< Null where there is no PMU to ask for formats.
    std::vector<std::string> open_parameters;  ///< Terms that an alias leaves to the user ("core=?").
  };

  void add(const Pmu* pmu, Encoding encoding);
  void apply_definition(std::string_view terms);
  bool apply_event_term(const Term& term);
  bool apply_field(std::size_t index, const Term& term);
  [[nodiscard]] std::uint64_t number_of(const Term& term) const;
  [[nodiscard]] UsageError unknown_term(const Term& term, const Pmu* pmu) const;

  const Machine& machine_;
  std::string typed_;
  std::span<const std::string> caller_terms_;
  EncodedEvent event_;
  std::vector<Draft> drafts_;  ///< One for each of the event's encodings.
};

/// The PMUs that count the events which a table gives to `pmu`.
[[nodiscard]] std::vector<const Pmu*> pmus_of_table(const Machine& machine, std::string_view pmu);

/// Why there is no PMU of this name, for EncodedEvent::unsupported.
[[nodiscard]] std::string missing_pmu_reason(const Machine& machine, std::string_view pmu);

}  // namespace hodo::events
