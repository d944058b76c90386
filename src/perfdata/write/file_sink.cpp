// A perf.data file is a header, the events, the records, and a trailer of feature sections that must directly follow
// the last record. Readers need the trailer for event names, tracepoints and compression, so a file that is to outlive
// its writer must always have one. New records therefore go past the old trailer first, and overwrite it last.

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "base/core/error.hpp"
#include "base/io/output.hpp"
#include "perfdata/write/sink.hpp"

namespace hodo::perfdata {
namespace {

ByteBuilder event_section(const Preamble& preamble, std::uint32_t attr_size) {
  ByteBuilder out;
  out.u32(preamble.events.size());
  out.u32(attr_size);
  for (const auto& event : preamble.events) {
    put_attr(out, event.attr, attr_size);
    out.u32(event.ids.size());
    out.counted(event.name);
    out.put(std::as_bytes(std::span{event.ids}));
  }
  return out;
}

/// Some of the others pass each write on at once, as to a VM's host.
bool may_cache_huge_pages(int fd) {
  struct statfs system{};
  return ::fstatfs(fd, &system) == 0 && (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
                                         system.f_type == OVERLAYFS_SUPER_MAGIC);
}

class FileSink final : public Sink {
 public:
  explicit FileSink(std::string path) : path_{std::move(path)} {}

  void begin(const Preamble& preamble) override {
    const bool existed = ::access(path_.c_str(), F_OK) == 0;
    keep_as_old(path_);
    const bool is_new = ::access(path_.c_str(), F_OK) != 0;
    try {
      open_empty_file();
      create(preamble);
    } catch (const Error&) {
      const bool is_another_runs = !file_ && ::access(path_.c_str(), F_OK) == 0;
      if (is_new && existed && !is_another_runs)
        static_cast<void>(std::rename((path_ + ".old").c_str(), path_.c_str()));
      if (!existed && file_) ::unlink(path_.c_str());
      throw;
    }
  }

  void write(Bytes records) override {
    const auto overlap = std::min(records.size(), trailer_size_ - over_trailer_.size());
    over_trailer_.put(records.first(overlap));
    make_room(data_end() + pending_size_ + records.size());
    write_at(data_end() + pending_size_ + overlap, records.subspan(overlap));
    pending_size_ += records.size();
  }

  /// The index lets a reader queue every CPU's trace before it decodes any.
  void write_trace(Bytes record) override {
    auto& index = features_[feature::auxtrace];
    if (index.empty()) index.u64(0);
    index.put(bytes_of(Section{data_end() + pending_size_, auxtrace_record_size}));
    index.replace(0, std::uint64_t{index.size() / sizeof(Section)});
    write(record);
  }

  void note(const Notes& notes) override { notes_ += notes.text(); }
  void commit() override { publish("unfinished=1\n"); }
  void finish() override {
    publish("unfinished=0\n");
    if (!zeros_.empty() && ::ftruncate(file_.get(), static_cast<off_t>(data_end() + trailer_size_)) != 0)
      throw system_error("cannot write '" + path_ + "'", errno);
    release_claim(file_.get());
  }

 private:
  /// Another recorder may have made the file since we looked, and may even have finished it.
  void open_empty_file() {
    while (!file_) {
      UniqueFd file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
      if (!file) throw system_error("cannot create '" + path_ + "'", errno);
      claim(file.get(), path_);
      if (::lseek(file.get(), 0, SEEK_END) <= 0) {
        file_ = std::move(file);
      } else {
        file = {};
        keep_as_old(path_);
      }
    }
  }

  void create(const Preamble& preamble) {
    if (may_cache_huge_pages(file_.get())) room_end_ = 4 << 20;
    const auto attr_size = smallest_attr_size(preamble);
    write_events(preamble, attr_size);
    features_ = preamble.features;
    features_[feature::event_description] = event_section(preamble, attr_size);
    if (!preamble.groups.empty()) features_[feature::group_description] = group_section(preamble);
    if (!preamble.tracing_data.empty()) features_[feature::tracing_data] = preamble.tracing_data;
    for (const auto& image : preamble.images) put_image(features_[feature::build_id], image);
    commit();
  }

