#include "perfdata/records.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

namespace hodo::perfdata {
namespace {

constexpr std::string_view kernel_record_names[] = {"",
                                                    "MMAP",
                                                    "LOST",
                                                    "COMM",
                                                    "EXIT",
                                                    "THROTTLE",
                                                    "UNTHROTTLE",
                                                    "FORK",
                                                    "READ",
                                                    "SAMPLE",
                                                    "MMAP2",
                                                    "AUX",
                                                    "ITRACE_START",
                                                    "LOST_SAMPLES",
                                                    "SWITCH",
                                                    "SWITCH_CPU_WIDE",
                                                    "NAMESPACES",
                                                    "KSYMBOL",
                                                    "BPF_EVENT",
                                                    "CGROUP",
                                                    "TEXT_POKE",
                                                    "AUX_OUTPUT_HW_ID",
                                                    "CALLCHAIN_DEFERRED"};

constexpr std::string_view tool_record_names[] = {
    "ATTR",         "EVENT_TYPE",     "TRACING_DATA", "BUILD_ID",   "FINISHED_ROUND", "ID_INDEX",    "AUXTRACE_INFO",
    "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",   "CPU_MAP",    "STAT_CONFIG",    "STAT",        "STAT_ROUND",
    "EVENT_UPDATE", "TIME_CONV",      "FEATURE",      "COMPRESSED", "FINISHED_INIT",  "COMPRESSED2", "BPF_METADATA"};

template <class Record>
std::optional<Record> if_whole(const Cursor& cursor, Record record) {
  return cursor.ok() ? std::optional{std::move(record)} : std::nullopt;
}

}  // namespace

std::string_view record_name(std::uint32_t type) {
  if (type < std::size(kernel_record_names)) return kernel_record_names[type];
  const std::uint32_t index = type - record_type::attr;
  return index < std::size(tool_record_names) ? tool_record_names[index] : "";
}

std::optional<MmapRecord> MmapRecord::parse(const RecordView& record) {
  Cursor cursor{record.body};
  // It is filled where it is returned, as copying takes longer than reading.
  std::optional<MmapRecord> whole{std::in_place};
  MmapRecord& map = *whole;
  map.pid = cursor.read<Pid>();
  map.tid = cursor.read<Tid>();
  map.start = cursor.read<RuntimeAddress>();
  map.size = cursor.u64();
  map.offset = cursor.read<FileOffset>();
  map.executable = (record.header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  if (record.header.type == PERF_RECORD_MMAP2) {
    Cursor identity{cursor.take(24)};
    if (record.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
      const std::size_t size = identity.u8();
      identity.skip(3);
      map.build_id = BuildId{identity.take(std::min(size, BuildId::max_size))};
    } else {
      const std::uint32_t device_major = identity.u32();
      map.device = makedev(device_major, identity.u32());
      map.inode = identity.u64();
      map.generation = identity.u64();
    }
    map.executable = (cursor.u32() & PROT_EXEC) != 0;
    cursor.skip(4);
  }
  map.path = text_before_nul(cursor.rest());
  if (!cursor.ok()) whole.reset();
  return whole;
}

std::optional<CommRecord> CommRecord::parse(const RecordView& record) {
  Cursor cursor{record.body};
  const CommRecord comm{cursor.read<Pid>(), cursor.read<Tid>(), text_before_nul(cursor.rest())};
  return if_whole(cursor, comm);
}

std::optional<TaskRecord> TaskRecord::parse(const RecordView& record) {
  Cursor cursor{record.body};
  const auto task = cursor.read<TaskRecord>();
  return if_whole(cursor, task);
}

std::optional<KsymbolRecord> KsymbolRecord::parse(const RecordView& record) {
  Cursor cursor{record.body};
  KsymbolRecord symbol{cursor.read<RuntimeAddress>(), cursor.u32()};
  cursor.skip(2);
  symbol.removed = (cursor.u16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  symbol.name = text_before_nul(cursor.rest());
  return if_whole(cursor, symbol);
}

std::optional<BuildIdRecord> BuildIdRecord::parse(const RecordView& record) {
  Cursor cursor{record.body};
  cursor.skip(sizeof(Pid));
  const auto id = cursor.take(24);
  if (!cursor.ok()) return std::nullopt;
  const auto size = record.header.misc & misc_build_id_size ? std::to_integer<std::size_t>(id[20]) : id.size();
  return BuildIdRecord{std::string{text_before_nul(cursor.rest())}, BuildId{id.first(std::min(size, id.size()))},
                       record.cpu_mode() == PERF_RECORD_MISC_KERNEL};
}

}  // namespace hodo::perfdata
