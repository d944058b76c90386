#include "live/held_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>

#include "base/core/arithmetic.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "kernel/system.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/record_views.hpp"
#include "replay/history/modules.hpp"
#include "symbols/locate/identity.hpp"
#include "symbols/locate/locate_binary.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::live {
namespace {

constexpr std::uint64_t most_copied_at_once = 16 << 20;

/// Never opens a FIFO or a device.
UniqueFd open_regular_file(const std::string& path, struct stat& status) {
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  return file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(file) : UniqueFd{};
}

BuildId build_id_in(int fd) {
  // The kernel too looks for it only near the start. Nearly always it is in the first page.
  for (const std::size_t size : {4U << 10, 64U << 10}) {
    std::vector<std::byte> start(size);
    start.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(fd, start.data(), size, 0), 0)));
    if (const BuildId id = BuildId::from_elf(start); !id.empty()) return id;
  }
  return {};
}

bool has_room_for_descriptor(std::size_t held) {
  return held < std::min<std::uint64_t>(kernel::descriptor_limit() / 8, 8192);
}

class FileHolder final : public recorder::RecordFilter {
 public:
  FileHolder(std::unique_ptr<perfdata::Sink> next, HeldFiles& files) : RecordFilter{std::move(next)}, files_{files} {}

  void begin(const perfdata::Preamble& preamble) override {
    events_ = recorder::event_list_of(preamble);
    const perf_event_attr& first = preamble.events.front().attr;
    clock_ = first.use_clockid ? std::optional{first.clockid} : std::nullopt;
    clock_offset_ns_ = clock_ ? clock_offset_ns(*clock_) : 0;
    RecordFilter::begin(preamble);
    perfdata::Notes notes;
    notes.add(perfdata::recording_id_key, {files_.recording_id()});
    const auto sees_kernel = [](const auto& event) { return !event.attr.exclude_kernel; };
    if (std::ranges::any_of(preamble.events, sees_kernel))
      notes.add(perfdata::kernel_layout_key, {symbols::running_kernel_layout()});
    note(notes);
  }

  void write(Bytes records) override {
    constexpr std::size_t generation_offset = 56;
    const std::byte* unwritten = records.data();
    recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
      const auto map = record.header.type == PERF_RECORD_MMAP2 ? perfdata::MmapRecord::parse(record) : std::nullopt;
      if (!map || !map->executable) return;
      const ContentId content = files_.add(*map, age_of(record));
      if (!map->build_id.empty() || raw(content) == map->generation) return;
      changed_.clear();
      changed_.put(whole);
      changed_.replace(generation_offset, content);
      RecordFilter::write({std::exchange(unwritten, whole.data() + whole.size()), whole.data()});
      RecordFilter::write(changed_.bytes());
    });
    RecordFilter::write({unwritten, records.data() + records.size()});
    files_.copy_some();
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> age_of(const perfdata::RecordView& record) const {
    const Timestamp time = events_.trailer(record).time;
    if (!clock_ || time == Timestamp{}) return std::nullopt;
    return less_by(clock_ns(*clock_) - clock_offset_ns_, raw(time));
  }

  HeldFiles& files_;
  perfdata::EventList events_;
  std::optional<clockid_t> clock_;
  std::uint64_t clock_offset_ns_ = 0;
  perfdata::ByteBuilder changed_;
};

}  // namespace

HeldFiles::HeldFiles() : recording_id_{fmt::format("{:x}-{:x}", clock_ns(CLOCK_REALTIME), ::getpid())} {
  for (const char* path : {"/", "/usr", "."}) {
    if (struct stat status{}; ::stat(path, &status) == 0) lasting_devices_.push_back(status.st_dev);
  }
}

ContentId HeldFiles::add(const perfdata::MmapRecord& map, std::optional<std::uint64_t> age_ns) {
  if (replay::is_anonymous_memory(map.path)) hold_folder_of_perf_map(map.pid);
  if (replay::is_anonymous_memory(map.path) || !map.path.starts_with('/')) return unknown_content;
  symbols::BinaryRequest request{.path = std::string{map.path}, .build_id = map.build_id, .inode = map.inode};
  if (!map.build_id.empty() && settled_.contains("binary " + key_of(request))) return unknown_content;

  const bool is_jitdump = symbols::is_jitdump_path(map.path);
  const std::uint64_t now_ns = clock_ns(CLOCK_REALTIME);
  bool saw_another = false;
  struct stat status{};
  const auto open_if_right = [&](const std::string& path, bool is_by_name) {
    UniqueFd file = open_regular_file(path, status);
    if (!file) return file;
    // A new file often gets the inode of the one that it replaces.
    const std::uint64_t changed_ns = nanoseconds_of(is_by_name ? status.st_ctim : status.st_mtim);
    const bool has_changed = age_ns && !is_jitdump && changed_ns + *age_ns > now_ns && changed_ns <= now_ns;
    const bool is_right = map.build_id.empty() ? request.may_have_inode(status.st_ino) && !has_changed
                                               : build_id_in(file.get()) == map.build_id;
    saw_another |= has_changed;
    return is_right ? std::move(file) : UniqueFd{};
  };
  const std::string path{symbols::without_deleted(map.path)};
  UniqueFd file = open_if_right(path, true);
  if (!file) file = open_if_right(symbols::root_of_process(map.pid) + path, true);
  for (const std::string& link : file ? std::vector<std::string>{} : symbols::links_to_mapped_file(map.pid, path)) {
    if (!file) file = open_if_right(link, false);
  }
  if (!file) return saw_another ? replaced_content : unknown_content;

  if (is_jitdump) {
    if (has_room_for_descriptor(held_.size()))
      held_[fmt::format("jitdump {}", raw(map.pid))] = {std::move(file), request};
    return unknown_content;
  }
  const ContentId content = request.content = map.build_id.empty() ? identify(file.get(), status) : unknown_content;
  hold(std::move(file), std::move(request));
  return content;
}

