#pragma once

#include <functional>

#include "base/core/lazy.hpp"
#include "unwind/entries.hpp"
#include "unwind/rule.hpp"
#include "unwind/search_table.hpp"

namespace hodo::unwind {

/// A 64-bit little-endian binary's unwind data, which must outlive the table and its rules.
struct FrameSections {
  Bytes eh_frame;
  ElfAddress eh_frame_address{};
  Bytes eh_frame_hdr;
  ElfAddress eh_frame_hdr_address{};
  /// Called only if .eh_frame has no answer.
  std::function<Bytes()> debug_frame;
};

/// Finds the rule for an address. Thread-safe; callers keep the rules that they have asked for.
class FrameTable {
 public:
  explicit FrameTable(FrameSections sections);

  [[nodiscard]] Rule rule_at(ElfAddress address) const;
  /// It has the bounds of the function there.
  [[nodiscard]] std::optional<Description> find_in_eh_frame(ElfAddress address) const;

 private:
  /// For sections that come with no sorted table.
  struct Scanned {
    FrameSection section;
    std::vector<std::pair<ElfAddress, std::uint64_t>> starts;

    explicit Scanned(const FrameSection& frames);
    [[nodiscard]] std::optional<Description> find(ElfAddress address) const;
  };

  FrameSections sections_;
  SearchTable search_table_;
  Lazy<Scanned> eh_frame_;
  Lazy<Scanned> debug_frame_;
};

/// For generated code, whose .eh_frame describes one function and was written for no address in particular.
[[nodiscard]] Rule rule_in_only_function(Bytes eh_frame, std::uint64_t offset);

}  // namespace hodo::unwind
