#pragma once

#include <algorithm>
#include <hodo/error.hpp>
#include <string_view>
#include <vector>

namespace hodo {

/// The warnings that travel with a result into every output. Each stage adds to it; each warning appears once.
/// Codes are lower-case words joined by hyphens, and are listed in docs/ledger.md.
class Ledger {
 public:
  void add(Warning warning) {
    if (std::find(warnings_.begin(), warnings_.end(), warning) == warnings_.end()) {
      warnings_.push_back(std::move(warning));
    }
  }
  void merge(const Ledger& other) {
    for (const auto& warning : other.warnings_) add(warning);
  }

  [[nodiscard]] bool has(std::string_view code) const {
    return std::any_of(warnings_.begin(), warnings_.end(), [&](const Warning& entry) { return entry.code == code; });
  }
  [[nodiscard]] bool empty() const { return warnings_.empty(); }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

 private:
  std::vector<Warning> warnings_;
};

}  // namespace hodo
