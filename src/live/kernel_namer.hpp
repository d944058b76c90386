#pragma once

#include "live/held_files.hpp"

namespace hodo::live {

/// Ends a recording with the kernel's symbols that its samples touch, so that its waits have causes for any reader on
/// any machine. It adds none if records may hold other addresses of the kernel, as a trace does.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_kernel_namer(std::unique_ptr<perfdata::Sink> next, HeldFiles& files);

}  // namespace hodo::live
