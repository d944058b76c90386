#include "probes/images.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "kernel/child.hpp"
#include "symbols/elf/elf_file.hpp"

namespace hodo::probes {

Images::Images(const recorder::Scope& scope) {
  if (!scope.attaches() && !scope.command.empty()) add_launched(scope.command[0]);
  if (!scope.attaches()) return;
  static_cast<void>(scope.list_threads(/*may_be_gone=*/false));
  for (const Pid pid : scope.list_processes()) add_mapped(pid);
}

void Images::add_mapped(Pid pid) {
  std::error_code absent;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", raw(pid)), absent).string();
  auto mappings = mappings_of(pid);
  std::ranges::stable_partition(mappings, [&](const ProcessMapping& mapping) { return mapping.path == program; });
  for (const ProcessMapping& mapping : mappings) {
    if (!mapping.is_code() || mapping.inode == 0 ||
        std::ranges::count(candidates_, mapping.inode, &Candidate::inode) != 0)
      continue;
    candidates_.push_back({std::string{symbols::without_deleted(mapping.path)},
                           {fmt::format("/proc/{}/map_files/{:x}-{:x}", raw(pid), mapping.start, mapping.end),
                            mapping.path == program ? fmt::format("/proc/{}/exe", raw(pid))
                                                    : fmt::format("/proc/{}/root{}", raw(pid), mapping.path)},
                           mapping.inode});
  }
}

/// Only the loader knows where it will find the libraries. Asked for its list, it runs none of their code.
void Images::add_launched(const std::string& command) {
  const std::string path = kernel::real_program(command);
  const Image* program = open(candidates_.emplace_back(Candidate{path, {path}}));
  const symbols::ElfSection* loader = program != nullptr ? program->binary->elf().section(".interp") : nullptr;
  if (loader == nullptr) return;
  const UniqueFd list = open_scratch_file();
  kernel::Child child =
      kernel::Child::hold({std::string{text_before_nul(loader->bytes)}, "--list", path}, {.stdout_fd = list.get()});
  child.release();
  child.wait();
  const std::string text = read_file(fmt::format("/proc/self/fd/{}", list.get()));
  for (const std::string_view line : split_lines(text)) {
    const std::size_t start = line.find('/');
    if (start == std::string_view::npos) continue;
    const std::string library{line.substr(start, line.rfind(" (0x") - start)};
    candidates_.push_back({library, {library}});
  }
}

const Image* Images::open(const Candidate& candidate) {
  for (const std::string& way : candidate.ways) {
    UniqueFd file{::open(way.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const auto known =
        std::ranges::find_if(images_, [&](const Image& image) { return is_same_file(image.file.get(), way); });
    if (known != images_.end()) return &*known;
    auto contents = symbols::Contents::of_file(fmt::format("/proc/self/fd/{}", file.get()));
    const auto elf = contents ? symbols::ElfFile::parse(std::move(*contents)) : std::nullopt;
    if (!elf) return nullptr;
    // Under its own name, its debug files are found too.
    const bool has_name = is_same_file(file.get(), candidate.path);
    const symbols::Binary* binary =
        library_.open({.path = has_name ? candidate.path : way, .build_id = elf->build_id()}).table;
    if (binary == nullptr) return nullptr;
    return &images_.emplace_back(
        Image{candidate.path, std::move(file), candidate.inode != 0 ? candidate.inode : status.st_ino, binary});
  }
  return nullptr;
}

const Image* Images::find(const std::function<bool(const Image&)>& test, bool only_libraries_of_cpp) {
  for (const Candidate& candidate : candidates_) {
    const bool is_left_out = only_libraries_of_cpp && &candidate != candidates_.data() &&
                             base_name(candidate.path).find("c++") == std::string_view::npos;
    const Image* image = is_left_out ? nullptr : open(candidate);
    if (image != nullptr && test(*image)) return image;
  }
  return nullptr;
}

const Image& Images::named(const std::string& name) {
  const auto has_name = [&](const Candidate& candidate) {
    const auto base = base_name(candidate.path);
    return candidate.path == name || base == name || base.starts_with(name + ".so") ||
           (name.ends_with(".so") && base.starts_with(name + '.'));
  };
  const auto found = std::ranges::find_if(candidates_, has_name);
  const std::string path = kernel::real_program(name);
  if (const Image* image = open(found != candidates_.end() ? *found : Candidate{path, {path}})) return *image;
  throw Error{fmt::format("cannot probe '{}'", name), "it is no readable program or library",
              "give the file's path after '@'"};
}

const Image& Images::own() {
  const Image* image = open({kernel::real_program("/proc/self/exe"), {"/proc/self/exe"}});
  if (image == nullptr)
    throw Error{"cannot measure what a probe costs", "this program's file is unreadable", "make it readable"};
  return *image;
}

}  // namespace hodo::probes
