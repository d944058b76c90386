#pragma once

namespace hodo::compat {

/// Gives `code` back, and remembers a failure for PAPI_perror.
int papi_status(int code) noexcept;

}  // namespace hodo::compat
