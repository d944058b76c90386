#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "trace/flow/sequencer.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::trace {

/// The part of a trace that is wanted.
class Selection {
 public:
  virtual ~Selection() = default;

  /// Whether what the lane's thread does at `tsc` is. Narrows `until` to a later time at which the answer may change.
  [[nodiscard]] virtual bool selects(const Lane& lane, pt::Tsc tsc, pt::Tsc& until) = 0;
  /// All such times, rising.
  [[nodiscard]] virtual std::span<const pt::Tsc> changes() const = 0;
  [[nodiscard]] virtual bool selects_all_functions() const = 0;
  [[nodiscard]] virtual bool selects(const pt::FunctionName& function) = 0;
};

struct SummaryOptions {
  enum class Detail : std::uint8_t {
    totals,
    profile,    ///< The totals, and those of every function.
    addresses,  ///< Of the totals only the instructions, and each goes to `write` as 8 little-endian bytes, in order.
  };

  Detail detail = Detail::profile;
  unsigned threads = 1;
  std::size_t segment_size = 0;  ///< 0: what suits the work.
  bool progress = false;
  std::function<void(std::string_view)> write;
  Selection* selection = nullptr;  ///< Null for all.
};

/// Counts a trace exactly.
Summary summarize(const Schedule& schedule, const SummaryOptions& options);

}  // namespace hodo::trace
