#pragma once

#include <deque>

#include "analysis/aggregate.hpp"
#include "analysis/annotate.hpp"
#include "profile/recent.hpp"

namespace hodo::live {

/// The profiles of the last few pieces of a live recording.
class LiveProfile {
 public:
  LiveProfile(profile::SortKeys keys, std::size_t pieces_kept);

  void add(perfdata::Recording piece, std::uint64_t duration_ns);
  void clear() { pieces_.clear(); }
  [[nodiscard]] profile::Recent sum() const;
  /// From the newest piece alone. It is valid until the next is added.
  [[nodiscard]] profile::Annotation annotate(std::string_view event, std::string_view name, std::string_view binary);

 private:
  struct Piece {
    profile::Profile profile;
    std::uint64_t duration_ns = 0;
    std::uint64_t lost = 0;
  };

  analysis::Request request_;
  std::shared_ptr<symbols::Library> library_;  ///< Keeps the binaries from one piece to the next.
  std::size_t most_binaries_ = 0;
  std::size_t pieces_kept_;
  std::deque<Piece> pieces_;
  std::optional<replay::Session> newest_;
  std::uint64_t all_samples_ = 0;
  std::uint64_t all_lost_ = 0;
};

}  // namespace hodo::live
