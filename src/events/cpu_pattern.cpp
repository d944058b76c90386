#include "events/cpu_pattern.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/text/text.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

/// Follows every way through the pattern at once, so that no pattern can make it slow.
class PatternMatcher {
 public:
  PatternMatcher(std::string_view pattern, std::string_view text) : rest_{pattern}, text_{text} {}

  bool matches_all() && { return text_.size() < 63 && (alternatives(1, 0) >> text_.size() & 1) != 0 && rest_.empty(); }

 private:
  /// Bit N is set if the pattern so far can match the first N characters.
  using Ends = std::uint64_t;
  static constexpr int max_depth = 8;

  bool accept(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Ends alternatives(Ends starts, int depth) {
    Ends all = 0;
    do {
      Ends ends = starts;
      while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') ends = piece(ends, depth);
      all |= ends;
    } while (accept('|'));
    return all;
  }

  Ends piece(Ends starts, int depth) {
    if (depth < max_depth && accept('(')) {
      const Ends ends = alternatives(starts, depth + 1);
      return accept(')') ? ends : 0;
    }
    const Ends fitting = places_of(take_character());
    Ends ends = (starts & fitting) << 1;
    if (!accept('+')) return ends;
    for (std::size_t step = 0; step < text_.size(); ++step) ends |= (ends & fitting) << 1;
    return ends;
  }

  /// One character, or a class in brackets.
  std::string_view take_character() {
    const std::string_view close = rest_.starts_with("[[:") ? ":]]" : rest_.starts_with('[') ? "]" : "";
    const std::size_t size = close.empty() ? 1 : std::min(rest_.find(close), rest_.size()) + close.size();
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] Ends places_of(std::string_view character) const {
    Ends places = 0;
    for (std::size_t at = 0; at < text_.size(); ++at)
      places |= Ends{matches_wildcard(character, std::string(1, text_[at]))} << at;
    return places;
  }

  std::string_view rest_;
  std::string_view text_;
};

}  // namespace

bool matches_cpu(std::string_view key, const CpuId& cpu) {
  if (key.starts_with("0x") && parse_hex(key)) {
    const CpuId first = CpuId::parse(key);
    return cpu.is_arm() && first.family == cpu.family && first.model == cpu.model && first.stepping <= cpu.stepping;
  }
  constexpr std::size_t longest_pattern = 256;
  const auto matches = [key](const std::string& id) {
    return matches_wildcard(key, id) || (key.size() <= longest_pattern && PatternMatcher{key, id}.matches_all());
  };
  return matches(cpu.text()) || matches(fmt::format("{}-{}-{:X}", cpu.vendor, cpu.family, cpu.model));
}

}  // namespace hodo::events
