#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "profile/aggregate.hpp"
#include "profile/sort_key.hpp"

namespace hodo::perfdata {
class Recording;
}

namespace hodo::profile {

/// The sum of the last few pieces of a live recording. Samples leave it whole, so its figures are true counts.
class LiveProfile {
 public:
  struct Figures {
    Weight self;
    std::uint64_t children_period = 0;
  };
  struct Row {
    std::vector<std::string> values;  ///< One for each sort key.
    Figures figures;
  };
  struct Table {
    Event event;
    std::vector<Row> rows;  ///< The heaviest first.
  };

  /// `options.library` keeps the binaries from one piece to the next.
  LiveProfile(SortKeys keys, replay::Options options, std::size_t pieces_kept);

  void add(perfdata::Recording piece, std::uint64_t duration_ns);
  void clear() { pieces_.clear(); }

  [[nodiscard]] const SortKeys& keys() const { return request_.keys; }
  /// One for each event.
  [[nodiscard]] std::vector<Table> tables() const;
  [[nodiscard]] std::uint64_t duration_ns() const;
  [[nodiscard]] std::uint64_t lost() const;
  /// The newest warning of each kind among the pieces, but for lost samples.
  [[nodiscard]] Ledger ledger() const;

  // Since the beginning.
  [[nodiscard]] std::uint64_t all_samples() const { return all_samples_; }
  [[nodiscard]] std::uint64_t all_lost() const { return all_lost_; }

 private:
  using RowMap = std::map<std::vector<std::string>, Figures>;
  struct Piece {
    std::vector<Event> events;
    std::vector<RowMap> rows;
    std::uint64_t duration_ns = 0;
    std::uint64_t lost = 0;
    Ledger ledger;
  };

  Request request_;
  replay::Options options_;
  std::size_t pieces_kept_;
  std::deque<Piece> pieces_;
  std::uint64_t all_samples_ = 0;
  std::uint64_t all_lost_ = 0;
};

}  // namespace hodo::profile
