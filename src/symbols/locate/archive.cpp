#include "symbols/locate/archive.hpp"

#include <array>

#include "base/core/archive_footer.hpp"
#include "base/core/error.hpp"
#include "base/text/display.hpp"

namespace hodo::symbols {
namespace {

constexpr std::uint64_t archive_alignment = 64;
constexpr std::size_t max_archived_files = 1'000'000;

Error archive_damage(const Contents& files) {
  return {"cannot read the archive '" + files.origin + "'", "its list of files is damaged",
          "copy it again, or make it again with 'hodo archive'"};
}

}  // namespace

ArchivedFiles read_archived_files(const Contents& files) {
  if (files.bytes.empty()) return {};
  const auto footer = ArchiveFooter::of(files.bytes);
  if (!footer) throw archive_damage(files);
  Cursor list{files.bytes.first(files.bytes.size() - sizeof *footer)};
  list.skip(footer->list_offset);
  ArchivedFiles result;
  while (!list.at_end()) {
    if (result.size() == max_archived_files) {
      throw Error{"cannot read the archive '" + files.origin + "'",
                  "it lists more than the limit of " + counted(max_archived_files, "file"),
                  "make it again with 'hodo archive', without --sources"};
    }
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
    const auto [stored, is_new] = written.try_emplace({file.origin.empty() ? key : file.origin, size}, end + padding);
    if (is_new) {
      write(Bytes{zeros}.first(padding));
      write(file.bytes);
      end += padding + size;
    }
    list.append(as_text(bytes_of(stored->second))).append(as_text(bytes_of(size)));
    list.append(key.c_str()).push_back('\0');
    list.append(file.origin.c_str()).push_back('\0');
  }
  write(to_bytes(list));
  write(bytes_of(ArchiveFooter{recording_size, end}));
}

}  // namespace hodo::symbols
