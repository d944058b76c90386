#pragma once

#include <unordered_map>
#include <vector>

#include "perfdata/events.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::recorder {

/// Where whole CPUs are sampled for the sake of one command, drops the samples of all other programs. Only the
/// command's own threads report their births and ends.
class FamilyFilter {
 public:
  FamilyFilter(const perfdata::Preamble& preamble, Tid command);

  /// `records` is all that the rings held. Returns the size of what is kept, which is moved to its start.
  [[nodiscard]] std::size_t apply(std::span<std::byte> records);

 private:
  struct Member {
    Timestamp born{};
    Timestamp ended{UINT64_MAX};
  };

  void learn_members(Bytes records);

  perfdata::EventList events_;
  std::size_t first_wait_event_;
  std::unordered_map<Tid, Member> members_;
  std::vector<Tid> ended_;
  Timestamp latest_{};
};

}  // namespace hodo::recorder
