// The counters of an event set, and what they have counted since the last reset.
#pragma once

#include <hodo/counters.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "regions/markers/compat_hooks.h"

namespace hodo::papi {

struct Subject {
  Counters::Scope scope = Counters::Scope::this_thread;
  std::vector<int> ids;
};

class SetCounts {
 public:
  /// Whether this thread could count these at once: PAPI_OK, PAPI_ENOEVNT or PAPI_ECNFLCT.
  [[nodiscard]] static int try_out(const std::vector<std::string>& names);

  /// Throws a Failure.
  SetCounts(const std::vector<std::string>& names, const Subject& subject, bool is_multiplexed);

  void start() { counters_.start(); }
  void stop() { counters_.stop(); }
  /// Returns false if a set that is not multiplexed lost a counter. Until one has, it allocates nothing.
  [[nodiscard]] bool read(std::span<long long> values, bool resets);

  /// The thread that may call `read_quickly`; null if its events need a system call.
  [[nodiscard]] const void* quick_reader() const { return own_ ? owner_ : nullptr; }
  void read_quickly(long long* values) const { hodo_compat_read_counts(own_.get(), own_base_.data(), values); }

  /// For the child of a fork(), which has none of the pages.
  void abandon() { [[maybe_unused]] const auto* left = own_.release(); }

 private:
  struct Reading {
    std::uint64_t raw = 0, enabled_ns = 0, running_ns = 0;
  };
  [[nodiscard]] bool look();

  std::unique_ptr<hodo_compat_counts, void (*)(hodo_compat_counts*)> own_;
  std::vector<long long> own_base_;
  const void* owner_ = __builtin_thread_pointer();
  Counters counters_;  ///< Beside `own_`, these serve other threads.
  bool is_multiplexed_;
  std::vector<std::uint64_t> peeked_;
  std::vector<Reading> now_;
  std::vector<Reading> base_;
};

}  // namespace hodo::papi
