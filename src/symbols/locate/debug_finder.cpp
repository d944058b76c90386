#include "symbols/locate/debug_finder.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

#include <filesystem>

#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

std::optional<ElfFile> parse_found(std::optional<Contents> file) {
  return file ? ElfFile::parse(std::move(*file)) : std::nullopt;
}

struct DebugLink {
  std::string_view name;
  std::optional<std::uint32_t> checksum;
};

DebugLink debug_link_of(const ElfFile& binary) {
  const auto* section = binary.section(".gnu_debuglink");
  if (section == nullptr || section->bytes.size() < 8) return {};
  return {text_before_nul(section->bytes), load<std::uint32_t>(section->bytes.last(4).data())};
}

/// A rebuild leaves another file of the same name, so the recorder's copy comes first unless the user names a folder.
std::optional<ElfFile> find_split(FileStore& store, const std::string& key,
                                  const std::function<std::optional<Contents>()>& search) {
  return parse_found(store.options().debug_folders.empty() ? store.find_of_run(key, search) : store.find(key, search));
}

}  // namespace

/// Beside the binary, and in the debug folders.
std::vector<std::string> DebugFinder::paths_for_name(std::string_view name) const {
  const auto home = folder_of(path_);
  std::vector paths{fmt::format("{}{}/{}", root_, home, name), fmt::format("{}{}/.debug/{}", root_, home, name)};
  if (!store_.options().symfs.empty()) paths.push_back(fmt::format("{}/{}", store_.options().symfs, name));
  for (const auto& folder : store_.debug_folders(root_)) {
    paths.insert(paths.end(), {fmt::format("{}{}/{}", folder, home, name), fmt::format("{}/{}", folder, name)});
  }
  return paths;
}

std::optional<ElfFile> DebugFinder::debug_file(const ElfFile& binary) const {
  const auto& id = binary.build_id();
  const auto link = debug_link_of(binary);
  const auto belongs = [&](const ElfFile& file) {
    const auto bytes = file.contents().bytes;
    return id.empty() ? link.checksum == libdeflate_crc32(0, bytes.data(), bytes.size()) : file.build_id() == id;
  };
  const auto has_dwarf = [&](const ElfFile& file) { return file.debug_section("info") != nullptr && belongs(file); };
  const auto has_symbols = [&](const ElfFile& file) { return file.section(".symtab") != nullptr && belongs(file); };

  return parse_found(store_.find("debug " + key_, [&] {
    auto paths = store_.debug_paths(id, root_);
    const auto name = link.name.empty() ? fmt::format("{}.debug", base_name(path_)) : std::string{link.name};
    for (auto& path : paths_for_name(name)) paths.push_back(std::move(path));
    for (const auto& folder : store_.debug_folders(root_)) {
      paths.insert(paths.end(), {folder + path_, fmt::format("{}/{}", folder, base_name(path_))});
    }
    auto file = first_elf(paths, has_dwarf);
    if (!file && store_.debuginfod() != nullptr) file = if_elf(store_.debuginfod()->debug_file(id), belongs);
    return file || binary.section(".symtab") != nullptr ? file : first_elf(paths, has_symbols);
  }));
}

std::optional<ElfFile> DebugFinder::supplement(const ElfFile& debug_file) const {
  // dwz writes a GNU section, or with -5 the standard one, which has a version and a flag first and sizes the id.
  const auto* gnu_link = debug_file.section(".gnu_debugaltlink");
  const auto* link = gnu_link != nullptr ? gnu_link : debug_file.section(".debug_sup");
  const auto link_bytes = link != nullptr ? debug_file.unpack(*link) : std::nullopt;
  if (!link_bytes) return std::nullopt;
  Cursor cursor{link_bytes->bytes};
  if (gnu_link == nullptr) cursor.skip(3);
  const std::string name{cursor.c_string()};
  const BuildId id{gnu_link != nullptr ? cursor.rest() : cursor.take(cursor.uleb())};
  const auto belongs = [&](const ElfFile& file) {
    const auto* own = file.section(".debug_sup");
    return own != nullptr ? as_text(own->bytes).ends_with(as_text(id.bytes())) : file.build_id() == id;
  };

  return parse_found(store_.find("supplement " + id.hex(), [&] {
    auto paths = store_.debug_paths(id, root_);
    std::error_code ignored;
    const auto real_path = std::filesystem::canonical(debug_file.contents().origin, ignored);
    paths.insert(paths.end(), {root_ + name, real_path.parent_path() / name});
    for (auto& path : paths_for_name(base_name(name))) paths.push_back(std::move(path));
    auto file = first_elf(paths, belongs);
    return file || store_.debuginfod() == nullptr ? file : if_elf(store_.debuginfod()->debug_file(id), belongs);
  }));
}

std::optional<ElfFile> DebugFinder::package() const {
  return find_split(store_, "package " + key_,
                    [&] { return first_file(paths_for_name(fmt::format("{}.dwp", base_name(path_)))); });
}

std::optional<ElfFile> DebugFinder::split_file(std::string_view name, std::string_view folder) const {
  const auto path = name.starts_with('/') ? std::string{name} : fmt::format("{}/{}", folder, name);
  return find_split(store_, fmt::format("split {} {}", key_, path), [&] {
    auto paths = paths_for_name(base_name(name));
    paths.insert(paths.begin(), {root_ + path, path, fmt::format("{}{}/{}", root_, folder_of(path_), name)});
    return first_file(paths);
  });
}

}  // namespace hodo::symbols
