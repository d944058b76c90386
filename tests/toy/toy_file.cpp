#include "toy/toy_file.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <array>
#include <map>

#include "toy/toy_program.hpp"
#include "toy/toy_tracer.hpp"

namespace hodo::test {
namespace {

using namespace std::string_literals;
using trace::SwitchSource;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr trace::TscConversion toy_clock{31, (1U << 31) / 3, 5'000'000};
constexpr u32 toy_pmu = 8;
constexpr u64 sched_switch_config = 316;
constexpr u64 auxtrace_record_size = 48;
enum ToyRecord : u32 { attr_record = 64, auxtrace_info_record = 70, auxtrace_record = 71 };
enum ToyConfig : u64 {
  pt = 1,
  cyc = 2,
  pwr_evt = 0x10,
  mtc = 0x200,
  tsc = 0x400,
  noretcomp = 0x800,
  ptw = 0x1000,
  branch = 0x2000
};
/// Each event has an id per buffer, which is how perf finds the buffer of a sample.
enum ToyId : u64 { pt_id = 100, sideband_id = 200, cycles_id = 300, switch_id = 400 };

std::string padded(std::string text) {
  text.resize(text.size() / 8 * 8 + 8);
  return text;
}
std::string counted(const std::string& text) { return pack(static_cast<u32>(padded(text).size())) + padded(text); }
std::string sized(const std::string& text) { return pack(u64{text.size()}) + text; }
std::string record(u32 type, std::uint16_t misc, const std::string& body) {
  return pack(type, misc, static_cast<std::uint16_t>(8 + body.size())) + body;
}

std::string sched_switch_description() {
  const auto field = [](const std::string& name, int offset, int size) {
    return "\tfield:" + name + ";\toffset:" + std::to_string(offset) + ";\tsize:" + std::to_string(size) +
           ";\tsigned:1;\n";
  };
  const std::string format = "name: sched_switch\nID: " + std::to_string(sched_switch_config) + "\nformat:\n" +
                             field("unsigned short common_type", 0, 2) + field("int common_pid", 4, 4) + "\n" +
                             field("pid_t prev_pid", 8, 4) + field("pid_t next_pid", 12, 4) +
                             "\nprint fmt: \"prev_pid=%d next_pid=%d\", REC->prev_pid, REC->next_pid\n";
  const std::string page = field("u64 timestamp", 0, 8) + field("local_t commit", 8, 8) + field("int overwrite", 8, 1) +
                           field("char data", 16, 4080);
  return "\x17\x08\x44tracing0.6\0\0\x08"s + pack(u32{4096}) + "header_page\0"s + sized(page) + "header_event\0"s +
         sized("") + pack(u32{0}, u32{1}) + "sched\0"s + pack(u32{1}) + sized(format) + pack(u32{0}, u32{0}, u64{0});
}

}  // namespace

struct ToyFile::Event {
  perf_event_attr attr;
  u64 first_id;
  std::string name;
  unsigned buffers;