  void write_events(const Preamble& preamble, std::uint32_t attr_size) {
    ByteBuilder ids;
    ByteBuilder attrs;
    for (const auto& event : preamble.events) {
      put_attr(attrs, event.attr, attr_size);
      attrs.put(bytes_of(Section{sizeof header_ + ids.size(), event.ids.size() * sizeof(std::uint64_t)}));
      ids.put(std::as_bytes(std::span{event.ids}));
    }
    file_magic.copy(header_.magic.data(), header_.magic.size());
    header_.size = sizeof header_;
    header_.attr_size = attr_size + sizeof(Section);
    header_.attrs = {sizeof header_ + ids.size(), attrs.size()};
    header_.data = {header_.attrs.offset + attrs.size(), 0};
    write_at(sizeof header_, ids.bytes());
    write_at(header_.attrs.offset, attrs.bytes());
  }

  void publish(std::string_view state) {
    write(bytes_of(perf_event_header{record_type::finished_round, 0, sizeof(perf_event_header)}));
    const auto records_size = pending_size_;
    auto& metadata = features_[feature::hodo_metadata];
    metadata.clear();
    metadata.put(to_bytes(notes_));
    metadata.put(to_bytes(state));
    const auto trailer = make_trailer(data_end() + records_size);
    write(trailer.bytes());

    // The file has all the room it needs now. For two short writes it has no trailer, but is still valid.
    header_.features = {};
    write_at(0, bytes_of(header_));
    write_at(data_end(), over_trailer_.bytes());
    header_.data.size += records_size;
    for (const auto& [bit, section] : features_) {
      header_.features[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
    write_at(0, bytes_of(header_));
    trailer_size_ = trailer.size();
    over_trailer_.clear();
    pending_size_ = 0;
  }

  [[nodiscard]] ByteBuilder make_trailer(std::uint64_t offset) const {
    ByteBuilder out;
    offset += features_.size() * sizeof(Section);
    for (const auto& [bit, section] : features_) {
      out.put(bytes_of(Section{offset, section.size()}));
      offset += section.size();
    }
    for (const auto& [bit, section] : features_) out.put(section.bytes());
    return out;
  }

  /// The kernel caches a file in pieces no larger than the writes that made them, and a reader maps huge pages several
  /// times as fast. So a large file grows by those. If there is no room, the records' own write says so.
  void make_room(std::uint64_t end) {
    constexpr std::size_t huge_page = 2 << 20;
    if (end <= room_end_) return;
    zeros_.resize(huge_page);
    const std::uint64_t start = (end - 1) / huge_page * huge_page;
    [[maybe_unused]] const auto written = ::pwrite(file_.get(), zeros_.data(), huge_page, static_cast<off_t>(start));
    room_end_ = start + huge_page;
  }

  void write_at(std::uint64_t offset, Bytes bytes) const {
    constexpr auto remedy = "the file holds all but the last moments; to record more, make room or use -z";
    while (!bytes.empty()) {
      const auto written = ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) throw system_error("cannot write '" + path_ + "'", errno, trailer_size_ == 0 ? "" : remedy);
      bytes = bytes.subspan(static_cast<std::size_t>(written));
      offset += static_cast<std::uint64_t>(written);
    }
  }

  [[nodiscard]] std::uint64_t data_end() const { return header_.data.offset + header_.data.size; }

  std::string path_;
  UniqueFd file_;
  FileHeader header_{};
  std::map<unsigned, ByteBuilder> features_;
  std::string notes_;
  std::size_t trailer_size_ = 0;
  ByteBuilder over_trailer_;        ///< The first of the pending bytes, which will replace the trailer.
  std::uint64_t pending_size_ = 0;  ///< Bytes since the last commit.
  std::uint64_t room_end_ = UINT64_MAX;
  std::vector<std::byte> zeros_;
};

}  // namespace

std::unique_ptr<Sink> make_file_sink(std::string path) { return std::make_unique<FileSink>(std::move(path)); }

}  // namespace hodo::perfdata
