#include "symbols/locate/locate_binary.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/text/text.hpp"
#include "symbols/locate/identity.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::symbols {
namespace {

bool is_from_other_kernel(const SearchOptions& options) {
  return !options.kernel_release.empty() && options.kernel_release != running_kernel_release();
}

/// With no build id, this is all there is to go by. A linker often reuses the old file's inode.
bool looks_replaced(const struct stat& status, const BinaryRequest& request, const SearchOptions& options) {
  if (options.recorded_at && status.st_mtime > *options.recorded_at) return true;
  return !request.may_have_inode(status.st_ino) && (status.st_dev == request.device || is_from_other_kernel(options));
}

BinaryLocation look_under(const std::string& root, const std::string& path, const BinaryRequest& request,
                          const SearchOptions& options) {
  struct stat status{};
  if (::stat((root + path).c_str(), &status) != 0)
    return {{}, errno == EACCES ? Problem::unreadable : Problem::missing};
  auto file = Contents::of_file(root + path);
  if (!file) return {{}, Problem::unreadable};
  if (!start_of_elf(file->bytes, request.mapped_at)) return {{}, Problem::not_elf};
  const bool user_vouches = !root.empty() && root == options.symfs;
  const bool must_guess = !request.has_identity() && !user_vouches;
  if (must_guess
          ? looks_replaced(status, request, options)
          : request.has_identity() && !is_the_one(*file, request) && !(user_vouches && request.build_id.empty())) {
    return {{}, Problem::mismatch};
  }
  return {std::move(file), Problem::none, root, must_guess && !request.may_have_inode(status.st_ino)};
}

/// The process may have ended and another have its number, so only a file that is known to be right will do.
std::optional<Contents> look_in_process(const BinaryRequest& request, const SearchOptions& options) {
  if (raw(request.pid) <= 0 || (!request.has_identity() && request.inode == 0)) return std::nullopt;
  const auto is_unchanged = [&](const std::string& link) {
    struct stat status{};
    return ::stat(link.c_str(), &status) == 0 && request.may_have_inode(status.st_ino) &&
           !looks_replaced(status, request, options) && !is_from_other_kernel(options);
  };
  for (const std::string& link : links_to_mapped_file(request.pid, request.path)) {
    auto file = Contents::of_file(link);
    if (file && (request.has_identity() ? is_the_one(*file, request) : is_unchanged(link))) return file;
  }
  return std::nullopt;
}

BinaryLocation look_at_recorded_path(const BinaryRequest& request, const SearchOptions& options) {
  if (!request.path.starts_with('/')) return {};
  const bool has_id = request.has_identity();
  const std::string path{has_id ? without_deleted(request.path) : request.path};

  std::vector<std::string> roots;
  if (!options.symfs.empty()) roots.push_back(options.symfs);
  if (options.symfs.empty() || has_id) {
    roots.emplace_back();
    if (raw(request.pid) > 0) roots.push_back(root_of_process(request.pid));
  }
  BinaryLocation best;
  for (const auto& root : roots) {
    auto location = look_under(root, path, request, options);
    if (location.file && !location.is_doubtful) return location;
    // Another user's process may now have that number, so its root says nothing about what is wrong.
    const bool explains_more = best.problem == Problem::missing && !root.starts_with("/proc/");
    if (!best.file && (location.file || explains_more)) best = std::move(location);
  }
  return best;
}

BinaryLocation look_at_running_vdso(const BinaryRequest& request, const SearchOptions& options) {
  auto image = if_elf(running_vdso(), [&](const ElfFile& file) {
    return request.build_id.empty() ? !is_from_other_kernel(options) : file.build_id() == request.build_id;
  });
  return {std::move(image), Problem::missing};
}

std::optional<Contents> look_by_build_id(const FileStore& store, const BinaryRequest& request) {
  const auto& id = request.build_id;
  const auto matches = [&](const ElfFile& file) { return file.build_id() == id; };
  const auto cached = store.cache_entry(id);
  std::vector paths{cached + "/elf", cached + "/vdso", cached};
  const auto debug_paths = store.debug_paths(id, "");
  for (const auto& path : debug_paths) {
    if (path.ends_with(".debug")) paths.push_back(path.substr(0, path.rfind('.')));
  }
  auto folders = store.options().debug_folders;
  if (!store.options().symfs.empty()) folders.push_back(store.options().symfs);
  for (const auto& folder : folders) paths.push_back(fmt::format("{}/{}", folder, base_name(request.path)));

  auto file = first_elf(paths, matches);
  const auto* server = store.debuginfod();
  if (!file && server != nullptr) file = if_elf(server->executable(id), matches);
  // A debug file has no code or unwind tables, but it has the names.
  if (!file) file = first_elf(debug_paths, matches);
  if (!file && server != nullptr) file = if_elf(server->debug_file(id), matches);
  return file;
}

}  // namespace

bool is_the_one(const Contents& file, const BinaryRequest& request) {
  if (request.build_id.empty()) return content_id_of(file.bytes) == request.content;
  const auto elf = ElfFile::parse(file);
  return elf && elf->build_id() == request.build_id;
}

std::optional<std::uint64_t> start_of_elf(Bytes file, FileOffset mapped_at) {
  constexpr std::uint64_t page = 4096;
  const auto starts_at = [&](std::uint64_t offset) { return as_text(slice(file, offset, SELFMAG)) == ELFMAG; };
  if (starts_at(0)) return 0;
  for (std::uint64_t offset = std::min(raw(mapped_at), file.size()) / page * page; offset > 0; offset -= page) {
    if (starts_at(offset)) return offset;
  }
  return std::nullopt;
}

BinaryLocation locate_binary(const FileStore& store, const BinaryRequest& request) {
  auto location = request.path == "[vdso]" ? look_at_running_vdso(request, store.options())
                                           : look_at_recorded_path(request, store.options());
  if (!location.file) location.file = store.kept("binary " + key_of(request));
  if (!location.file) location.file = look_in_process(request, store.options());
  if (!location.file && !request.build_id.empty()) location.file = look_by_build_id(store, request);
  return location;
}

}  // namespace hodo::symbols
