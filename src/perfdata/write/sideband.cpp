#include "perfdata/write/sideband.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <memory>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/mapped_file.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"

namespace hodo::perfdata {

struct Sideband::Mapping {
  /// An MMAP2 record holds this, or a build id in its place.
  struct File {
    std::uint32_t major = 0;
    std::uint32_t minor = 0;
    std::uint64_t inode = 0;
    std::uint64_t generation = 0;
  };

  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  File file;
  std::array<char, 5> access{};
  std::string_view path;
};

namespace {

constexpr std::size_t mmap2_file_offset = 40;
constexpr std::size_t mmap2_path_offset = 72;

void store_build_id(std::span<std::byte> record, const BuildId& id) {
  if (id.empty()) return;
  auto header = load<perf_event_header>(record.data());
  header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
  std::memcpy(record.data(), &header, sizeof header);
  const auto field = record.subspan(mmap2_file_offset, 4 + BuildId::max_size);
  std::fill(field.begin(), field.end(), std::byte{});
  field[0] = static_cast<std::byte>(id.bytes().size());
  std::copy(id.bytes().begin(), id.bytes().end(), field.begin() + 4);
}

/// The name and address of the symbol that starts the kernel's code. It is among the first of some 200,000 lines,
/// which take the kernel a tenth of a second to print, so reading stops there.
std::pair<std::string, std::uint64_t> kernel_text_start() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file{std::fopen("/proc/kallsyms", "re"), &std::fclose};
  std::array<char, 1024> line{};
  while (file && std::fgets(line.data(), line.size(), file.get()) != nullptr) {
    const auto words = split(line.data(), " \t\n");
    if (words.size() == 3 && (words[2] == "_text" || words[2] == "_stext")) {
      return {std::string{words[2]}, parse_hex(words[0]).value_or(0)};
    }
  }
  return {};
}

}  // namespace

void Sideband::put_process(ByteBuilder& out, Pid pid) {
  const auto tasks = fmt::format("/proc/{}/task/", raw(pid));
  for (const auto& tid : list_folder(tasks)) {
    const auto name = try_read_file(tasks + tid + "/comm");
    if (!name || name->empty()) continue;
    put_name(out, pid, Tid{std::stoi(tid)}, std::string_view{*name}.substr(0, name->size() - 1));
  }
  const std::vector<ProcessMapping> listed = mappings_of(pid);
  std::vector<Mapping> mappings;
  mappings.reserve(listed.size());
  for (const ProcessMapping& line : listed)
    mappings.push_back(
        {line.start, line.end, line.offset, {line.major, line.minor, line.inode}, line.access, line.path});
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    Mapping mapping = mappings[index];
    // Anonymous code that exactly fills a hole in a file's mappings was copied there, as for huge pages.
    const Mapping& below = mappings[index - (index > 0 ? 1 : 0)];
    const Mapping& above = mappings[std::min(index + 1, mappings.size() - 1)];
    const bool fills_hole = below.end == mapping.start && above.start == mapping.end && below.file.inode != 0 &&
                            below.file.inode == above.file.inode &&
                            above.start - below.start == above.offset - below.offset;
    if (fills_hole && mapping.access[2] == 'x' && (mapping.path.empty() || mapping.path.starts_with("/anon_hugepage")))
      mapping = {mapping.start, mapping.end,    below.offset + mapping.start - below.start,
                 below.file,    mapping.access, below.path};
    if (mapping.access[2] == 'x' || with_data_) put_mapping(out, pid, mapping);
  }
}

void Sideband::put_mapping(ByteBuilder& out, Pid pid, const Mapping& mapping) {
  const bool is_code = mapping.access[2] == 'x';
  const auto start = out.begin_record(
      PERF_RECORD_MMAP2, is_code ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA);
  out.put(bytes_of(std::array{pid, pid}));
  out.u64(mapping.start);
  out.u64(mapping.end - mapping.start);
  out.u64(mapping.offset);
  out.put(bytes_of(mapping.file));
  out.u32((is_code ? PROT_EXEC : 0) | (mapping.access[0] == 'r' ? PROT_READ : 0) |
          (mapping.access[1] == 'w' ? PROT_WRITE : 0));
  out.u32(mapping.access[3] == 's' ? MAP_SHARED : MAP_PRIVATE);
  out.padded(mapping.path.empty() ? "//anon" : mapping.path.substr(0, PATH_MAX - 1));
  end_record(out, start, pid, Tid{raw(pid)}, id_);
  if (mapping.file.inode != 0) store_build_id(out.editable().subspan(start), build_id_of(pid, mapping));
}

void Sideband::complete_mapping(std::span<std::byte> record) {
  if (load<perf_event_header>(record.data()).misc & PERF_RECORD_MISC_MMAP_BUILD_ID) return;
  Cursor fields{record.subspan(sizeof(perf_event_header))};
  const auto pid = fields.read<Pid>();
  fields.skip(sizeof(Tid));
  Mapping mapping;
  mapping.start = fields.u64();
  mapping.end = mapping.start + fields.u64();
  mapping.offset = fields.u64();
  mapping.file = fields.read<Mapping::File>();
  if (!(fields.u32() & PROT_EXEC) || mapping.file.inode == 0) return;
  mapping.path = text_before_nul(record.subspan(mmap2_path_offset));
  store_build_id(record, build_id_of(pid, mapping));
}

