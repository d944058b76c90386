#include "perfdata/recording.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/scratch_copy.hpp"
#include "base/text/text.hpp"
#include "perfdata/flatten.hpp"
#include "perfdata/tracepoints.hpp"

namespace hodo::perfdata {
namespace {

/// The magic is checked first, so that an endless stream of something else is not copied.
MappedFile map_piped_recording(int fd, const std::string& name) {
  std::array<std::byte, file_magic.size()> magic{};
  const Bytes start = Bytes{magic}.first(read_fully(fd, magic, name));
  require_magic(start, name);
  return copy_to_scratch(fd, name, start);
}

}  // namespace

Recording Recording::open(const std::string& path, unsigned threads, const HeaderHook& before_index) {
  Recording recording;
  recording.name_ = path == "-" ? "standard input" : path;
  if (path == "perf.data" && ::access(path.c_str(), F_OK) != 0) {
    throw system_error("cannot open 'perf.data'", ENOENT, "make it with 'hodo record', or name another file with -i");
  }
  const auto fd = open_for_reading(path);
  struct stat status{};
  ::fstat(fd.get(), &status);
  std::vector<MappedFile> more_streams;
  if (S_ISDIR(status.st_mode)) {
    if (::access((path + "/data").c_str(), F_OK) != 0)
      throw system_error(fmt::format("cannot read '{}'", path), EISDIR);
    recording.file_ = MappedFile::open(path + "/data");
    for (const auto& name : list_folder(path)) {
      if (name.starts_with("data.")) more_streams.push_back(MappedFile::open(path + "/" + name));
    }
  } else if (S_ISREG(status.st_mode)) {
    recording.modified_at_ = status.st_mtime;
    recording.file_ = MappedFile{fd.get(), recording.name_};
  } else {
    recording.file_ = map_piped_recording(fd.get(), recording.name_);
  }
  try {
    recording.read(more_streams, threads, before_index);
  } catch (const std::bad_alloc&) {
    throw system_error(fmt::format("cannot index the records of '{}'", recording.name_), ENOMEM);
  }
  return recording;
}

Recording Recording::from_bytes(std::string bytes, std::string name) {
  Recording recording;
  recording.name_ = std::move(name);
  recording.memory_ = std::make_unique<const std::string>(std::move(bytes));
  recording.read({}, 1, {});
  return recording;
}

void Recording::read(const std::vector<MappedFile>& more_streams, unsigned threads, const HeaderHook& before_index) {
  container_ = read_container(file(), name_);
  // A smaller file is indexed before the kernel has listed its symbols, which needs a CPU too.
  const std::size_t least_bytes_a_thread = before_index && before_index(header()) ? 64 << 20 : 2 << 20;
  threads =
      static_cast<unsigned>(std::clamp<std::size_t>(data().size() / least_bytes_a_thread, 1, std::max(threads, 1U)));
  std::optional<Index> index;
  if (!header().big_endian && more_streams.empty()) index = build_index(container_, file_, threads);
  if (!index) {
    container_ = read_container(file(), name_);
    Flattener flattener{container_, name_};
    flattener.add_stream(container_.data, container_.data_offset);
    for (const auto& stream : more_streams) flattener.add_stream(stream.bytes(), 0);
    flat_ = flattener.finish();
    container_.data = flat_.bytes();
    index = build_index(container_, flat_, threads);
  }
  if (!index || events().all().empty()) {
    throw Error{fmt::format("cannot read '{}'", name_),
                fmt::format("it describes no event; it is damaged or cut off, and has {} bytes", file().size()),
                "record it again"};
  }
  index_ = std::move(*index);
  name_events();
}

void Recording::name_events() {
  std::map<std::string, std::uint32_t> namesakes;
  std::optional<TracepointFormats> formats;
  for (const auto& event : events().all()) {
    auto& name = container_.events[event.id].name;
    if (name.empty() && event.attr.type == PERF_TYPE_TRACEPOINT) {
      if (!formats) formats.emplace(header().feature(feature::tracing_data));
      name = formats->name(event.attr.config);
    }
    if (name.empty()) name = default_event_name(event.attr);
    container_.events[event.id].earlier_namesakes = namesakes[name]++;
    container_.events[event.id].is_perfs_off_cpu =
        event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_BPF_OUTPUT && name == "offcpu-time";
  }
  const std::size_t count = events().all().size();
  const auto wait_events = parse_unsigned(header().metadata_value(wait_events_key).value_or("")).value_or(0);
  for (std::size_t index = 0; index < count; ++index) {
    Event& event = container_.events[id_at<EventId>(index)];
    event.serves_waits = count - index <= wait_events;
    event.was_unwound = event.serves_waits || header().metadata_value(unwound_chains_key);
    // The first release did not say which event that was.
    event.serves_waits |=
        index > 0 && index + 1 == count && event.samples_switches() && header().metadata_value("off_cpu");
  }
}

std::optional<Packed<std::uint64_t>> Recording::deferred_chain(std::uint64_t cookie, Tid tid) const {
  const auto cookie_of = [](const auto& entry) { return entry.first; };
  for (const auto& [same, position] : std::ranges::equal_range(index_.deferred_chains, cookie, {}, cookie_of)) {
    const RecordView record = record_at(position);
    if (const Tid owner = events().trailer(record).tid; owner != no_tid && tid != no_tid && owner != tid) continue;
    Cursor body{record.body};
    body.skip(sizeof cookie);
    const Packed<std::uint64_t> chain{body.take(body.u64(), 8)};
    if (body.ok()) return chain;
  }
  return std::nullopt;
}

bool Recording::may_have_kernel_addresses() const {
  return std::ranges::any_of(events().all(),
                             [](const Event& event) { return !event.attr.exclude_kernel && !event.is_placeholder(); });
}

void Recording::will_read(Bytes part) const {
  if (data().size() > resident_file_limit) fault_in(part);
}

void Recording::have_read(Bytes part) const {
  if (data().size() > resident_file_limit) data_file().release(part);
}

void Recording::for_each_switch(const std::function<void(const RecordView&, Moment)>& visit) const {
  if (index_.switch_count() == 0) return;
  for (const Chunk& chunk : index_.chunks_with_switches) {
    for_each_record(chunk, [&](const RecordView& record, std::uint64_t position) {
      if (is_switch(record.header.type)) visit(record, {events().order_of_other(record), position});
    });
    have_read(data().subspan(chunk.begin, chunk.end - chunk.begin));
  }
}

void Recording::for_each_side_band(const std::function<void(const RecordView&, Moment)>& visit) const {
  // Each CPU's records lie together, so the order of time reads in many windows at once. A window is as large as what
  // one page fault can map, and is released after its last record.
  constexpr std::size_t window_size = 2 << 20;
  const Bytes whole = data().size() > resident_file_limit ? data_file().bytes() : Bytes{};
  const auto start = whole.empty() ? 0 : static_cast<std::size_t>(data().data() - whole.data());
  std::vector<std::uint32_t> unread((start + data().size()) / window_size + 1);
  const auto read = [&](std::span<const Moment> moments) {
    for (const Moment moment : moments) ++unread[(start + moment.position) / window_size];
    for (const Moment& moment : moments) {
      constexpr std::ptrdiff_t lead = 8;
      if (&moments.back() - &moment >= lead) expect_record((&moment)[lead].position);
      visit(record_at(moment.position), moment);
      const std::size_t window = (start + moment.position) / window_size;
      if (--unread[window] != 0 || whole.empty()) continue;
      const Bytes rest = whole.subspan(window * window_size);
      have_read(rest.first(std::min(window_size, rest.size())));
    }
  };
  // A record with no time comes first, wherever it is in the file.
  const auto timed = std::ranges::upper_bound(index_.side_band, Timestamp{}, {}, &Moment::time);
  read({index_.side_band.begin(), timed});
  read({timed, index_.side_band.end()});
  have_read(data());
}

std::string Recording::saved_kernel_file(std::string_view name) const {
  const std::string folder = name_ + "/kcore_dir/";
  std::error_code absent;
  return std::filesystem::is_directory(folder, absent) ? folder + std::string{name} : "";
}

bool Recording::unfinished() const { return container_.unfinished || header().metadata_value("unfinished") == "1"; }

}  // namespace hodo::perfdata
