#pragma once

#include <optional>

#include "kernel/guard.hpp"
#include "probes/sites.hpp"

namespace hodo::probes {

/// One tracepoint for any number of uprobes, whose field "place" tells them apart. It touches a process only while an
/// event is open on that. The kernel's simpler `uprobe` PMU would make the target's fork() fail.
class UprobeEvent {
 public:
  /// Nothing unless this user may define uprobes.
  [[nodiscard]] static UniqueFd open_definitions(const std::string& tracefs);

  UprobeEvent(UniqueFd definitions, const std::string& tracefs);
  UprobeEvent(const UprobeEvent&) = delete;
  UprobeEvent& operator=(const UprobeEvent&) = delete;
  /// All events on it must be closed.
  ~UprobeEvent();

  /// Throws an Error.
  void add(const Site& site, std::size_t place) const;
  /// Within the folder "events".
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  UniqueFd definitions_;
  std::string name_;
  std::string removal_;
  kernel::Guard guard_;
};

}  // namespace hodo::probes
