// The calling thread's part in measuring.
#pragma once

#include <string_view>

#include "regions/markers/gate.hpp"

namespace hodo::regions {

class Meter;
class SocketGate;
class TrailWriter;

/// The gate of a thread that must catch up with the process before its markers can do anything.
[[nodiscard]] Gate* attention_gate() noexcept;

/// The thread's gate, once it has caught up. Null if it is not being measured.
[[nodiscard]] Gate* settled_gate() noexcept;
/// Null unless its regions are being counted.
[[nodiscard]] Meter* active_meter() noexcept;
[[nodiscard]] SocketGate* active_sockets() noexcept;
/// Null unless it is being recorded.
[[nodiscard]] TrailWriter* active_trail() noexcept;

/// Takes no lock and no memory for a name that this thread has used before.
[[nodiscard]] RegionId id_of_text(std::string_view name) noexcept;

/// Closes the thread's counters until its next marker.
void release_counters() noexcept;
void restart_thread_in_child() noexcept;

}  // namespace hodo::regions
