#pragma once

#include <optional>

#include "perfdata/events.hpp"

namespace hodo::perfdata {

/// Elements in a record, which need not be aligned.
template <class T>
class Packed {
 public:
  Packed() = default;
  explicit Packed(Bytes bytes) : bytes_{bytes} {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / sizeof(T); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] T operator[](std::size_t index) const { return load<T>(bytes_.data() + index * sizeof(T)); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

/// The counter values in a sample with PERF_SAMPLE_READ.
struct CounterValues {
  Bytes entries;
  std::uint32_t stride = 8;
  std::uint32_t id_offset = 0;  ///< 0 where values carry no id.
  std::uint64_t time_enabled_ns = 0;
  std::uint64_t time_running_ns = 0;

  [[nodiscard]] std::size_t size() const { return entries.size() / stride; }
  [[nodiscard]] std::uint64_t value(std::size_t i) const { return load<std::uint64_t>(entries.data() + i * stride); }
  [[nodiscard]] std::uint64_t sample_id(std::size_t i) const {
    return id_offset == 0 ? 0 : load<std::uint64_t>(entries.data() + i * stride + id_offset);
  }
};

struct Registers {
  std::uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
  std::uint64_t mask = 0;
  Packed<std::uint64_t> values;  ///< One for each bit of `mask`.

  [[nodiscard]] std::optional<std::uint64_t> get(unsigned perf_number) const {
    if (values.empty() || (mask >> perf_number & 1) == 0) return std::nullopt;
    return values[static_cast<std::size_t>(__builtin_popcountll(mask & ((1ULL << perf_number) - 1)))];
  }
};

/// A SAMPLE record, taken apart. Fields that its event lacks keep these defaults; views borrow the record.
struct SampleFields {
  const Event* event = nullptr;
  std::uint16_t misc = 0;
  RuntimeAddress ip{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  Timestamp time{};
  std::uint64_t addr = 0;
  std::uint64_t sample_id = 0;
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;  ///< Ours, in the reserved half of the CPU field.
  std::uint64_t period = 0;
  CounterValues counters;
  Packed<std::uint64_t> callchain;
  Bytes raw;
  Packed<perf_branch_entry> branches;
  Bytes user_state;  ///< The next two fields, as stored.
  Registers user_registers;
  Bytes user_stack;                   ///< The part of the copy that the kernel filled.
  std::uint64_t user_stack_room = 0;  ///< The size of the copy.
  std::uint64_t weight = 0;
  std::uint64_t data_source = 0;
  std::uint64_t transaction = 0;
  Registers interrupt_registers;
  std::uint64_t physical_address = 0;
  std::uint64_t cgroup = 0;
  std::uint64_t data_page_size = 0;
  std::uint64_t code_page_size = 0;
  Bytes aux;

  [[nodiscard]] unsigned cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

/// Whether an entry of a call chain is no address, but says whose the next ones are.
[[nodiscard]] inline bool is_context(std::uint64_t entry) {
  return entry >= static_cast<std::uint64_t>(PERF_CONTEXT_MAX);
}

enum class SampleFault { none, invalid_chain, malformed };

/// Fills `fields`, which should be reused from sample to sample. After a fault, the fields before it are good.
[[nodiscard]] SampleFault parse_sample(const Event& event, const RecordView& record, SampleFields& fields);

}  // namespace hodo::perfdata
