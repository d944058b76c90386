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
  void index_steps();
  [[nodiscard]] std::size_t step_of(std::uint64_t address) const;
  [[nodiscard]] const Entry& best_alias(std::size_t last) const;

  std::vector<Entry> entries_;
  /// For each equal step of addresses from `base_`, how many entries start before it, so that a search looks at few.
  std::vector<std::uint32_t> step_starts_{0, 0};
  std::uint64_t base_ = 0;
  unsigned step_bits_ = 0;
};

}  // namespace hodo::symbols