  [[nodiscard]] std::string ids() const {
    std::string bytes;
    for (u64 buffer = 0; buffer < buffers; ++buffer) bytes += pack(first_id + buffer);
    return bytes;
  }
};

std::string ToyFile::fields(Moment at) const {
  return pack(at.pid, at.tid, at.tsc == 0 ? u64{0} : raw(toy_clock.to_time(at.tsc))) +
         (per_cpu() ? pack(u64{at.cpu}) : "");
}

void ToyFile::add(u32 type, std::uint16_t misc, const std::string& body, Moment at) {
  records_ += record(type, misc, body + fields(at) + pack(u64{sideband_id}));
}

void ToyFile::name(Moment at, const std::string& name) {
  add(PERF_RECORD_COMM, 0, pack(at.pid, at.tid) + padded(name), at);
}

void ToyFile::map(Moment at, u64 address, const std::string& path) {
  add(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
      pack(at.pid, at.tid, address, ToyProgram::mapped_size, ToyProgram::file_offset, std::array<u64, 3>{},
           u32{PROT_READ | PROT_EXEC}, u32{MAP_PRIVATE}) +
          padded(path),
      at);
}

void ToyFile::map_kernel(u64 address) {
  add(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
      pack(-1, 0, address, ToyProgram::mapped_size, address) + padded("[kernel.kallsyms]_text"), {});
}

void ToyFile::patch_kernel(u64 address, char before, char after) {
  constexpr std::uint16_t size = 1;
  add(PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, pack(address, size, size, before, after, std::uint16_t{0}), {});
}

void ToyFile::add_kernel_code(u64 address, std::string code) {
  const auto size = static_cast<std::uint16_t>(code.size());
  code.resize((code.size() + 3) / 8 * 8 + 4);
  add(PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, pack(address, std::uint16_t{0}, size) + code, {});
}

void ToyFile::name_region(const std::string& name) {
  constexpr u32 event_update_record = 78;
  constexpr u64 hodos_notes = 0x6f646f68;
  records_ += record(event_update_record, 0, pack(hodos_notes, u64{pt_id}) + padded("region=" + name + "\n"));
}

void ToyFile::add_region_call(Moment start, u64 end_tsc) {
  const std::string call = pack(raw(toy_clock.to_time(start.tsc)), raw(toy_clock.to_time(end_tsc)), start.tid, u32{1});
  add(PERF_RECORD_BPF_EVENT, 0, pack(u32{0}, u32{1}) + "hodo-cal" + call, {-1, -1, 0, 0});
}

void ToyFile::start_trace(Moment at) { add(PERF_RECORD_ITRACE_START, 0, pack(at.pid, at.tid), at); }

void ToyFile::switch_out(Moment at, Moment next) {
  switch (scenario_.switches) {
    case SwitchSource::none: break;
    case SwitchSource::per_task: add(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, "", at); break;
    case SwitchSource::cpu_wide:
      add(PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, pack(next.pid, next.tid), at);
      break;
    case SwitchSource::tracepoint:
      records_ += record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
                         pack(switch_id + at.cpu, u64{0}) + fields(at) +
                             pack(u32{20}, u32{sched_switch_config}, at.tid, at.tid, next.tid, u32{0}));
      break;
  }
}

void ToyFile::switch_in(Moment at, Moment previous) {
  if (scenario_.switches == SwitchSource::per_task) add(PERF_RECORD_SWITCH, 0, "", at);
  if (scenario_.switches == SwitchSource::cpu_wide)
    add(PERF_RECORD_SWITCH_CPU_WIDE, 0, pack(previous.pid, previous.tid), at);
}

void ToyFile::exit(Moment at) { add(PERF_RECORD_EXIT, 0, pack(at.pid, 1, at.tid, 1, toy_clock.to_time(at.tsc)), at); }

void ToyFile::truncation(Moment at, u64 trace_size) {
  add(PERF_RECORD_AUX, 0, pack(u64{0}, trace_size, u64{PERF_AUX_FLAG_TRUNCATED}), at);
}

void ToyFile::sample(Moment at, u64 ip, std::string trace) {
  std::string body = pack(cycles_id + at.cpu, ip) + fields(at);
  trace.resize((trace.size() + 7) / 8 * 8);
  if (scenario_.capture == Scenario::Capture::inside_samples) body += sized(trace);
  records_ += record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
}

void ToyFile::trace(Moment at, u32 buffer, u64 offset, std::string bytes) {
  bytes.resize((bytes.size() + 7) / 8 * 8);
  trace_offsets_.push_back(records_.size());
  records_ +=
      record(auxtrace_record, 0,
             pack(u64{bytes.size()}, offset, at.tsc, buffer, per_cpu() ? -1 : at.tid, per_cpu() ? at.cpu : ~0U, 0)) +
      bytes;
}

std::vector<ToyFile::Event> ToyFile::events() const {
  const unsigned buffers = per_cpu() ? scenario_.cpus : scenario_.threads;
  perf_event_attr common{};
  common.size = PERF_ATTR_SIZE_VER6;
  common.sample_period = 1;
  common.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  if (per_cpu()) common.sample_type |= PERF_SAMPLE_CPU;
  common.sample_id_all = common.exclude_guest = 1;
  common.exclude_kernel = common.exclude_hv = !scenario_.kernel;
  const auto event = [&](u32 type, u64 config, u64 id, const std::string& name) {
    Event made{common, id, name, buffers};
    made.attr.type = type;
    made.attr.config = config;
    return made;
  };

  u64 config = pt | branch | ToyTracer::mtc_period << 14;
  if (scenario_.timed) config |= tsc | mtc;
  if (scenario_.cycle_accurate) config |= cyc;
  if (scenario_.rare_events) config |= pwr_evt | ptw;
  std::vector<Event> all{event(toy_pmu, config, pt_id, "intel_pt//"),
                         event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, sideband_id, "dummy:u")};
  all.back().attr.context_switch = per_cpu() && scenario_.switches != SwitchSource::tracepoint;
  if (scenario_.capture == Scenario::Capture::inside_samples || scenario_.recorded_samples) {
    all.push_back(event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, cycles_id, "cycles"));
    if (scenario_.capture == Scenario::Capture::inside_samples) {
      all.back().attr.sample_type |= PERF_SAMPLE_AUX;
      all.back().attr.aux_sample_size = 4096;
    }
  }
  if (scenario_.switches == SwitchSource::tracepoint) {
    all.push_back(event(PERF_TYPE_TRACEPOINT, sched_switch_config, switch_id, "sched:sched_switch"));
    all.back().attr.sample_type |= PERF_SAMPLE_RAW;
  }
  return all;
}

