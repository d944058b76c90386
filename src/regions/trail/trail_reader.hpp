#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/core/ids.hpp"
#include "base/ledger.hpp"
#include "regions/arena/shared_file.hpp"
#include "regions/trail/step_pairer.hpp"

namespace hodo::regions {

/// The recorder's end of the trail (see trail.hpp). It trusts nothing that the programs write there.
class TrailReader {
 public:
  /// Throws an Error.
  TrailReader();

  [[nodiscard]] const SharedFile& file() const { return file_; }
  /// Whether any thread has passed a marker.
  [[nodiscard]] bool is_in_use() const;

  /// Takes the kernel's record that a thread made the page at this offset executable.
  void identify(Tid thread, FileOffset offset);
  /// Call it whenever all samples up to the last call have been looked up.
  void recycle_rings();

  /// The region that a thread was in at a time on CLOCK_MONOTONIC: 0 for none, otherwise 1 + its index in `names()`.
  [[nodiscard]] std::uint32_t region_at(Tid thread, Timestamp time);
  struct CallTaker {
    std::function<Timestamp(Timestamp)> clock;  ///< From CLOCK_MONOTONIC to the one that the calls are to be on.
    std::function<void(Tid, std::uint32_t region, const TrailCall&)> take;
  };
  /// Gives the calls that have ended since the last time, and `at_end` those that are open too. In place of steps that
  /// were overwritten there is a call of "[unknown]".
  void take_calls(const CallTaker& taker, bool at_end);
  /// Each name once, in order of first use.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Ledger ledger(bool wants_all_calls = true) const;

 private:
  struct Ring {
    std::uint32_t offset = 0;
    std::size_t ring_class = 0;
    std::uint64_t taken = 0;  ///< By `take_calls`.
  };
  struct Thread {
    std::vector<Ring> rings;  ///< Several after exec(), or if the id was used again; the oldest first.
    std::size_t ended_rings = 0;
    StepPairer pairer;
    std::uint64_t age = 0;  ///< In calls of `recycle_rings`.
  };

  [[nodiscard]] TrailHeader& header() const { return *reinterpret_cast<TrailHeader*>(file_.data()); }
  [[nodiscard]] const TrailThread& thread_of(Ring ring) const;
  void offer(Ring ring);
  void pair_steps(Ring& ring, StepPairer& pairer, const CallTaker& taker, const StepPairer::Take& take);
  [[nodiscard]] bool admit(std::size_t end);
  void find_new_threads();
  [[nodiscard]] bool add_ring(std::uint32_t offset);
  [[nodiscard]] std::uint32_t region_of(std::uint32_t number);
  [[nodiscard]] std::uint32_t intern(const std::string& name);

  SharedFile file_;
  std::size_t admitted_ = 0;
  std::uint64_t clock_offset_ns_;
  std::uint64_t start_ns_;
  std::uint32_t threads_seen_ = 0;
  std::vector<std::uint32_t> unfinished_threads_;
  std::unordered_map<Tid, Thread> threads_;
  std::unordered_map<std::uint64_t, Ring> unidentified_;  ///< By offset.
  std::vector<std::uint32_t> region_of_number_;
  std::unordered_map<std::string, std::uint32_t> region_of_name_;
  std::vector<std::string> names_;
  std::uint64_t unknown_samples_ = 0;
  std::uint64_t lost_steps_ = 0;
  std::vector<Step> steps_;
};

}  // namespace hodo::regions
