// The files that name a kernel's addresses.
#pragma once

#include "symbols/locate/file_store.hpp"
#include "symbols/locate/requests.hpp"

namespace hodo::symbols {

/// The files of --kallsyms and --vmlinux. Each throws unless the file is of that kind.
[[nodiscard]] Contents read_given_kallsyms(const std::string& path);
[[nodiscard]] Contents read_given_vmlinux(const std::string& path);

[[nodiscard]] bool is_running_kernel(const KernelRequest& request);
/// An image with that build id and with symbols, wherever distributions and kernel builds put one.
[[nodiscard]] std::optional<Contents> find_vmlinux(const FileStore& store, const BuildId& id,
                                                   const std::string& release);

}  // namespace hodo::symbols
