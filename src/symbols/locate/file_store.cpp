#include "symbols/locate/file_store.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"

namespace hodo::symbols {
namespace {

void require_folder(std::string_view flag, const std::string& path) {
  struct stat status{};
  if (path.empty()) return;
  const int code = ::stat(path.c_str(), &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
  if (code != 0)
    throw system_error(fmt::format("cannot use '{}' for {}", path, flag), code, "name a folder that exists");
}

}  // namespace

std::string default_build_id_cache() {
  const auto folder = environment_value("PERF_BUILDID_DIR");
  return folder.empty() ? fmt::format("{}/.debug", environment_value("HOME")) : std::string{folder};
}

std::string build_id_path(std::string_view folder, const BuildId& id) {
  const auto hex = id.hex();
  return fmt::format("{}/.build-id/{}/{}", folder, hex.substr(0, 2), hex.substr(std::min<std::size_t>(2, hex.size())));
}

FileStore::FileStore(SearchOptions options)
    : options_{std::move(options)}, archived_{read_archived_files(options_.archive)} {
  require_folder("--symfs", options_.symfs);
  require_folder("--jit-dir", options_.jit_folder);
  require_folder("--buildid-dir", options_.build_id_cache);
  for (const auto& folder : options_.debug_folders) require_folder("--debug-dir", folder);
  if (options_.build_id_cache.empty()) options_.build_id_cache = default_build_id_cache();
  if (options_.debuginfod) debuginfod_.emplace();
}

std::optional<Contents> FileStore::find(const std::string& key,
                                        const std::function<std::optional<Contents>()>& search) {
  const auto archived = archived_.find(key);
  auto file = archived != archived_.end() ? archived->second : search();
  if (!file) file = kept(key);
  if (file) put(key, *file);
  return file;
}

std::optional<Contents> FileStore::find_unconfirmed(const std::string& key,
                                                    const std::function<std::optional<Contents>()>& search) {
  return find(key, [&] { return takes_unconfirmed() ? search() : std::nullopt; });
}

std::optional<Contents> FileStore::find_of_run(const std::string& key,
                                               const std::function<std::optional<Contents>()>& search) {
  return find(key, [&] {
    auto file = user_named_a_place() ? std::nullopt : kept(key);
    return file ? file : search();
  });
}

std::string FileStore::cache_key(const std::string& key) const {
  const std::string role = key.substr(0, key.find(' '));
  if (role == "kallsyms") return options_.kernel_layout.empty() ? "" : kallsyms_key(options_.kernel_layout);
  if (role == "kcore") return options_.kernel_copy.empty() ? "" : "kcore " + options_.kernel_copy;
  if (role == "jitdump" || role == "perf-map")
    return options_.recording_id.empty() ? "" : fmt::format("{}-{}", key, options_.recording_id);
  const bool has_identity = role != "source" && role != key && !key.substr(role.size()).starts_with(" inode-");
  return has_identity ? key : "";
}

std::optional<Contents> FileStore::kept(const std::string& key) const {
  if (auto file = options_.held ? options_.held(key) : std::nullopt) return file;
  const std::string name = cache_key(key);
  return name.empty() ? std::nullopt : cache_.find(name);
}

void FileStore::put(const std::string& key, const Contents& file) {
  const std::lock_guard lock{mutex_};
  found_.insert_or_assign(key, file);
}

ArchivedFiles FileStore::found() const {
  const std::lock_guard lock{mutex_};
  return found_;
}

std::vector<std::string> FileStore::debug_folders(const std::string& root) const {
  constexpr auto system_folder = "/usr/lib/debug";
  auto folders = options_.debug_folders;
  if (!root.empty() && root != options_.symfs) folders.push_back(root + system_folder);
  if (!options_.symfs.empty())
    folders.insert(folders.end(), {options_.symfs + system_folder, options_.symfs + "/.debug"});
  folders.emplace_back(system_folder);
  return folders;
}

std::string FileStore::cache_entry(const BuildId& id) const { return build_id_path(options_.build_id_cache, id); }

std::vector<std::string> FileStore::debug_paths(const BuildId& id, const std::string& root) const {
  if (id.empty()) return {};
  std::vector<std::string> paths;
  for (const auto& folder : debug_folders(root)) paths.push_back(build_id_path(folder, id) + ".debug");
  paths.insert(paths.end(), {cache_entry(id) + "/debug", cache_entry(id) + "/elf"});
  return paths;
}

std::optional<Contents> if_elf(std::optional<Contents> file, const ElfTest& test) {
  const auto elf = file ? ElfFile::parse(*file) : std::nullopt;
  return elf && test(*elf) ? std::move(file) : std::nullopt;
}

std::optional<Contents> first_elf(const std::vector<std::string>& paths, const ElfTest& test) {
  for (const auto& path : paths) {
    if (auto file = if_elf(Contents::of_file(path), test)) return file;
  }
  return std::nullopt;
}

std::optional<Contents> first_file(const std::vector<std::string>& paths) {
  for (const auto& path : paths) {
    if (auto file = Contents::of_file(path)) return file;
  }
  return std::nullopt;
}

}  // namespace hodo::symbols
