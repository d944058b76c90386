#pragma once

#include <memory>

#include "events/resolver.hpp"

namespace hodo::events {

/// A resolver for this machine. Reading sysfs and the tables takes milliseconds, and some programs make event sets by
/// the thousand. So what one has learnt passes to the next, for up to a second.
class HostResolver {
 public:
  HostResolver();
  HostResolver(const HostResolver&) = delete;
  HostResolver& operator=(const HostResolver&) = delete;
  ~HostResolver();

  [[nodiscard]] const Resolver& get() const;

  struct Learnt;

 private:
  std::unique_ptr<Learnt> learnt_;
};

}  // namespace hodo::events
