#pragma once

#include <cstddef>
#include <string>

#include "events/machine.hpp"

namespace hodo::events {

struct Installation {
  std::string folder;
  std::size_t files = 0;
  std::size_t events = 0;
};

/// Copies the tables for the machine's CPU from the folder `source` to where they are found with no event path. Tables
/// that were installed before are replaced only once the new ones have been read without fault.
Installation install_tables(const Machine& machine, const std::string& source);

}  // namespace hodo::events
