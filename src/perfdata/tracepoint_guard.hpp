// libtraceevent trusts what it is given: it follows null pointers in a damaged description, divides by whatever a
// field holds, and reads as many bytes as a field says. Nothing reaches it unchecked.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/core/bytes.hpp"

struct tep_event;
struct tep_format_field;
struct tep_print_arg;

namespace hodo::perfdata {

/// The library is shown a payload in a buffer of this size. Offsets and lengths of 16 bits cannot lead outside it.
inline constexpr std::size_t padded_payload_size = 16 << 16;

/// Runs `action` in a child process, and tells whether it came to an end there. True if no process can be made.
[[nodiscard]] bool survives(const std::function<void()>& action);

[[nodiscard]] bool lies_within(const tep_format_field& field, Bytes payload);

/// What a payload must be like for an event's print format to be evaluated on it.
class PayloadRules {
 public:
  explicit PayloadRules(const tep_event& event);

  [[nodiscard]] bool has_all_fields(Bytes payload) const { return payload.size() >= least_size_; }
  /// For a payload that has all fields.
  [[nodiscard]] bool suits_format(Bytes payload) const;

 private:
  struct Range {
    std::uint64_t least = 0;
    std::uint64_t most = 0;
    [[nodiscard]] bool contains(std::uint64_t value) const { return least <= value && value <= most; }
  };
  struct Bound {
    tep_format_field* field = nullptr;
    Range range;
  };

  void inspect(const tep_print_arg* argument);
  void require(const tep_print_arg* operand, Range range);

  std::uint64_t least_size_ = 0;
  std::vector<Bound> bounds_;
  bool can_be_checked_ = true;
};

}  // namespace hodo::perfdata