const BuildId& Sideband::build_id_of(Pid pid, const Mapping& mapping) {
  const auto device = std::uint64_t{mapping.file.major} << 32 | mapping.file.minor;
  // A file system reuses inodes, and a rebuilt binary may well get its predecessor's.
  const auto [entry, is_new] = build_ids_.try_emplace({device, mapping.file.inode ^ mapping.file.generation << 32});
  if (!is_new) return entry->second;
  for (const auto& path : {fmt::format("/proc/{}/map_files/{:x}-{:x}", raw(pid), mapping.start, mapping.end),
                           fmt::format("/proc/{}/root{}", raw(pid), mapping.path), std::string{mapping.path}}) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_ino != mapping.file.inode) continue;
    try {
      if (const auto file = MappedFile::try_open(path)) return entry->second = BuildId::from_elf(file->bytes());
    } catch (const Error&) {
      break;  // Short of descriptors or memory, the recording goes on without this id.
    }
  }
  return entry->second;
}

void Sideband::put_kernel(ByteBuilder& out) const {
  const auto [symbol, text_start] = kernel_text_start();
  if (text_start == 0) return;
  struct Module {
    std::string name;
    std::uint64_t start, size;
  };
  std::vector<Module> modules;
  std::uint64_t text_end = UINT64_MAX;
  const auto listing = try_read_file("/proc/modules").value_or("");
  for (const auto line : split(listing, "\n")) {
    const auto words = split(line, " ");
    const auto start = words.size() < 6 ? 0 : parse_hex(words[5]).value_or(0);
    if (start == 0) continue;
    modules.push_back({fmt::format("[{}]", words[0]), start, parse_unsigned(words[1]).value_or(0)});
    if (start > text_start) text_end = std::min(text_end, start);
  }
  put_kernel_mapping(out, "[kernel.kallsyms]" + symbol, text_start, text_end - text_start, text_start);
  for (const auto& module : modules) put_kernel_mapping(out, module.name, module.start, module.size, 0);
}

void Sideband::put_kernel_mapping(ByteBuilder& out, std::string_view name, std::uint64_t start, std::uint64_t size,
                                  std::uint64_t offset) const {
  const auto record = out.begin_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
  out.put(bytes_of(std::array{no_pid, Pid{0}}));
  out.u64(start);
  out.u64(size);
  out.u64(offset);
  out.padded(name);
  end_record(out, record, no_pid, Tid{0}, id_);
}

void Sideband::put_name(ByteBuilder& out, Pid pid, Tid tid, std::string_view name, Timestamp time) const {
  const auto start = out.begin_record(PERF_RECORD_COMM);
  out.put(bytes_of(pid));
  out.put(bytes_of(tid));
  out.padded(name.substr(0, 15));
  const bool is_recorded = time == Timestamp{};
  end_record(out, start, is_recorded ? pid : no_pid, is_recorded ? tid : no_tid, id_, time);
}

void Sideband::put_calls(ByteBuilder& out, std::span<const RegionCall> calls) const {
  constexpr std::size_t most_in_a_record = 2500;
  while (!calls.empty()) {
    const auto part = calls.first(std::min(calls.size(), most_in_a_record));
    const auto record = out.begin_record(PERF_RECORD_BPF_EVENT);
    out.put(bytes_of(OwnRecordHead{.count = static_cast<std::uint32_t>(part.size()), .tag = RegionCall::tag}));
    out.put(std::as_bytes(part));
    end_record(out, record, no_pid, no_tid, id_);
    calls = calls.subspan(part.size());
  }
}

void Sideband::put_look(ByteBuilder& out, Pid pid, Tid tid, Timestamp time, const ThreadLook& look, Cpu cpu) const {
  const auto record = out.begin_record(PERF_RECORD_BPF_EVENT);
  out.put(bytes_of(OwnRecordHead{.count = 1, .tag = ThreadLook::tag}));
  out.put(bytes_of(look));
  end_record(out, record, pid, tid, id_, time, cpu);
}

void Sideband::put_lost(ByteBuilder& out, std::uint64_t count, Cpu cpu) const {
  const auto start = out.begin_record(PERF_RECORD_LOST);
  out.u64(id_);
  out.u64(count);
  end_record(out, start, no_pid, no_tid, id_, {}, cpu);
}

void Sideband::put_lost_samples(ByteBuilder& out, std::uint64_t id, std::uint64_t count) const {
  const auto start = out.begin_record(PERF_RECORD_LOST_SAMPLES);
  out.u64(count);
  end_record(out, start, no_pid, no_tid, id);
}

void Sideband::put_count(ByteBuilder& out, Pid pid, Tid tid, Timestamp time, const Preamble::Attr& event,
                         std::uint64_t value) const {
  const auto start = out.begin_record(PERF_RECORD_READ);
  out.put(bytes_of(std::array{raw(pid), raw(tid)}));
  out.u64(value);
  out.u64(event.ids.front());
  if (event.attr.read_format & PERF_FORMAT_LOST) out.u64(0);
  end_record(out, start, pid, tid, event.ids.front(), time);
}

/// Time 0 makes readers apply a record at once, ahead of all that they are still sorting.
void Sideband::end_record(ByteBuilder& out, std::size_t start, Pid pid, Tid tid, std::uint64_t id, Timestamp time,
                          Cpu cpu) const {
  if (sample_type_ & PERF_SAMPLE_TID) out.put(bytes_of(std::array{raw(pid), raw(tid)}));
  if (sample_type_ & PERF_SAMPLE_TIME) out.u64(raw(time));
  if (sample_type_ & PERF_SAMPLE_ID) out.u64(id);
  if (sample_type_ & PERF_SAMPLE_STREAM_ID) out.u64(id);
  if (sample_type_ & PERF_SAMPLE_CPU) out.put(bytes_of(std::array{raw(cpu), 0}));
  if (sample_type_ & PERF_SAMPLE_IDENTIFIER) out.u64(id);
  out.end_record(start);
}

}  // namespace hodo::perfdata
