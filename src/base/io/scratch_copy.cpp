#include "base/io/scratch_copy.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/core/error.hpp"
#include "base/io/files.hpp"

namespace hodo {

MappedFile copy_to_scratch(int fd, const std::string& name, Bytes start) {
  const auto scratch = open_scratch_file();
  const auto keep = [&](Bytes bytes) {
    if (const int code = write_fully(scratch.get(), bytes); code != 0) {
      throw system_error(fmt::format("cannot copy '{}' to a scratch file", name), code,
                         "set TMPDIR to a folder with more room");
    }
  };
  keep(start);
  std::vector<std::byte> block(1 << 20);
  while (const std::size_t size = read_fully(fd, block, name)) keep(Bytes{block}.first(size));
  return {scratch.get(), name};
}

}  // namespace hodo
