#pragma once

#include "replay/scan/session.hpp"

namespace hodo::replay {

/// Gives a scan by time the side-band records of some types, between the samples.
[[nodiscard]] std::unique_ptr<Source> make_record_source(const Session& session, std::span<const std::uint32_t> types);

}  // namespace hodo::replay
