#pragma once

#include <fcntl.h>

#include <vector>

#include "base/io/unique_fd.hpp"

namespace hodo::kernel {

/// Takes `count` descriptors, or as many as are free, and so keeps them for whatever follows their release.
[[nodiscard]] inline std::vector<UniqueFd> reserve_descriptors(std::size_t count) {
  std::vector<UniqueFd> reserved;
  while (reserved.size() < count) {
    UniqueFd fd{::open("/", O_PATH | O_CLOEXEC)};
    if (!fd) break;
    reserved.push_back(std::move(fd));
  }
  return reserved;
}

}  // namespace hodo::kernel
