#include "perfdata/header.hpp"

#include "base/text/text.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

std::string read_string(FileCursor& cursor) { return std::string{text_before_nul(cursor.take(cursor.u32()))}; }

void read_build_ids(FileCursor& cursor, Header& header) {
  while (!cursor.at_end()) {
    RecordView record{cursor.record_header()};
    record.body = cursor.take(record.header.size - sizeof record.header);
    if (auto entry = BuildIdRecord::parse(record)) header.build_ids.push_back(std::move(*entry));
  }
}

void read_event_names(FileCursor& cursor, EventList& events) {
  const std::uint32_t count = cursor.u32();
  const std::uint32_t attr_size = cursor.u32();
  for (std::uint32_t i = 0; i < count && cursor.ok(); ++i) {
    cursor.skip(attr_size);
    const std::uint32_t id_count = cursor.u32();
    auto name = read_string(cursor);
    FileCursor ids = cursor.part(8ULL * id_count);
    const Event* event = id_count > 0 ? events.with_sample_id(ids.u64()) : nullptr;
    if (event == nullptr && count == events.all().size()) event = &events.all()[i];
    if (event != nullptr && cursor.ok()) events[event->id].name = std::move(name);
  }
}

/// Pairs of NUL-ended strings. "event_type_info" has a line "name,type,config" for each event.
void read_simpleperf_names(FileCursor& cursor, EventList& events) {
  while (!cursor.at_end()) {
    const auto key = cursor.c_string();
    const auto lines = split(cursor.c_string(), "\n");
    if (key != "event_type_info" || lines.size() != events.all().size()) continue;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      events[id_at<EventId>(i)].name = lines[i].substr(0, lines[i].find(','));
    }
  }
}

}  // namespace

Bytes Header::feature(unsigned bit) const {
  const auto found = features.find(bit);
  return found == features.end() ? Bytes{} : found->second;
}

std::optional<std::string_view> Header::metadata_value(std::string_view key) const {
  const auto last = std::find_if(metadata.rbegin(), metadata.rend(), [&](auto& entry) { return entry.first == key; });
  return last == metadata.rend() ? std::nullopt : std::optional<std::string_view>{last->second};
}

std::vector<std::string_view> Header::region_names() const {
  std::vector<std::string_view> names{"[none]"};
  for (const auto& [key, value] : metadata) {
    if (key == "region") names.emplace_back(value);
  }
  return names;
}

std::optional<Header::KeptCalls> Header::kept_calls() const {
  const auto parts = split(metadata_value(slow_calls_key).value_or(""), "\t");
  if (parts.size() != 3) return std::nullopt;
  return KeptCalls{parts[0], parse_unsigned(parts[1]).value_or(0), parse_unsigned(parts[2]).value_or(0)};
}

void read_metadata(Bytes text, Header& header) {
  for (const auto line : split_lines(text_before_nul(text))) {
    const auto equals = line.find('=');
    if (equals != std::string_view::npos) header.metadata.emplace_back(line.substr(0, equals), line.substr(equals + 1));
  }
}

bool read_feature(unsigned bit, Bytes section, Header& header, EventList& events) {
  header.features[bit] = section;
  if (section.empty()) return true;
  FileCursor cursor{section, header.big_endian};
  switch (bit) {
    case feature::build_id: read_build_ids(cursor, header); break;
    case feature::hostname: header.host_name = read_string(cursor); break;
    case feature::os_release: header.os_release = read_string(cursor); break;
    case feature::version: header.tool_version = read_string(cursor); break;
    case feature::arch: header.arch = read_string(cursor); break;
    case feature::cpu_description: header.cpu_description = read_string(cursor); break;
    case feature::cpu_id: header.cpu_id = read_string(cursor); break;
    case feature::total_memory: header.memory_kib = cursor.u64(); break;
    case feature::cpu_count:
      header.cpus_available = cursor.u32();
      header.cpus_online = cursor.u32();
      break;
    case feature::command_line:
      for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left)
        header.command_line.push_back(read_string(cursor));
      if (!cursor.ok()) header.command_line.clear();  // hiperf stores one string here.
      return true;
    case feature::pmu_mappings:
      for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left) {
        const std::uint32_t type = cursor.u32();
        header.pmu_names[type] = read_string(cursor);
      }
      break;
    case feature::event_description: read_event_names(cursor, events); break;
    case feature::simpleperf_meta_info: read_simpleperf_names(cursor, events); return true;  // It ends in padding.
    case feature::hodo_metadata: read_metadata(section, header); break;
    default: break;
  }
  return cursor.ok();
}

}  // namespace hodo::perfdata
