#include "output/script/record_text.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/text/escape.hpp"

namespace hodo::output::script {
namespace {

/// As C's "%#lx", which leaves the prefix off 0.
std::string c_hex(std::uint64_t number) { return number == 0 ? "0" : fmt::format("{:#x}", number); }

void append_mapping(TextBuffer& out, const perfdata::RecordView& record, const perfdata::MmapRecord& map) {
  out.print(" {}/{}: [{}({}) @ {}", raw(map.pid), raw(map.tid), c_hex(raw(map.start)), c_hex(map.size),
            c_hex(raw(map.offset)));
  if (record.header.type == PERF_RECORD_MMAP)
    return out.print("]: {} {}", map.executable ? 'x' : 'r', printable(map.path));
  if ((record.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
    out.print(" <{}>", map.build_id.hex());
  } else {
    out.print(" {:02x}:{:02x} {} {}", major(map.device), minor(map.device), map.inode, map.generation);
  }
  constexpr std::size_t before_protection = 56;
  const auto [protection, flags] =
      Cursor{slice(record.body, before_protection, 8)}.read<std::array<std::uint32_t, 2>>();
  const auto letter = [bits = protection](std::uint32_t bit, char set) { return (bits & bit) != 0 ? set : '-'; };
  out.print("]: {}{}{}{} {}", letter(PROT_READ, 'r'), letter(PROT_WRITE, 'w'), letter(PROT_EXEC, 'x'),
            (flags & MAP_SHARED) != 0 ? 's' : 'p', printable(map.path));
}

void append_switch(TextBuffer& out, const perfdata::RecordView& record) {
  const bool leaves = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  out.print(" {:11}", !leaves                                                           ? "IN"
                      : (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? "OUT preempt"
                                                                                        : "OUT");
  const auto [pid, tid] = Cursor{record.body}.read<std::array<std::int32_t, 2>>();
  if (record.header.type == PERF_RECORD_SWITCH_CPU_WIDE)
    out.print("  {} pid/tid: {:5}/{:<5}", leaves ? "next" : "prev", pid, tid);
}

}  // namespace

void append_record(TextBuffer& out, const perfdata::RecordView& record) {
  const std::uint32_t type = record.header.type;
  const std::string_view name = perfdata::record_name(type);
  out.print("PERF_RECORD_{}", name.empty() ? "UNKNOWN" : name);
  if (const auto map =
          type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 ? perfdata::MmapRecord::parse(record) : std::nullopt) {
    append_mapping(out, record, *map);
  } else if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
    out.print("{}: {}:{}/{}", (record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ? " exec" : "",
              printable(comm->name), raw(comm->pid), raw(comm->tid));
  } else if (const auto task = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT
                                   ? perfdata::TaskRecord::parse(record)
                                   : std::nullopt) {
    out.print("({}:{}):({}:{})", raw(task->pid), raw(task->tid), raw(task->parent_pid), raw(task->parent_tid));
  } else if (perfdata::is_switch(type)) {
    append_switch(out, record);
  } else if (type == PERF_RECORD_LOST) {
    out.print(" lost {}", Cursor{record.body}.read<std::array<std::uint64_t, 2>>()[1]);
  }
  out.append('\n');
}

void dump_records(Output& out, const perfdata::Recording& recording) {
  constexpr std::size_t bytes_a_line = 16;
  perfdata::SampleFields fields;
  for (Cursor data{recording.data()}; !data.at_end(); out.spill()) {
    const std::size_t position = recording.data().size() - data.remaining();
    const auto header = Cursor{data}.read<perf_event_header>();
    const Bytes whole = data.take(header.size);
    if (whole.size() < sizeof header) return;
    const perfdata::RecordView record{header, whole.subspan(sizeof header)};
    out.print("\n{:#x} [{:#x}]: event: {}\n.\n. ... raw event: size {} bytes\n", position, header.size, header.type,
              header.size);
    for (std::size_t at = 0; at < whole.size(); at += bytes_a_line)
      out.print(".  {:04x}:  {:02x}\n", at,
                fmt::join(std::span{reinterpret_cast<const std::uint8_t*>(&whole[at]),
                                    std::min(bytes_a_line, whole.size() - at)},
                          " "));
    const perfdata::Event* event =
        header.type == PERF_RECORD_SAMPLE ? recording.events().of_sample(record.body) : nullptr;
    if (event != nullptr && parse_sample(*event, record, fields) == perfdata::SampleFault::none) {
      out.print("\n{} {:#x} [{:#x}]: PERF_RECORD_SAMPLE(IP, {:#x}): {}/{}: {} period: {} addr: {}\n", raw(fields.time),
                position, header.size, header.misc, raw(fields.pid), raw(fields.tid), c_hex(raw(fields.ip)),
                fields.period, c_hex(fields.addr));
      continue;
    }
    out.print("\n{} {:#x} [{:#x}]: ",
              header.type < PERF_RECORD_MAX && header.type != PERF_RECORD_SAMPLE
                  ? raw(recording.events().trailer(record).time)
                  : 0,
              position, header.size);
    append_record(out, record);
    // What follows these two is not counted in their size.
    if (header.type == perfdata::record_type::auxtrace) data.skip(Cursor{record.body}.u64());
    if (header.type == perfdata::record_type::tracing_data) data.skip(Cursor{record.body}.u32());
  }
}

}  // namespace hodo::output::script
