#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/core/archive_footer.hpp"
#include "perfdata/index.hpp"
#include "perfdata/sample_fields.hpp"

namespace hodo::perfdata {

/// Any perf.data, opened as one flat range of native-endian records with an index. Immutable, so any thread may read.
class Recording {
 public:
  using HeaderHook = std::function<bool(const Header&)>;

  /// A file, "-" for standard input, or the folder that `perf record --threads` makes.
  /// Throws an Error that names it only if nothing in it can be read. `before_index` may start work that needs only the
  /// header, and returns whether it has.
  [[nodiscard]] static Recording open(const std::string& path, unsigned threads = 1,
                                      const HeaderHook& before_index = {});
  [[nodiscard]] static Recording from_bytes(std::string bytes, std::string name = "recording");

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Header& header() const { return container_.header; }
  [[nodiscard]] const EventList& events() const { return container_.events; }
  [[nodiscard]] const Index& index() const { return index_; }

  /// When the file was last written, in Unix seconds; nothing for a pipe.
  [[nodiscard]] std::optional<std::int64_t> modified_at() const { return modified_at_; }

  /// The path of "kallsyms" or "kcore" in the folder that `perf record --kcore` makes; otherwise empty.
  [[nodiscard]] std::string saved_kernel_file(std::string_view name) const;

  /// The file as it is stored, and what `hodo archive` put after it.
  [[nodiscard]] Bytes file() const { return stored().first(recording_size_in(stored())); }
  [[nodiscard]] Bytes archived_files() const { return stored().subspan(file().size()); }
  [[nodiscard]] Bytes data() const { return container_.data; }
  /// What `data()` lies in; empty if that is memory.
  [[nodiscard]] const MappedFile& data_file() const { return flat_.bytes().empty() ? file_ : flat_; }
  /// `position` comes from the index.
  [[nodiscard]] RecordView record_at(std::uint64_t position) const {
    const std::byte* start = data().data() + position;
    const auto header = load<perf_event_header>(start);
    return {header, {start + sizeof header, header.size - sizeof header}};
  }

  /// Starts to fetch a record of the usual size into the CPU's cache.
  [[gnu::always_inline]] void expect_record(std::uint64_t position) const {
    for (std::size_t offset = 0; offset <= 256; offset += 64) __builtin_prefetch(data().data() + position + offset);
  }

  /// Calls `visit(record, position)` for each record in a chunk.
  template <class Visit>
  [[gnu::always_inline]] void for_each_record(const Chunk& chunk, Visit visit) const {
    for (auto position = chunk.begin; position < chunk.end;) {
      const auto record = record_at(position);
      read_ahead(data().data() + position, record.header.size);
      visit(record, position);
      position += record.header.size;
    }
  }
  template <class Visit>
  void for_each_sample(const Chunk& chunk, Visit visit) const {
    for_each_record(chunk, [&](const RecordView& record, std::uint64_t position) {
      if (record.header.type == PERF_RECORD_SAMPLE) visit(record, position);
    });
  }
  /// Calls `visit(record, moment)` for each context switch, in the file's order.
  void for_each_switch(const std::function<void(const RecordView&, Moment)>& visit) const;
  /// Calls `visit(record, moment)` for each side-band record, in order.
  void for_each_side_band(const std::function<void(const RecordView&, Moment)>& visit) const;
  /// The user frames that the kernel gave later for a thread's samples with this cookie; nothing if they were lost.
  [[nodiscard]] std::optional<Packed<std::uint64_t>> deferred_chain(std::uint64_t cookie, Tid tid) const;
  /// Whether its samples or traces may hold addresses that show where the kernel lies.
  [[nodiscard]] bool may_have_kernel_addresses() const;
  /// Bracket the reading of a part of `data()`, to keep a large file's pages out of the resident set.
  void will_read(Bytes part) const;
  void have_read(Bytes part) const;

  [[nodiscard]] bool unfinished() const;
  [[nodiscard]] const std::vector<Damage>& damage() const { return container_.damage; }
  [[nodiscard]] bool complete() const { return !unfinished() && damage().empty(); }

 private:
  Recording() = default;
  void read(const std::vector<MappedFile>& more_streams, unsigned threads, const HeaderHook& before_index);
  void name_events();
  [[nodiscard]] Bytes stored() const { return memory_ ? to_bytes(*memory_) : file_.bytes(); }

  std::string name_;
  std::optional<std::int64_t> modified_at_;
  MappedFile file_;
  std::unique_ptr<const std::string> memory_;
  MappedFile flat_;
  Container container_;
  Index index_;
};

}  // namespace hodo::perfdata
