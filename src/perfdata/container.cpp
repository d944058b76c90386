#include "perfdata/container.hpp"

#include <fmt/format.h>

#include "base/core/error.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::string_view swapped_magic = "2ELIFREP";
constexpr std::string_view old_magic = "PERFFILE";
constexpr std::size_t header_size_without_features = offsetof(FileHeader, features);

Error unreadable(const std::string& name, const std::string& cause, std::string remedy = "record it again") {
  return {fmt::format("cannot read '{}'", name), cause, std::move(remedy)};
}

FileHeader read_file_header(FileCursor cursor) {
  FileHeader header{cursor.read<std::array<char, 8>>(),
                    cursor.u64(),
                    cursor.u64(),
                    cursor.section(),
                    cursor.section(),
                    cursor.section()};
  if (header.size > header_size_without_features) {
    for (auto& word : header.features) word = cursor.u64();
  }
  return header;
}

/// A 32-bit big-endian machine writes the bitmap in 32-bit words. Every such file names its host.
void fix_feature_words(FileHeader& header) {
  if (header.features[0] >> (32 + feature::hostname) & 1 && (header.features[0] >> feature::hostname & 1) == 0) {
    for (auto& word : header.features) word = std::rotl(word, 32);
  }
}

void read_attrs(Bytes file, const FileHeader& header, const std::string& name, Container& container) {
  const bool big_endian = container.header.big_endian;
  FileCursor cursor{slice(file, header.attrs.offset, header.attrs.size), big_endian};
  if (header.attr_size < PERF_ATTR_SIZE_VER0 + sizeof(Section) || cursor.remaining() < header.attr_size) {
    throw unreadable(name, fmt::format("its list of events is damaged or cut off; the file has {} bytes", file.size()));
  }
  std::uint64_t id_budget = file.size();  // Sections that overlap must not multiply the work.
  while (cursor.remaining() >= header.attr_size) {
    const auto stored = cursor.take(header.attr_size - sizeof(Section));
    std::vector<std::byte> attr{stored.begin(), stored.end()};
    if (big_endian) swap_attr(attr);
    const EventId event = container.events.add(attr).id;
    const Section ids = cursor.section();
    FileCursor id_cursor{slice(file, ids.offset, std::min(ids.size, id_budget)), big_endian};
    id_budget -= id_cursor.remaining();
    while (id_cursor.remaining() >= 8) container.events.add_sample_id(event, id_cursor.u64());
  }
}

/// Old files name their events here: a u64 config and 64 bytes of text each.
void read_event_types(FileCursor cursor, EventList& events) {
  while (cursor.remaining() >= 72) {
    const std::uint64_t config = cursor.u64();
    const auto name = text_before_nul(cursor.take(64));
    for (const auto& event : events.all()) {
      if (event.attr.type == PERF_TYPE_TRACEPOINT && event.attr.config == config) events[event.id].name = name;
    }
  }
}

void read_features(Bytes file, const FileHeader& header, Container& container) {
  const std::uint64_t table_offset = container.data_offset + container.data.size();
  FileCursor table{file.subspan(table_offset), container.header.big_endian};
  unsigned unread = 0;
  for (unsigned bit = 0; bit < feature::limit; ++bit) {
    if ((header.features[bit / 64] >> bit % 64 & 1) == 0) continue;
    const Section section = table.section();
    const auto content = slice(file, section.offset, section.size);
    const bool whole = table.ok() && content.size() == section.size;
    if (!whole || !read_feature(bit, content, container.header, container.events)) ++unread;
  }
  if (unread == 0) return;
  container.damage.push_back({table_offset, file.size() - table_offset,
                              fmt::format("{} of the header's sections are cut off or damaged", unread)});
}

void locate_data(Bytes file, const FileHeader& header, Container& container) {
  container.data_offset = std::min<std::uint64_t>(header.data.offset, file.size());
  container.data = file.subspan(container.data_offset);
  const bool has_features = header.features != decltype(header.features){};
  if (header.data.offset > file.size() || header.data.size > container.data.size()) {
    container.damage.push_back({file.size(), 0, "the file ends before its data does"});
  } else if (header.data.size == 0 ||
             (!has_features &&
              Framer::measure(container.data.subspan(header.data.size), container.header.big_endian, false).size !=
                  0)) {
    container.unfinished = true;
  } else {
    container.data = container.data.first(header.data.size);
    read_features(file, header, container);
  }
}

}  // namespace

bool has_magic(Bytes start) {
  const auto magic = as_text(start).substr(0, file_magic.size());
  return magic == file_magic || magic == swapped_magic || magic == old_magic;
}

void require_magic(Bytes start, const std::string& name) {
  if (start.empty()) throw unreadable(name, "it is empty");
  if (!has_magic(start)) {
    throw unreadable(name, "it is not a perf.data recording", "name a file made by 'hodo record' or 'perf record'");
  }
}

Container read_container(Bytes file, const std::string& name) {
  require_magic(file, name);
  Container container;
  FileCursor start{file, false};
  const auto magic = as_text(start.take(8));
  // The old magic reads the same both ways, so the header's size tells.
  container.header.big_endian = magic == swapped_magic || (magic == old_magic && start.u64() > UINT32_MAX);
  FileHeader header = read_file_header({file, container.header.big_endian});
  container.header.pipe_mode = header.size == pipe_header_size;
  if (container.header.pipe_mode) {
    container.data_offset = pipe_header_size;
    container.data = file.subspan(pipe_header_size);
    return container;
  }
  if (file.size() < header_size_without_features) {
    throw unreadable(name, fmt::format("it ends inside its header, after {} bytes", file.size()));
  }
  if (container.header.big_endian) fix_feature_words(header);
  read_attrs(file, header, name, container);
  read_event_types({slice(file, header.event_types.offset, std::min<std::uint64_t>(header.event_types.size, 1 << 20)),
                    container.header.big_endian},
                   container.events);
  locate_data(file, header, container);
  return container;
}

void add_event_from_record(Bytes body, EventList& events) {
  Cursor cursor{body};
  const auto stated_size = Cursor{slice(body, 4, 4)}.u32();
  const auto attr = cursor.take(std::max<std::uint32_t>(stated_size, PERF_ATTR_SIZE_VER0));
  if (!cursor.ok()) return;
  const EventId event = events.add(attr).id;
  while (cursor.remaining() >= 8) events.add_sample_id(event, cursor.u64());
}

}  // namespace hodo::perfdata
