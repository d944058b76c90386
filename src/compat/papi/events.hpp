// PAPI's codes for events. A preset has a fixed one; any other name gets one when it is first used or listed.
#pragma once

#include <string>
#include <vector>

namespace hodo::papi {

/// One counter's share of an event.
struct Part {
  std::string name;
  long long factor = 1;
  bool takes_domain = true;    ///< Not if its name gives modes, or it has none, or happens only in the kernel.
  bool is_one_counter = true;  ///< Not on a hybrid CPU, where each kind of core has its own.

  /// As `Counters` takes it.
  [[nodiscard]] std::string name_in(int domain) const;
};

// These throw a Failure.
[[nodiscard]] int code_of(const char* name);
/// Throws unless the machine's tables define the event.
[[nodiscard]] std::vector<Part> parts_of(int code);
[[nodiscard]] bool is_countable(int code);
[[nodiscard]] int native_event_count();

}  // namespace hodo::papi
