#pragma once

#include <tuple>

#include "base/core/hash_map.hpp"
#include "store/catalog.hpp"

namespace hodo::store {

/// Joins the catalogs of several recordings. They may be of other builds or hosts, so they are matched by name.
class CatalogUnion {
 public:
  enum class Match : std::uint8_t {
    /// Frames are the same if their functions, binaries and lines have the same names.
    same_build,
    /// If their functions have. Code without a name is one frame for each binary, as offsets mean nothing.
    any_build,
  };

  explicit CatalogUnion(Match match) : match_{match} {}

  /// Returns the id here of each of `part`'s frames.
  [[nodiscard]] std::vector<FrameId> adopt(const Catalog& part);
  [[nodiscard]] std::size_t frame_count() const { return all_.frames.size(); }

  struct Finished {
    Catalog catalog;
    std::vector<FrameId> ids;  ///< The catalog's, for each that `adopt` gave.
  };
  [[nodiscard]] Finished finish() const;

 private:
  [[nodiscard]] BinaryId adopt(const Catalog& part, const Binary& binary);

  Match match_;
  Catalog all_;  ///< In the order of arrival.
  HashMap<TextId, BinaryId> binary_ids_;
  HashMap<std::tuple<TextId, BinaryId, FrameKind, TextId, TextId>, FrameId> frame_ids_;
};

/// What stands for all the code of a binary that has no symbol: "[libfoo.so]".
[[nodiscard]] std::string unnamed_code(const std::string& binary);

}  // namespace hodo::store
