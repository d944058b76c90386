#pragma once

#include <string>

#include "base/io/mapped_file.hpp"

namespace hodo {

/// Maps what a pipe holds, by way of a scratch file, so that its size costs no memory. `start` is what has already
/// been read from it. Throws an Error that names `name`.
[[nodiscard]] MappedFile copy_to_scratch(int fd, const std::string& name, Bytes start = {});

}  // namespace hodo
