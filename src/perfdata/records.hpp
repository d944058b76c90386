#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/core/build_id.hpp"
#include "base/core/bytes.hpp"
#include "base/core/ids.hpp"
#include "perfdata/format.hpp"

namespace hodo::perfdata {

/// One record in native byte order, borrowed from a recording or a ring.
struct RecordView {
  perf_event_header header{};
  Bytes body;

  [[nodiscard]] unsigned cpu_mode() const { return header.misc & PERF_RECORD_MISC_CPUMODE_MASK; }
  [[nodiscard]] bool is_of_guest() const {
    return cpu_mode() == PERF_RECORD_MISC_GUEST_KERNEL || cpu_mode() == PERF_RECORD_MISC_GUEST_USER;
  }
};

/// A record's key in the order of events: by time, and then by position. Records with no time have time 0.
struct Moment {
  Timestamp time{};
  std::uint64_t position = 0;  ///< In `Recording::data()`.

  friend auto operator<=>(const Moment&, const Moment&) = default;
  /// The same, in two instructions and with no branch.
  friend bool operator<(const Moment& a, const Moment& b) {
    return (Uint128{raw(a.time)} << 64 | a.position) < (Uint128{raw(b.time)} << 64 | b.position);
  }
};
inline constexpr Moment end_of_time{Timestamp{UINT64_MAX}, UINT64_MAX};

/// perf's name for a type, such as "MMAP2"; empty if it is unknown.
[[nodiscard]] std::string_view record_name(std::uint32_t type);

/// MMAP and MMAP2.
struct MmapRecord {
  Pid pid{};
  Tid tid{};
  RuntimeAddress start{};
  std::uint64_t size = 0;
  FileOffset offset{};
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t generation = 0;
  BuildId build_id;
  bool executable = true;
  std::string_view path;

  [[nodiscard]] static std::optional<MmapRecord> parse(const RecordView& record);
};

struct CommRecord {
  Pid pid{};
  Tid tid{};
  std::string_view name;

  [[nodiscard]] static std::optional<CommRecord> parse(const RecordView& record);
};

/// FORK and EXIT.
struct TaskRecord {
  Pid pid{};
  Pid parent_pid{};
  Tid tid{};
  Tid parent_tid{};

  [[nodiscard]] static std::optional<TaskRecord> parse(const RecordView& record);
};

struct KsymbolRecord {
  RuntimeAddress start{};
  std::uint32_t size = 0;
  bool removed = false;
  std::string_view name;

  [[nodiscard]] static std::optional<KsymbolRecord> parse(const RecordView& record);
};

/// An entry of the build-id feature, or a record of that type in a pipe.
struct BuildIdRecord {
  std::string path;
  BuildId id;
  bool kernel = false;

  [[nodiscard]] static std::optional<BuildIdRecord> parse(const RecordView& record);
};

/// Calls `visit(item)` for each, if the record is one of ours with items of that type.
template <class Item, class Visit>
void for_each_own_item(const RecordView& record, Visit visit) {
  if (record.header.type != PERF_RECORD_BPF_EVENT) return;
  Cursor body{record.body};
  const auto head = body.read<OwnRecordHead>();
  if (head.type != PERF_BPF_EVENT_UNKNOWN || head.tag != Item::tag) return;
  for (Cursor items{body.take(head.count, sizeof(Item))}; !items.at_end();) visit(items.read<Item>());
}

/// An AUXTRACE record and the trace that follows it.
struct AuxBuffer {
  Bytes trace;
  std::uint64_t offset = 0;     ///< In the kernel's AUX area.
  std::uint64_t reference = 0;  ///< The TSC when it was copied.
  std::uint32_t queue = 0;
  Tid tid{};
  Cpu cpu{};
  std::uint64_t position = 0;  ///< Of the record, in `Recording::data()`.
};

}  // namespace hodo::perfdata
