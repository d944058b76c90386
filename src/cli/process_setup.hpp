#pragma once

namespace hodo::cli {

/// Makes this process meet a closed stream or pipe, a limit or a shrinking input with a message, instead of a wrong
/// result or a death by signal. Throws an Error if it has too few descriptors to work at all.
void set_up_process();

}  // namespace hodo::cli
