#include "symbols/archive.hpp"

#include <array>

namespace hodo::symbols {
namespace {

constexpr std::string_view archive_magic = "HODOARC1";
constexpr std::uint64_t archive_alignment = 64;

/// The last bytes of an archive. Offsets count from the end of the recording.
struct ArchiveFooter {
  std::uint64_t recording_size;
  std::uint64_t list_offset;
  std::array<char, archive_magic.size()> magic;
};

std::optional<ArchiveFooter> footer_of(Bytes file) {
  if (file.size() < sizeof(ArchiveFooter) || !as_text(file).ends_with(archive_magic)) return std::nullopt;
  return load<ArchiveFooter>(file.last(sizeof(ArchiveFooter)).data());
}

Error archive_damage(const Contents& files) {
  return {"cannot read the archive '" + files.origin + "'", "its list of files is damaged",
          "copy it again, or make it again with 'hodo archive'"};
}

}  // namespace

ArchiveParts split_archive(Bytes file) {
  const auto footer = footer_of(file);
  if (!footer || footer->recording_size > file.size() - sizeof *footer) return {file, {}};
  return {file.first(footer->recording_size), file.subspan(footer->recording_size)};
}

ArchivedFiles read_archived_files(const Contents& files) {
  if (files.bytes.empty()) return {};
  const auto footer = footer_of(files.bytes);
  if (!footer) throw archive_damage(files);
  Cursor list{files.bytes.first(files.bytes.size() - sizeof *footer)};
  list.skip(footer->list_offset);
  ArchivedFiles result;
  while (!list.at_end()) {
    const auto offset = list.u64();
    const auto size = list.u64();
    const auto key = list.c_string();
    const auto origin = list.c_string();
    const auto bytes = slice(files.bytes, offset, size);
    if (bytes.size() != size) list.fail();
    result.emplace(key, Contents{bytes, files.owner, std::string{origin}});
  }
  if (!list.ok()) throw archive_damage(files);
  return result;
}

void write_archived_files(std::uint64_t recording_size, const ArchivedFiles& files,
                          const std::function<void(Bytes)>& write) {
  constexpr std::array<std::byte, archive_alignment> zeros{};
  std::map<std::pair<std::string_view, std::size_t>, std::uint64_t> written;
  std::uint64_t end = 0;
  std::string list;
  for (const auto& [key, file] : files) {
    const auto padding = -(recording_size + end) % archive_alignment;
    const std::uint64_t size = file.bytes.size();
    // One file may have several roles, as when libraries share a debug supplement.
    const auto [place, is_new] = written.try_emplace({file.origin.empty() ? key : file.origin, size}, end + padding);
    if (is_new) {
      write(Bytes{zeros}.first(padding));
      write(file.bytes);
      end += padding + size;
    }
    list.append(as_text(bytes_of(place->second))).append(as_text(bytes_of(size)));
    list.append(key.c_str()).push_back('\0');
    list.append(file.origin.c_str()).push_back('\0');
  }
  ArchiveFooter footer{recording_size, end};
  archive_magic.copy(footer.magic.data(), footer.magic.size());
  write(to_bytes(list));
  write(bytes_of(footer));
}

}  // namespace hodo::symbols
