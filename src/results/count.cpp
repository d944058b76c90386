#include "results/count.hpp"

#include <algorithm>

#include "base/core/ids.hpp"

namespace hodo::results {
namespace {

std::uint64_t scale_rounded(std::uint64_t count, std::uint64_t numerator, std::uint64_t denominator) {
  if (denominator == 0 || numerator <= denominator) return count;
  const Uint128 scaled = (Uint128{count} * numerator + denominator / 2) / denominator;
  return static_cast<std::uint64_t>(std::min<Uint128>(scaled, UINT64_MAX));
}

}  // namespace

std::string_view status_name(Status status) {
  switch (status) {
    case Status::counted: return "counted";
    case Status::estimated: return "estimated";
    case Status::not_scheduled: return "not-scheduled";
    case Status::unsupported: break;
  }
  return "unsupported";
}

Amount Amount::of(std::uint64_t raw, std::uint64_t time_enabled_ns, std::uint64_t time_running_ns) {
  return {raw, scale_rounded(raw, time_enabled_ns, time_running_ns), time_enabled_ns, time_running_ns};
}

Amount& Amount::operator+=(const Amount& other) {
  const std::uint64_t enabled = time_enabled_ns + other.time_enabled_ns;
  if (other.time_running_ns == 0) {
    estimate = scale_rounded(estimate, enabled, time_enabled_ns) + other.estimate;
  } else if (time_running_ns == 0) {
    estimate += scale_rounded(other.estimate, enabled, other.time_enabled_ns);
  } else {
    estimate += other.estimate;
  }
  raw += other.raw;
  time_enabled_ns = enabled;
  time_running_ns += other.time_running_ns;
  return *this;
}

Status Amount::status() const {
  if (time_running_ns >= time_enabled_ns) return Status::counted;
  return time_running_ns == 0 ? Status::not_scheduled : Status::estimated;
}

double Amount::coverage() const {
  if (time_running_ns >= time_enabled_ns) return 1;
  return static_cast<double>(time_running_ns) / static_cast<double>(time_enabled_ns);
}

void Count::set(const Amount& measured) {
  amount = measured;
  status = amount.status();
  reason = has_value() ? "" : "it never got a counter";
}

void Count::add(const Count& other) {
  user_only |= other.user_only;
  for (const auto& part : other.parts) {
    const auto same = std::find_if(parts.begin(), parts.end(), [&](const auto& ours) { return ours.pmu == part.pmu; });
    if (same == parts.end()) {
      parts.push_back(part);
    } else {
      same->amount += part.amount;
    }
  }
  const bool any_value = has_value() || other.has_value();
  amount += other.amount;
  if (any_value) {
    set(amount);
  } else if (reason.empty()) {
    status = other.status;
    reason = other.reason;
  }
}

std::optional<double> Count::value() const {
  if (!has_value()) return std::nullopt;
  return static_cast<double>(amount.estimate) * scale;
}

std::optional<double> Count::per(std::uint64_t divisor) const {
  if (!has_value() || divisor == 0) return std::nullopt;
  return *value() / static_cast<double>(divisor);
}

}  // namespace hodo::results
