#pragma once

namespace hodo {

/// How far a count can be trusted. Only the first two have a value; a value of 0 means that nothing happened.
enum class CountStatus {
  counted,        ///< It was on a counter all the time.
  estimated,      ///< It shared a counter, and was scaled up from the time it had.
  not_scheduled,  ///< It opened, but never got a counter.
  unsupported,    ///< The machine or the kernel refused it.
};

}  // namespace hodo