ContentId HeldFiles::identify(int fd, const struct stat& status) {
  // Reading a larger one would cost samples.
  constexpr off_t largest_read = off_t{1} << 29;
  const auto [entry, is_new] = content_ids_.try_emplace({status.st_dev, status.st_ino, nanoseconds_of(status.st_ctim)});
  if (is_new && status.st_size <= largest_read) entry->second = symbols::content_id_of(fd);
  return entry->second;
}

void HeldFiles::hold(UniqueFd file, symbols::BinaryRequest request) {
  constexpr std::time_t recent_seconds = 3600;
  std::string key = "binary " + key_of(request);
  if (!request.has_identity() || !settled_.try_emplace(key, request).second || !cache_.is_on() || cache_.has(key))
    return;
  struct stat status{};
  ::fstat(file.get(), &status);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  const bool may_go = std::time(nullptr) - status.st_mtime < recent_seconds ||
                      std::ranges::find(lasting_devices_, status.st_dev) == lasting_devices_.end();
  // Without room, it is still kept at the end if it is then at its path.
  if (!has_room_for_descriptor(held_.size())) return;
  if (may_go && size <= most_copied_at_once) to_copy_.emplace_back(key, size);
  held_[key] = {std::move(file), std::move(request)};
}

/// A runtime may write its map only as it exits, and its container goes with it.
void HeldFiles::hold_folder_of_perf_map(Pid pid) {
  constexpr std::size_t most_generators = 1 << 16;
  if (generators_.size() == most_generators) generators_.clear();
  std::string key = fmt::format("perf-map {}", raw(pid));
  if (!generators_.insert(pid).second || held_.contains(key) || !has_room_for_descriptor(held_.size())) return;
  UniqueFd folder{::open((symbols::root_of_process(pid) + "/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  const Pid known_as = innermost_pid(pid);
  if (!folder || (known_as == pid && is_same_file(folder.get(), "/tmp"))) return;
  const auto name = fmt::format("perf-{}.map", raw(known_as));
  held_[key] = {std::move(folder), {"/tmp/" + name}, name};
}

void HeldFiles::copy(const std::string& key) {
  const auto held = held_.extract(key);
  const auto& [file, request, name] = held.mapped();
  try {
    // It may have been overwritten in place.
    const bool is_same = request.build_id.empty() ? symbols::content_id_of(file.get()) == request.content
                                                  : build_id_in(file.get()) == request.build_id;
    if (is_same) cache_.keep(key, file.get());
  } catch (const Error& error) {
    symbols::warn_not_kept(request.path, error, ledger_);
  }
}

void HeldFiles::copy_some() {
  for (std::uint64_t copied = 0; !to_copy_.empty() && copied < most_copied_at_once; to_copy_.pop_front()) {
    copy(to_copy_.front().first);
    copied += to_copy_.front().second;
  }
}

std::optional<symbols::Contents> HeldFiles::contents_of(const std::string& key) const {
  const auto held = held_.find(key);
  if (held == held_.end()) return std::nullopt;
  const auto& [file, request, name] = held->second;
  auto contents =
      symbols::Contents::of_file(fmt::format("/proc/self/fd/{}{}{}", file.get(), name.empty() ? "" : "/", name));
  if (!contents || (key.starts_with("binary ") && !is_the_one(*contents, request))) return std::nullopt;
  contents->origin = request.path;
  return contents;
}

symbols::SearchOptions HeldFiles::search_options() const {
  return {.held = [this](const std::string& key) { return contents_of(key); }};
}

bool HeldFiles::lacks_kernel_symbols() const {
  return cache_.is_on() && !cache_.has(symbols::kallsyms_key(symbols::running_kernel_layout()));
}

std::optional<symbols::Contents> HeldFiles::kernel_symbols() {
  const std::string key = symbols::kallsyms_key(symbols::running_kernel_layout());
  if (auto kept = cache_.find(key)) return kept;
  auto listed = symbols::running_kallsyms();
  try {
    if (listed && cache_.is_on()) cache_.keep(key, *listed);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the recording has what it needs.
  }
  return listed;
}

void HeldFiles::keep(symbols::Library& library, Ledger& ledger) {
  if (!cache_.is_on()) return;
  library.keep_files(cache_, ledger_);
  cache_.trim();
  ledger.merge(ledger_);
}

void HeldFiles::keep_all(bool with_kernel, Ledger& ledger) {
  if (!cache_.is_on()) return;
  symbols::SearchOptions search = search_options();
  search.recording_id = recording_id_;
  search.kernel_layout = symbols::running_kernel_layout();
  symbols::Library library{std::move(search)};
  for (const auto& [key, request] : settled_) {
    // Asking this finds its debug file.
    if (const symbols::Binary* binary = library.open(request).table) static_cast<void>(binary->is_stripped());
  }
  for (const Pid pid : generators_) static_cast<void>(library.jit(pid, ""));
  if (with_kernel) static_cast<void>(library.kernel({}));
  keep(library, ledger);
}

std::unique_ptr<perfdata::Sink> make_file_holder(std::unique_ptr<perfdata::Sink> next, HeldFiles& files) {
  return std::make_unique<FileHolder>(std::move(next), files);
}

}  // namespace hodo::live
