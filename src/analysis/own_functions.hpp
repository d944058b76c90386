#pragma once

#include "base/core/hash_map.hpp"
#include "profile/waits.hpp"
#include "store/sample.hpp"

namespace hodo::analysis {

/// Whether a function is of the C library or a language's own runtime, and so not where a reader would look for a
/// cause.
[[nodiscard]] bool is_of_runtime(std::string_view function);

/// Finds the innermost function of a stack that is the program's own. Each worker needs one.
class OwnFunctions {
 public:
  /// Where there is none, the outermost one of the runtime, or else the first of the kernel. `stack` is not empty.
  [[nodiscard]] const store::Function& of(std::span<const store::ResolvedAddress> stack);
  [[nodiscard]] const store::Function& of(const store::Sample& sample) { return of(stack_of(sample)); }

  [[nodiscard]] static std::span<const store::ResolvedAddress> stack_of(const store::Sample& sample) {
    return sample.stack.empty() ? std::span{&sample.leaf, 1} : sample.stack;
  }

 private:
  [[nodiscard]] const store::Function* own_at(const store::Location& location) {
    const bool is_known = location.index < by_location_.size() && by_location_[location.index];
    return is_known ? *by_location_[location.index] : find_own_at(location);
  }
  [[nodiscard]] const store::Function* find_own_at(const store::Location& location);

  std::vector<std::optional<const store::Function*>> by_location_;
  HashMap<const store::Function*, bool> is_own_;
};

/// A stack that outlives its sample.
class KeptStack {
 public:
  void assign(std::span<const store::ResolvedAddress> stack);
  [[nodiscard]] profile::NamedStack names() const;

 private:
  std::vector<const store::Function*> functions_;
};

/// Sums waits by who ended them.
class WakerSums {
 public:
  struct Identity {
    const store::Function* function = nullptr;
    const store::Comm* comm = nullptr;
    std::string_view interrupt;

    /// Nothing if the waker is not known.
    [[nodiscard]] static std::optional<Identity> of(const store::WaitDetails& wait, OwnFunctions& functions);
    [[nodiscard]] profile::Waker named() const;
  };

  struct Sum {
    Identity who;
    std::uint64_t count = 0;
    std::uint64_t total_ns = 0;
    std::uint64_t max_ns = 0;
    KeptStack stack;

    void add(std::uint64_t wait_ns, std::span<const store::ResolvedAddress> waker_stack, std::uint64_t weight = 1) {
      count += weight;
      total_ns += wait_ns * weight;
      if (wait_ns > std::exchange(max_ns, std::max(max_ns, wait_ns))) stack.assign(waker_stack);
    }
  };

  /// It never moves.
  [[nodiscard]] Sum& of(const Identity& waker);
  void add(const WakerSums& other);
  /// Heaviest first.
  [[nodiscard]] std::vector<profile::Waker> named() const;

 private:
  NodeHashMap<std::tuple<const store::Function*, const store::Comm*, const char*>, Sum> sums_;
};

}  // namespace hodo::analysis
