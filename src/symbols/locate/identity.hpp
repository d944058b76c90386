// How a mapped file is told from all others, and reached through the process that has it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/core/bytes.hpp"
#include "symbols/locate/requests.hpp"

namespace hodo::symbols {

/// A checksum and the size. Never `unknown_content` or `replaced_content`.
[[nodiscard]] ContentId content_id_of(Bytes file);
/// The same by reading, which is safe from a file that shrinks.
[[nodiscard]] ContentId content_id_of(int fd);

/// Its identity, a space and its path: what follows the role in the keys of a FileStore.
[[nodiscard]] std::string key_of(const BinaryRequest& request);

/// The links in /proc that lead to the file which a running process knows by `path`, even if it is deleted, in another
/// root or in memory.
[[nodiscard]] std::vector<std::string> links_to_mapped_file(Pid pid, std::string_view path);

/// Names the running kernel's boot and modules, which decide what kallsyms holds.
[[nodiscard]] std::string running_kernel_layout();

}  // namespace hodo::symbols
