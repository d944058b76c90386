#include "events/event.hpp"

#include <algorithm>
#include <cstring>

namespace hodo::events {

bool counts_the_same(const EncodedEvent& first, const EncodedEvent& second) {
  const auto same_encoding = [](const Encoding& a, const Encoding& b) {
    return a.pmu == b.pmu && std::memcmp(&a.attr, &b.attr, sizeof a.attr) == 0;
  };
  return first.is_supported() && second.is_supported() && first.kind == second.kind && first.scale == second.scale &&
         std::equal(first.encodings.begin(), first.encodings.end(), second.encodings.begin(), second.encodings.end(),
                    same_encoding);
}

}  // namespace hodo::events
