#pragma once

#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/ids.hpp"

namespace hodo::unwind {

/// The sorted list of functions in .eh_frame_hdr.
class SearchTable {
 public:
  struct Entry {
    ElfAddress function{};
    ElfAddress description{};  ///< In .eh_frame.
  };

  /// Empty unless the list is in the form that every linker writes.
  SearchTable(Bytes eh_frame_hdr, ElfAddress address);

  [[nodiscard]] bool empty() const { return pairs_.empty(); }
  /// The last function that starts at or before `address`.
  [[nodiscard]] std::optional<Entry> before(ElfAddress address) const;

 private:
  Bytes pairs_;  ///< Of signed 32-bit distances from `base_`.
  ElfAddress base_;
};

}  // namespace hodo::unwind
