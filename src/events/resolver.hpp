#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.hpp"
#include "events/event.hpp"
#include "events/machine.hpp"

namespace hodo::events {

class Tables;

/// Turns event names, in perf's, Intel's, libpfm4's, LIKWID's or PAPI's spelling, into encodings.
/// Vendor tables are loaded only when a name needs them. Not to be shared between threads.
class Resolver {
 public:
  /// `machine` must outlive the resolver. `caller_terms` are accepted in any event's /.../ and
  /// handed back in EncodedEvent::caller_terms, such as {"jitter", "call-graph"}.
  explicit Resolver(const Machine& machine, std::vector<std::string> caller_terms = {});
  Resolver(const Machine&& machine, std::vector<std::string> caller_terms = {}) = delete;
  Resolver(Resolver&&) noexcept;
  ~Resolver();

  /// A list such as "cycles:u,{a,b}:k,sched:*". Throws Error, with suggestions, for bad syntax or
  /// a name that no table knows. A name that only this machine lacks is EncodedEvent::unsupported.
  [[nodiscard]] std::vector<EventGroup> resolve_list(std::string_view list) const;

  /// Exactly one event.
  [[nodiscard]] EncodedEvent resolve(std::string_view event) const;

  /// What the user should know about the tables that were needed so far, such as a missing file.
  [[nodiscard]] const Ledger& ledger() const;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Tables& tables() const { return *tables_; }

 private:
  const Machine& machine_;
  std::vector<std::string> caller_terms_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace hodo::events
