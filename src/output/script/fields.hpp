#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/events.hpp"

namespace hodo::output::script {

enum class Field : std::uint8_t {
  comm,
  pid,
  tid,
  cpu,
  misc,
  time,
  period,
  event,
  trace,
  addr,
  data_src,
  weight,
  ins_lat,
  retire_lat,
  ip,
  sym,
  symoff,
  dso,
  dsoff,
  srcline,
  iregs,
  uregs,
  brstack,
  brstacksym,
  phys_addr,
  data_page_size,
  code_page_size,
  // For samples from a processor trace.
  flags,
  callindent,
  insn,
  insnlen,
  disasm,
  synth,
  ipc,
};

class FieldSet {
 public:
  constexpr FieldSet() = default;
  constexpr FieldSet(std::initializer_list<Field> fields) {
    for (const Field field : fields) set(field, true);
  }

  [[nodiscard]] constexpr bool has(Field field) const { return (bits_ >> raw(field) & 1) != 0; }
  [[nodiscard]] constexpr bool has_any(FieldSet others) const { return (bits_ & others.bits_) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  constexpr void set(Field field, bool on) {
    bits_ = (bits_ & ~(1ULL << raw(field))) | std::uint64_t{on} << raw(field);
  }

 private:
  std::uint64_t bits_ = 0;
};

/// What the user's -F flags ask for: "comm,tid", "+pid,-period", or either after a kind of event, as in "trace:".
class FieldChoice {
 public:
  /// Throws a UsageError that names what is unknown.
  void add(std::string_view text);

  [[nodiscard]] bool is_changed() const { return !changes_.empty(); }
  /// The fields to print for an event, less those that it did not record.
  [[nodiscard]] FieldSet for_event(const perfdata::Event& event) const;
  /// Whether any of the events is printed with one of these.
  [[nodiscard]] bool shows(std::span<const perfdata::Event* const> events, FieldSet wanted) const;
  /// Throws if the user listed a field that none of the events recorded.
  void require_recorded(std::span<const perfdata::Event* const> events, bool as_perf = false) const;

 private:
  struct Change {
    std::optional<std::uint32_t> event_type;
    bool replaces = false;
    std::vector<std::pair<Field, bool>> fields;
  };

  std::vector<Change> changes_;
};

}  // namespace hodo::output::script
