#pragma once

namespace hodo::kernel {

/// Whether an event with `inherit_stat` reports an inheriting thread's count when it ends. Linux 6.1 does not.
[[nodiscard]] bool reports_counts_at_exit();

}  // namespace hodo::kernel
