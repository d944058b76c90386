#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/core/ids.hpp"
#include "base/ledger.hpp"
#include "symbols/contents.hpp"
#include "symbols/symbol.hpp"

namespace hodo::symbols {

/// A function that was generated at run time. A perf map file gives only its range and name.
struct JitFunction : Symbol {
  struct Line {
    std::uint64_t offset = 0;
    SourceLine position;
  };

  Timestamp loaded{};  ///< On CLOCK_MONOTONIC.
  Bytes code;
  Bytes eh_frame;                                  ///< With one description, of this function; or empty.
  std::uint64_t line_bias = 0;                     ///< What the writer added to each line's offset.
  std::shared_ptr<const std::vector<Line>> lines;  ///< By offset; may be null. Shared with the places it moves to.

  [[nodiscard]] SourceLine line_at(RuntimeAddress address) const;
};

/// One process's generated code, from its jitdump file, and else from its perf map file. Thread-safe.
class JitSymbols {
 public:
  /// Either may be empty.
  JitSymbols(Contents jitdump, Contents perf_map);

  /// The function that was at `address` at that time; without a time, the last one there.
  [[nodiscard]] const JitFunction* function_at(RuntimeAddress address, std::optional<Timestamp> time) const;
  /// Whether the answer for this address depends on the time, so that it must not be cached by address alone.
  [[nodiscard]] bool depends_on_time(RuntimeAddress address) const;

  /// Adds damage to the files, and addresses that a perf map file names twice.
  void add_warnings(Ledger& ledger) const { ledger.merge(warnings_); }

 private:
  /// Functions that may overlap, by address.
  class Index {
   public:
    Index() = default;
    explicit Index(std::vector<JitFunction> functions);
    /// Calls `visit` for each function that covers the address.
    template <class Visit>
    void covering(std::uint64_t address, Visit visit) const;
    [[nodiscard]] std::size_t count_overlaps() const;

   private:
    template <class Visit>
    void search(std::size_t first, std::size_t last, std::uint64_t address, Visit& visit) const;
    std::uint64_t note_reach(std::size_t first, std::size_t last);

    std::vector<JitFunction> functions_;  ///< In the file's order.
    std::vector<const JitFunction*> by_start_;
    std::vector<std::uint64_t> reach_;  ///< An implicit interval tree: the highest end below each node.
  };

  Contents jitdump_;
  Contents perf_map_;
  Ledger warnings_;
  Index dumped_;
  Index mapped_;
};

}  // namespace hodo::symbols
