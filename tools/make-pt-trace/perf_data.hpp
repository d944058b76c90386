// Wraps the packets in a perf.data file.
#pragma once

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>

#include "tracer.hpp"

namespace generator {

// The bytes of the values, back to back.
template <typename... Values>
std::string pack(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

inline std::string padded(std::string text) {
  text.resize(text.size() / 8 * 8 + 8);
  return text;
}

inline std::string counted(const std::string& text) { return pack(u32(padded(text).size())) + padded(text); }

// Lays the file out as a per-CPU recording of one process that stays on CPU 0.
class PerfData {
 public:
  PerfData(const fs::path& path, bool cyc) : out_(create(path)) {
    perf_event_attr common{};
    common.size = sizeof common;
    common.sample_period = 1;
    common.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    common.read_format = PERF_FORMAT_ID;
    common.disabled = common.inherit = common.enable_on_exec = common.sample_id_all = 1;
    common.exclude_kernel = common.exclude_hv = 1;

    perf_event_attr pt = common;
    pt.type = pmu_type;
    pt.config = pt_bit | mtc_bit | tsc_bit | branch_bit | mtc_period << mtc_period_shift | 1 << psb_period_shift |
                (cyc ? cyc_bit : 0);
    perf_event_attr sideband = common;
    sideband.type = PERF_TYPE_SOFTWARE;
    sideband.config = PERF_COUNT_SW_DUMMY;
    sideband.mmap = sideband.mmap2 = sideband.comm = sideband.comm_exec = 1;
    sideband.task = sideband.context_switch = 1;
    events_ = {{{pt, pt_id, cyc ? "intel_pt/cyc/u" : "intel_pt//u"}, {sideband, sideband_id, "dummy:u"}}};

    out_.seekp(header_size);
    for (const Event& event : events_) out_ << pack(event.id);
    attrs_offset_ = position();
    for (u64 i = 0; i < events_.size(); ++i)
      out_ << pack(events_[i].attr, header_size + i * sizeof(u64), u64{sizeof(u64)});
    data_offset_ = position();
    describe_processor();
  }

  void start_process(const std::string& name, const std::vector<Mapping>& mappings) {
    u64 time = nanoseconds(first_tsc) - 10'000;
    add(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
        pack(traced_pid, traced_pid) + padded(name.substr(0, 15)) + sample_id(time++, sideband_id));
    for (const Mapping& mapping : mappings) {
      struct stat file{};
      stat(mapping.path.c_str(), &file);
      add(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
          pack(traced_pid, traced_pid, mapping.address, mapping.size, mapping.offset, u32{major(file.st_dev)},
               u32{minor(file.st_dev)}, u64{file.st_ino}, u64{0}, u32{PROT_READ | PROT_EXEC}, u32{MAP_PRIVATE}) +
              padded(mapping.path) + sample_id(time++, sideband_id));
    }
    add(PERF_RECORD_ITRACE_START, 0, pack(traced_pid, traced_pid) + sample_id(time, pt_id));
  }

  void add_trace(const Chunk& chunk, std::istream& trace) {
    end_time_ = nanoseconds(chunk.end_tsc);
    add(PERF_RECORD_AUX, 0, pack(chunk.offset, chunk.size, u64{0}) + sample_id(end_time_, pt_id));
    const u64 record_offset = position();
    const u32 queue = 0, cpu = 0, reserved = 0;
    add(auxtrace, 0, pack(chunk.size, chunk.offset, chunk.end_tsc, queue, traced_pid, cpu, reserved));
    index_.push_back(pack(record_offset, position() - record_offset));
    std::string bytes(chunk.size, '\0');
    if (!trace.read(bytes.data(), bytes.size())) fail("cannot read the trace back");
    out_ << bytes;
    add(finished_round, 0, "");
  }

  void finish() {
    const u64 time = end_time_ + 1000;
    const u32 parent = traced_pid - 1;
    add(PERF_RECORD_EXIT, 0, pack(traced_pid, parent, traced_pid, parent, time) + sample_id(time, sideband_id));
    add(finished_round, 0, "");
    const u64 data_size = position() - data_offset_;
    const u64 feature_bits = write_features();
    out_.seekp(0) << "PERFILE2"
                  << pack(header_size, u64{sizeof(perf_event_attr) + 16}, attrs_offset_, data_offset_ - attrs_offset_,
                          data_offset_, data_size, u64{0}, u64{0}, std::array<u64, 4>{feature_bits});
    out_.close();
  }

 private:
  struct Event {
    perf_event_attr attr;
    u64 id;
    std::string name;
  };

  static constexpr u64 header_size = 104, pt_id = 1, sideband_id = 2;
  static constexpr u32 traced_pid = 4242, pmu_type = 8;
  // Record types that perf adds to the kernel's.
  static constexpr u32 finished_round = 68, auxtrace_info = 70, auxtrace = 71, time_conv = 79;
  // Fields of the intel_pt event's config.
  static constexpr u64 pt_bit = 1, cyc_bit = 1 << 1, mtc_bit = 1 << 9, tsc_bit = 1 << 10, noretcomp_bit = 1 << 11,
                       branch_bit = 1 << 13, mtc_period_shift = 14, psb_period_shift = 24;

  u64 position() { return out_.tellp(); }

  static std::string sample_id(u64 time, u64 id) { return pack(traced_pid, traced_pid, time, u64{0}, id); }

  void add(u32 type, u16 misc, const std::string& body) {
    out_ << pack(type, misc, u16(sizeof(perf_event_header) + body.size())) << body;
  }

  void describe_processor() {
    const u64 time_zero = 0, has_time_zero = 1, snapshot = 0, per_cpu = 1, filter_length = 0;
    const u64 per_task_switch_events = 3;
    const u32 intel_pt = 1;
    add(time_conv, 0, pack(time_shift, time_mult, time_zero, u64{0}, u64{0}, has_time_zero));
    add(auxtrace_info, 0,
        pack(intel_pt, u32{0}, u64{pmu_type}, time_shift, time_mult, time_zero, has_time_zero, tsc_bit, noretcomp_bit,
             per_task_switch_events, snapshot, per_cpu, mtc_bit, u64{0xf} << mtc_period_shift, tsc_per_crystal, u64{1},
             cyc_bit, bus_ratio, filter_length));
  }

  // Returns the bit set of the sections written.
  u64 write_features() {
    enum {
      arch_feature = 6,
      cpu_count_feature = 7,
      cpu_id_feature = 9,
      event_names_feature = 12,
      pmu_names_feature = 16,
      aux_index_feature = 18
    };
    std::map<int, std::string> sections{{arch_feature, counted("x86_64")},
                                        {cpu_count_feature, pack(u32{1}, u32{1})},
                                        {cpu_id_feature, counted("GenuineIntel,6,85,4")},
                                        {event_names_feature, pack(u32(events_.size()), u32{sizeof(perf_event_attr)})},
                                        {pmu_names_feature, pack(u32{1}, pmu_type) + counted("intel_pt")},
                                        {aux_index_feature, pack(u64{index_.size()})}};
    for (const Event& event : events_)
      sections[event_names_feature] += pack(event.attr, u32{1}) + counted(event.name) + pack(event.id);
    for (const std::string& entry : index_) sections[aux_index_feature] += entry;

    u64 bits = 0, offset = position() + sections.size() * 16;
    for (const auto& [bit, bytes] : sections) {
      bits |= u64{1} << bit;
      out_ << pack(offset, u64{bytes.size()});
      offset += bytes.size();
    }
    for (const auto& [bit, bytes] : sections) out_ << bytes;
    return bits;
  }

  std::ofstream out_;
  std::array<Event, 2> events_;
  std::vector<std::string> index_;
  u64 attrs_offset_ = 0, data_offset_ = 0, end_time_ = 0;
};

}  // namespace generator
