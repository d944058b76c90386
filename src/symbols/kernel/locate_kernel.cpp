#include "symbols/kernel/locate_kernel.hpp"

#include <fmt/format.h>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "symbols/kernel/kernel_symbols.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::symbols {

Contents read_given_kallsyms(const std::string& path) {
  auto file = Contents::of_text(read_file(path), path);
  constexpr std::size_t enough_to_tell = 256 << 10;
  if (KernelSymbols{{file.bytes.first(std::min(file.bytes.size(), enough_to_tell))}}.empty()) {
    throw Error{fmt::format("cannot use '{}' for --kallsyms", path),
                "it has no line 'ADDRESS TYPE name' with an address other than zero",
                "copy /proc/kallsyms as root on the recorded machine, and keep it as it is: UTF-8, with its spaces"};
  }
  return file;
}

Contents read_given_vmlinux(const std::string& path) {
  auto file = Contents::of_mapped(MappedFile::open(path), path);
  if (!ElfFile::parse(file)) {
    throw Error{fmt::format("cannot use '{}' for --vmlinux", path), "it is not an ELF file",
                "name the uncompressed vmlinux, not vmlinuz"};
  }
  return file;
}

bool is_running_kernel(const KernelRequest& request) {
  const auto running = running_kernel_build_id();
  if (!request.build_id.empty() && !running.empty()) return request.build_id == running;
  return request.release.empty() ? request.build_id.empty() : request.release == running_kernel_release();
}

std::optional<Contents> find_vmlinux(const FileStore& store, const BuildId& id, const std::string& release) {
  if (id.empty()) return std::nullopt;
  auto paths = store.debug_paths(id, "");
  auto roots = store.debug_folders("");
  roots.push_back(store.options().symfs);
  for (const auto& root : roots) {
    paths.insert(paths.end(), {fmt::format("{}/boot/vmlinux-{}", root, release),
                               fmt::format("{}/lib/modules/{}/vmlinux", root, release),
                               fmt::format("{}/lib/modules/{}/build/vmlinux", root, release), root + "/vmlinux"});
  }
  return first_elf(paths,
                   [&](const ElfFile& file) { return file.build_id() == id && file.section(".symtab") != nullptr; });
}

}  // namespace hodo::symbols
