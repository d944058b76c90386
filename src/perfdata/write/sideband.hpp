#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "base/core/build_id.hpp"
#include "base/core/ids.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::perfdata {

/// Makes the records that the kernel did not send: what existed before recording began, and what was lost last.
class Sideband {
 public:
  /// Records are laid out for, and belong to, the event with this `attr` and `id`.
  Sideband(const perf_event_attr& attr, std::uint64_t id)
      : sample_type_{attr.sample_type}, id_{id}, with_data_{attr.mmap_data != 0} {}

  /// The names of a process's threads, and its mappings of the kinds that the event tracks. Nothing if it has gone.
  void put_process(ByteBuilder& out, Pid pid);
  /// The mappings of the kernel and its modules, unless their addresses are hidden.
  void put_kernel(ByteBuilder& out) const;
  /// With a time, it names a thread that is not recorded, and its trailer has no thread.
  void put_name(ByteBuilder& out, Pid pid, Tid tid, std::string_view name, Timestamp time = {}) const;
  void put_calls(ByteBuilder& out, std::span<const RegionCall> calls) const;
  void put_look(ByteBuilder& out, Pid pid, Tid tid, Timestamp time, const ThreadLook& look, Cpu cpu = no_cpu) const;
  /// Records of any kind that did not fit a ring.
  void put_lost(ByteBuilder& out, std::uint64_t count, Cpu cpu) const;
  /// One event's share of them.
  void put_lost_samples(ByteBuilder& out, std::uint64_t id, std::uint64_t count) const;
  /// A READ record, as `perf record -s` stores for a thread that ends. `event` has ids and no group in its read format.
  void put_count(ByteBuilder& out, Pid pid, Tid tid, Timestamp time, const Preamble::Attr& event,
                 std::uint64_t value) const;

  /// Gives a build id to an MMAP2 record of the kernel's that lacks one: Linux before 5.12 sends none, and later
  /// versions only if the file's first page is in memory.
  void complete_mapping(std::span<std::byte> record);

 private:
  struct Mapping;

  void put_mapping(ByteBuilder& out, Pid pid, const Mapping& mapping);
  void put_kernel_mapping(ByteBuilder& out, std::string_view name, std::uint64_t start, std::uint64_t size,
                          std::uint64_t offset) const;
  const BuildId& build_id_of(Pid pid, const Mapping& mapping);
  void end_record(ByteBuilder& out, std::size_t start, Pid pid, Tid tid, std::uint64_t id, Timestamp time = {},
                  Cpu cpu = {}) const;

  std::uint64_t sample_type_;
  std::uint64_t id_;
  bool with_data_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, BuildId> build_ids_;  ///< By device and inode.
};

}  // namespace hodo::perfdata