std::string ToyFile::trace_info() const {
  constexpr u32 id_index_record = 69;
  std::string index;
  for (const Event& event : events()) {
    for (u64 buffer = 0; buffer < event.buffers; ++buffer)
      index += pack(event.first_id + buffer, buffer, buffer, ~u64{0});
  }
  const std::array<u64, 17> values{toy_pmu,
                                   toy_clock.shift,
                                   toy_clock.mult,
                                   toy_clock.zero,
                                   1,
                                   tsc,
                                   noretcomp,
                                   raw(scenario_.switches),
                                   scenario_.capture == Scenario::Capture::snapshots,
                                   per_cpu(),
                                   mtc,
                                   0x3c000,
                                   ToyTracer::tsc_per_crystal,
                                   1,
                                   cyc,
                                   ToyTracer::nominal_ratio,
                                   filter_.size()};
  return (per_cpu() ? record(id_index_record, 0, pack(u64{index.size() / 32}) + index) : "") +
         record(auxtrace_info_record, 0, pack(u32{1}, u32{0}, values) + (filter_.empty() ? "" : padded(filter_)));
}

std::string ToyFile::pipe_bytes() const {
  std::string file = "PERFILE2" + pack(u64{16});
  for (const Event& event : events()) {
    file += record(attr_record, 0, pack(event.attr).substr(0, event.attr.size) + event.ids());
  }
  return file + trace_info() + records_;
}

std::string ToyFile::bytes() const {
  if (scenario_.pipe) return pipe_bytes();
  constexpr u64 header_size = 104;
  enum Feature {
    tracing_data = 1,
    arch = 6,
    cpu_count = 7,
    cpuid = 9,
    event_names = 12,
    pmu_names = 16,
    trace_index = 18
  };
  std::map<int, std::string> features{{arch, counted("x86_64")},
                                      {cpu_count, pack(scenario_.cpus, scenario_.cpus)},
                                      {cpuid, counted("GenuineIntel,6,85,4")},
                                      {event_names, pack(static_cast<u32>(events().size()), u32{PERF_ATTR_SIZE_VER6})},
                                      {pmu_names, pack(u32{1}, toy_pmu) + counted("intel_pt")}};
  std::string ids;
  std::string attrs;
  for (const Event& event : events()) {
    const std::string attr = pack(event.attr).substr(0, event.attr.size);
    attrs += attr + pack(header_size + ids.size(), u64{event.ids().size()});
    ids += event.ids();
    features[event_names] += attr + pack(event.buffers) + counted(event.name) + event.ids();
  }
  const u64 data_at = header_size + ids.size() + attrs.size();
  const std::string info = trace_info();
  if (scenario_.switches == SwitchSource::tracepoint) features[tracing_data] = sched_switch_description();
  if (scenario_.indexed) {
    features[trace_index] = pack(u64{trace_offsets_.size()});
    for (const u64 offset : trace_offsets_)
      features[trace_index] += pack(data_at + info.size() + offset, auxtrace_record_size);
  }

  const std::string data = info + records_;
  std::string table;
  std::string sections;
  u64 bits = 0;
  for (const auto& [bit, bytes] : features) {
    bits |= u64{1} << bit;
    table += pack(data_at + data.size() + features.size() * 16 + sections.size(), u64{bytes.size()});
    sections += bytes;
  }
  return "PERFILE2" +
         pack(header_size, u64{PERF_ATTR_SIZE_VER6 + 16}, header_size + ids.size(), u64{attrs.size()}, data_at,
              u64{data.size()}, u64{0}, u64{0}, std::array<u64, 4>{bits}) +
         ids + attrs + data + table + sections;
}

}  // namespace hodo::test
