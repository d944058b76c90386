#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/symbol.hpp"

namespace hodo::symbols {

/// Symbols by address. Among aliases it picks the name that perf picks, so that reports agree.
class SymbolTable {
 public:
  /// In rising order of preference.
  enum class Rank : std::uint8_t { label, weak, local, global };
  struct Entry : Symbol {
    Rank rank = Rank::global;
    bool open_ended = false;      ///< It has no size of its own: it ends at the next symbol, or after `size` at most.
    std::uint32_t enclosing = 0;  ///< One more than the index of an earlier symbol that covers `start`.
    mutable std::uint32_t preferred = 0;  ///< In the last of some aliases: one more than the index of the best.
  };

  SymbolTable() = default;
  explicit SymbolTable(std::vector<Entry> entries);

  /// Thread-safe.
  [[nodiscard]] const Symbol* at(std::uint64_t address) const;
  /// In order of address, aliases too.
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

 private:
  [[nodiscard]] const Entry& best_alias(std::size_t last) const;

  std::vector<Entry> entries_;
};

}  // namespace hodo::symbols
