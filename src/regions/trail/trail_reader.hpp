#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/core/ids.hpp"
#include "base/ledger.hpp"
#include "regions/arena/shared_file.hpp"
#include "regions/trail/trail.hpp"

namespace hodo::regions {

/// The recorder's end of the trail (see trail.hpp). It trusts nothing that the programs write there.
class TrailReader {
 public:
  /// Throws an Error.
  TrailReader();

  [[nodiscard]] const SharedFile& file() const { return file_; }
  /// Whether any thread has passed a marker.
  [[nodiscard]] bool is_in_use() const;

  /// The region that a thread was in at a time on CLOCK_MONOTONIC: 0 for none, otherwise 1 + its index in `names()`.
  [[nodiscard]] std::uint32_t region_at(Tid thread, Timestamp time);
  /// Each name once, in order of first use.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Ledger ledger() const;

 private:
  struct Ring {
    const TrailThread* thread;
    std::uint64_t capacity;
  };

  [[nodiscard]] const TrailHeader& header() const { return *reinterpret_cast<const TrailHeader*>(file_.data()); }
  void find_new_threads();
  [[nodiscard]] bool add_ring(std::uint32_t offset);
  [[nodiscard]] std::uint32_t region_of(std::uint32_t number);
  [[nodiscard]] std::uint32_t intern(const std::string& name);

  SharedFile file_;
  std::uint64_t start_ns_;
  std::uint32_t threads_seen_ = 0;
  std::vector<std::uint32_t> unfinished_threads_;
  std::unordered_map<Tid, std::vector<Ring>> rings_;  ///< Several for an id after exec() or reuse; the oldest first.
  std::vector<std::uint32_t> region_of_number_;
  std::unordered_map<std::string, std::uint32_t> region_of_name_;
  std::vector<std::string> names_;
  std::uint64_t unknown_samples_ = 0;
};

}  // namespace hodo::regions
