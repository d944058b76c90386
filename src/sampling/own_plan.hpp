#pragma once

#include <hodo/sampler.hpp>

#include "sampling/thread_plan.hpp"

namespace hodo::sampling {

/// The plan for a program that samples itself. Throws an Error that names a bad setting or event.
[[nodiscard]] ThreadPlan plan_own_sampling(const SamplerOptions& options);

}  // namespace hodo::sampling
