#pragma once

#include "probes/sites.hpp"

namespace hodo::probes {

/// A function of ours on which to try a probe.
using Trial = void (*)();

/// The kernel emulates a few instructions, and steps through the others, which takes a second trap. Kernels differ on
/// `nop`.
enum class Handling : std::uint8_t { emulated, stepped, nop };
inline constexpr std::array all_handlings{Handling::emulated, Handling::stepped, Handling::nop};
[[nodiscard]] Handling handling_of(const Site& site);

[[nodiscard]] Trial trial_for(Handling handling);
[[nodiscard]] Site site_of(Trial trial, const Image& own);

/// The median time of a call.
[[nodiscard]] double nanoseconds_a_call(Trial trial);

}  // namespace hodo::probes
