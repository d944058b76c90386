#include "results/confidence.hpp"

#include <cmath>
#include <numbers>

namespace hodo::results {
namespace {

/// The x from 0 to `high` at which the falling function `tail` reaches `alpha`.
template <class Tail>
double solve_tail(double alpha, double high, Tail tail) {
  double low = 0;
  for (int step = 0; step < 32; ++step) {
    const double middle = (low + high) / 2;
    (tail(middle) > alpha ? low : high) = middle;
  }
  return high;
}

/// The chance that |t| exceeds sqrt(freedom) * tan(angle). For whole degrees of freedom it is a finite series.
double student_tail(double angle, std::uint64_t freedom) {
  const bool is_odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (std::uint64_t power = freedom % 2; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  const double inside = std::sin(angle) * sum;
  return 1 - (is_odd ? (angle + inside) * 2 / std::numbers::pi : inside);
}

}  // namespace

double normal_limit(double alpha) {
  return solve_tail(alpha, 40, [](double z) { return std::erfc(z / std::numbers::sqrt2); });
}

double student_limit(double alpha, std::uint64_t freedom) {
  // The series grows with the freedom, and by here the first correction to the normal limit is enough.
  constexpr std::uint64_t nearly_normal = 500;
  const auto degrees = static_cast<double>(freedom);
  if (freedom > nearly_normal) {
    const double z = normal_limit(alpha);
    return z + (z * z * z + z) / (4 * degrees);
  }
  const auto tail = [&](double angle) { return student_tail(angle, freedom); };
  return std::sqrt(degrees) * std::tan(solve_tail(alpha, std::numbers::pi / 2, tail));
}

}  // namespace hodo::results
