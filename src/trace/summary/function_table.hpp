#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <mutex>
#include <string_view>
#include <tuple>
#include <vector>

#include "pt/code.hpp"
#include "trace/summary/call_stack.hpp"

namespace hodo::trace {

/// Gives functions dense ids that hold across processes and workers. A function is its name within its module, so the
/// part that a compiler moved to NAME.cold stays with it; one without a name is its place in the module.
class FunctionTable {
 public:
  /// Thread-safe.
  [[nodiscard]] Landing landing_at(const pt::CodeSource& code, pt::Address address);
  /// By id, once the workers are done.
  [[nodiscard]] const std::vector<pt::FunctionName>& names() const { return names_; }

 private:
  std::mutex mutex_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::uint64_t>, std::uint32_t> ids_;
  std::vector<pt::FunctionName> names_;
};

/// One worker's memory of the table's answers.
class LandingCache {
 public:
  explicit LandingCache(FunctionTable& table) : table_{&table}, entries_(std::size_t{1} << index_bits) {}

  [[nodiscard]] Landing at(const pt::CodeSource& code, pt::Address address) {
    const auto key = address ^ reinterpret_cast<std::uintptr_t>(&code);
    Entry& entry = entries_[(key * 0x9e3779b97f4a7c15ULL) >> (64U - index_bits)];
    if (entry.address != address || entry.code != &code) [[unlikely]] {
      entry = {address, &code, table_->landing_at(code, address)};
    }
    return entry.landing;
  }

 private:
  static constexpr unsigned index_bits = 15;
  struct Entry {
    pt::Address address = 0;
    const pt::CodeSource* code = nullptr;
    Landing landing;
  };

  FunctionTable* table_;
  std::vector<Entry> entries_;
};

}  // namespace hodo::trace
