#include "events/host_resolver.hpp"

#include <atomic>

#include "base/core/clock.hpp"

namespace hodo::events {

struct HostResolver::Learnt {
  Machine machine;
  Resolver resolver{machine};
  std::uint64_t made_ns = monotonic_ns();
};

namespace {

/// With no lock, it is safe in the child of a fork.
std::atomic<HostResolver::Learnt*> spare_resolver{nullptr};

}  // namespace

HostResolver::HostResolver() : learnt_{spare_resolver.exchange(nullptr)} {
  constexpr std::uint64_t longest_use_ns = 1'000'000'000;
  Machine machine = Machine::host();
  if (!learnt_ || learnt_->machine.description() != machine.description() ||
      monotonic_ns() - learnt_->made_ns > longest_use_ns)
    learnt_ = std::make_unique<Learnt>(std::move(machine));
}

HostResolver::~HostResolver() {
  // Warnings are for the one whose events caused them, and a descriptor must not outlive its user.
  if (learnt_->resolver.ledger().empty() && !learnt_->machine.holds_tracefs())
    learnt_.reset(spare_resolver.exchange(learnt_.release()));
}

const Resolver& HostResolver::get() const { return learnt_->resolver; }

}  // namespace hodo::events
