#include "perfdata/sample_fields.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::uint64_t fixed_fields = trailer_fields | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;

CounterValues read_counters(Cursor& cursor, std::uint64_t format) {
  CounterValues counters;
  const std::byte* start = cursor.position();
  const std::uint64_t first = cursor.u64();
  if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) counters.time_enabled_ns = cursor.u64();
  if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) counters.time_running_ns = cursor.u64();
  const bool group = (format & PERF_FORMAT_GROUP) != 0;
  const auto before_id = static_cast<std::uint32_t>(group ? 8 : std::max<std::ptrdiff_t>(cursor.position() - start, 8));
  const auto rest = static_cast<std::uint32_t>(size_of_fields(format, PERF_FORMAT_ID | PERF_FORMAT_LOST));
  counters.stride = before_id + rest;
  counters.id_offset = format & PERF_FORMAT_ID ? before_id : 0;
  if (group) {
    counters.entries = cursor.take(first, counters.stride);
  } else if (cursor.skip(rest); cursor.ok()) {
    counters.entries = {start, counters.stride};
  }
  return counters;
}

Packed<perf_branch_entry> read_branches(Cursor& cursor, std::uint64_t branch_type) {
  const std::uint64_t count = cursor.u64();
  if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) cursor.skip(8);
  const Packed<perf_branch_entry> branches{cursor.take(count, sizeof(perf_branch_entry))};
  if (branch_type & branch_counters) cursor.take(count, 8);
  return branches;
}

Registers read_registers(Cursor& cursor, std::uint64_t mask) {
  const std::uint64_t abi = cursor.u64();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return {};
  return {abi, mask, Packed<std::uint64_t>{cursor.take(size_of_fields(mask, UINT64_MAX))}};
}

void read_user_stack(Cursor& cursor, SampleFields& fields) {
  const auto copy = cursor.take(cursor.u64());
  fields.user_stack_room = copy.size();
  fields.user_stack = copy.empty() ? copy : copy.first(std::min(copy.size(), cursor.u64()));
}

void read_rare_fields(Cursor& cursor, const perf_event_attr& attr, SampleFields& fields) {
  const auto type = attr.sample_type;
  if (type & PERF_SAMPLE_BRANCH_STACK) fields.branches = read_branches(cursor, attr.branch_sample_type);
  const std::byte* user_state = cursor.position();
  if (type & PERF_SAMPLE_REGS_USER) fields.user_registers = read_registers(cursor, attr.sample_regs_user);
  if (type & PERF_SAMPLE_STACK_USER) read_user_stack(cursor, fields);
  fields.user_state = {user_state, cursor.position()};
  if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)) fields.weight = cursor.u64();
  if (type & PERF_SAMPLE_DATA_SRC) fields.data_source = cursor.u64();
  if (type & PERF_SAMPLE_TRANSACTION) fields.transaction = cursor.u64();
  if (type & PERF_SAMPLE_REGS_INTR) fields.interrupt_registers = read_registers(cursor, attr.sample_regs_intr);
  if (type & PERF_SAMPLE_PHYS_ADDR) fields.physical_address = cursor.u64();
  if (type & PERF_SAMPLE_CGROUP) fields.cgroup = cursor.u64();
  if (type & PERF_SAMPLE_DATA_PAGE_SIZE) fields.data_page_size = cursor.u64();
  if (type & PERF_SAMPLE_CODE_PAGE_SIZE) fields.code_page_size = cursor.u64();
  if (type & PERF_SAMPLE_AUX) fields.aux = cursor.take(cursor.u64());
}

/// The sample itself is of whatever ran when perf's BPF program reported the wait.
bool take_wait_from_raw(SampleFields& fields) {
  Cursor cursor{fields.raw};
  fields.pid = cursor.read<Pid>();
  fields.tid = cursor.read<Tid>();
  fields.period = cursor.u64();
  fields.callchain = Packed<std::uint64_t>{cursor.take(cursor.u64(), 8)};
  fields.cgroup = cursor.u64();
  // The first entry says that the others are in user space.
  fields.ip = RuntimeAddress{fields.callchain.size() > 1 ? fields.callchain[1] : 0};
  fields.misc = static_cast<std::uint16_t>((fields.misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER);
  return cursor.ok();
}

}  // namespace

SampleFault parse_sample(const Event& event, const RecordView& record, SampleFields& fields) {
  const auto type = event.attr.sample_type;
  // What an event lacks keeps its default, so events with the same fields need no clearing between them.
  if (fields.event != &event &&
      (fields.event == nullptr || fields.event->attr.sample_type != type || fields.event->is_perfs_off_cpu))
    fields = {};
  fields.event = &event;
  Cursor cursor{record.body};
  fields.misc = record.header.misc;
  if (type & PERF_SAMPLE_IDENTIFIER) fields.sample_id = cursor.u64();
  if (type & PERF_SAMPLE_IP) fields.ip = cursor.read<RuntimeAddress>();
  if (type & PERF_SAMPLE_TID) {
    fields.pid = cursor.read<Pid>();
    fields.tid = cursor.read<Tid>();
  }
  if (type & PERF_SAMPLE_TIME) fields.time = cursor.read<Timestamp>();
  if (type & PERF_SAMPLE_ADDR) fields.addr = cursor.u64();
  if (type & PERF_SAMPLE_ID) fields.sample_id = cursor.u64();
  if (type & PERF_SAMPLE_STREAM_ID) cursor.skip(8);
  if (type & PERF_SAMPLE_CPU) {
    fields.cpu = cursor.read<Cpu>();
    fields.region = cursor.u32();
  }
  fields.period = type & PERF_SAMPLE_PERIOD ? cursor.u64() : event.attr.sample_period;
  if (type & PERF_SAMPLE_READ) fields.counters = read_counters(cursor, event.attr.read_format);
  if (type & PERF_SAMPLE_CALLCHAIN) {
    const std::uint64_t count = cursor.u64();
    if (!cursor.ok()) return SampleFault::malformed;
    fields.callchain = Packed<std::uint64_t>{cursor.take(count, 8)};
    if (!cursor.ok()) return SampleFault::invalid_chain;
  }
  if (type & PERF_SAMPLE_RAW) fields.raw = cursor.take(cursor.u32());
  if (type & ~(fixed_fields | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW))
    read_rare_fields(cursor, event.attr, fields);
  if (event.embeds_wait() && !take_wait_from_raw(fields)) return SampleFault::malformed;
  return cursor.ok() ? SampleFault::none : SampleFault::malformed;
}

}  // namespace hodo::perfdata
