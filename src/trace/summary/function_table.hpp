#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/core/hash_map.hpp"
#include "pt/code.hpp"
#include "pt/leg.hpp"

namespace hodo::trace {

/// Gives functions dense numbers that hold across processes and workers. A function is its name within its module, so
/// the part that a compiler moved to NAME.cold stays with it; one without a name is its place in the module.
/// Thread-safe.
class FunctionTable {
 public:
  [[nodiscard]] pt::FunctionNumbers::Function add(pt::FunctionName function);
  [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] pt::FunctionName name_of(std::uint32_t number) const;

 private:
  mutable std::mutex mutex_;
  HashMap<std::tuple<std::string_view, std::string_view, std::uint64_t>, std::uint32_t> numbers_;
  std::vector<pt::FunctionName> names_;
  std::atomic<std::size_t> size_ = 0;
};

/// One worker's memory of the table's answers.
class FunctionCache final : public pt::FunctionNumbers {
 public:
  explicit FunctionCache(FunctionTable& table) : table_{&table} {}

  [[nodiscard]] Function function_at(const pt::CodeSource& code, pt::Address address) override;

  /// For addresses that recur.
  [[nodiscard]] pt::Landing landing_at(const pt::CodeSource& code, pt::Address address) {
    KnownAddress& known = addresses_[slot_of(address ^ reinterpret_cast<std::uintptr_t>(&code), address_bits)];
    if (known.address != address || known.code != &code) [[unlikely]] {
      known = {address, &code, function_at(code, address).landing_at(address)};
    }
    return known.landing;
  }

 private:
  static constexpr unsigned address_bits = 15;
  static constexpr unsigned function_bits = 11;
  struct KnownAddress {
    pt::Address address = 0;
    const pt::CodeSource* code = nullptr;
    pt::Landing landing;
  };
  struct KnownFunction {
    const pt::CodeSource* code = nullptr;
    Function function;
  };

  [[nodiscard]] static std::size_t slot_of(std::uint64_t key, unsigned bits) {
    return key * 0x9e3779b97f4a7c15ULL >> (64U - bits);
  }

  FunctionTable* table_;
  std::vector<KnownAddress> addresses_{std::size_t{1} << address_bits};
  std::vector<KnownFunction> functions_{std::size_t{1} << function_bits};
};

}  // namespace hodo::trace
