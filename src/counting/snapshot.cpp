#include "counting/snapshot.hpp"

#include <algorithm>

namespace hodo::counting {
namespace {

std::uint64_t difference(std::uint64_t later, std::uint64_t earlier) { return later - std::min(later, earlier); }

}  // namespace

Snapshot Snapshot::since(const Snapshot& earlier) const {
  Snapshot change = *this;
  for (std::size_t i = 0; i < earlier.cells_.size(); ++i) {
    Cell& cell = change.cells_[i];
    cell.value = difference(cell.value, earlier.cells_[i].value);
    cell.time_enabled_ns = difference(cell.time_enabled_ns, earlier.cells_[i].time_enabled_ns);
    cell.time_running_ns = difference(cell.time_running_ns, earlier.cells_[i].time_running_ns);
  }
  return change;
}

Snapshot& Snapshot::operator+=(const Snapshot& other) {
  if (cells_.empty()) return *this = other;
  for (std::size_t i = 0; i < other.cells_.size(); ++i) {
    cells_[i].value += other.cells_[i].value;
    cells_[i].time_enabled_ns += other.cells_[i].time_enabled_ns;
    cells_[i].time_running_ns += other.cells_[i].time_running_ns;
    cells_[i].open |= other.cells_[i].open;
  }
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
