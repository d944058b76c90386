#pragma once

#include <utility>

namespace hodo::cli {

/// Keeps a command's last large value, which must own nothing but memory, until the process ends. The kernel takes it
/// back all at once, where freeing each name in it would be a tenth of a report's time.
template <class Value>
void leave_to_exit(Value value) {
  // A leak checker finds it through this pointer.
  [[maybe_unused]] static const Value* volatile kept = nullptr;
  kept = new Value{std::move(value)};
}

}  // namespace hodo::cli
