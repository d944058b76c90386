#pragma once

namespace hodo::regions {

class Process;

/// Starts the thread that answers `hodo regions`, unless it is running. Throws an Error.
void serve_controllers(Process& process);

/// For the child of a fork(), which has the socket but not the thread.
void forget_controllers() noexcept;

}  // namespace hodo::regions
