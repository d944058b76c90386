// How far chance can take a mean from the truth, in standard errors.
#pragma once

#include <cstdint>

namespace hodo::results {

/// The z that a standard normal variable exceeds, in either direction, with probability `alpha`.
[[nodiscard]] double normal_limit(double alpha);

/// The same for Student's t with `freedom` degrees of freedom, which must be at least 1.
[[nodiscard]] double student_limit(double alpha, std::uint64_t freedom);

}  // namespace hodo::results
