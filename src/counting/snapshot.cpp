#include "counting/snapshot.hpp"

#include "base/core/arithmetic.hpp"

namespace hodo::counting {
Cell& Cell::operator+=(const Cell& other) {
  value += other.value;
  time_enabled_ns += other.time_enabled_ns;
  time_running_ns += other.time_running_ns;
  open |= other.open;
  return *this;
}

Cell& Cell::operator-=(const Cell& part) {
  value = less_by(value, part.value);
  time_enabled_ns = less_by(time_enabled_ns, part.time_enabled_ns);
  time_running_ns = less_by(time_running_ns, part.time_running_ns);
  return *this;
}

Snapshot Snapshot::since(const Snapshot& earlier) const {
  Snapshot change = *this;
  for (std::size_t i = 0; i < earlier.cells_.size(); ++i) change.cells_[i] -= earlier.cells_[i];
  return change;
}

Snapshot& Snapshot::operator+=(const Snapshot& other) {
  if (cells_.empty()) return *this = other;
  for (std::size_t i = 0; i < other.cells_.size(); ++i) cells_[i] += other.cells_[i];
  return *this;
}

void Snapshot::divide(std::uint64_t count) {
  for (Cell& cell : cells_) {
    for (std::uint64_t* field : {&cell.value, &cell.time_enabled_ns, &cell.time_running_ns}) {
      *field = (*field + count / 2) / count;
    }
  }
}

}  // namespace hodo::counting
