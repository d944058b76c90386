// The pipe form: what a file keeps in its header and trailer goes in records.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "perfdata/write/sink.hpp"

namespace hodo::perfdata {
namespace {

class StreamSink final : public Sink {
 public:
  explicit StreamSink(std::function<void(Bytes)> consume) : consume_{std::move(consume)} {}

  void begin(const Preamble& preamble) override {
    first_id_ = preamble.events.front().ids.front();
    pending_.put(to_bytes(file_magic));
    pending_.u64(pipe_header_size);
    for (const auto& event : preamble.events) put_event(event, preamble);
    for (const auto& [bit, section] : preamble.features) put_feature(bit, section);
    if (!preamble.groups.empty()) put_feature(feature::group_description, group_section(preamble));
    if (!preamble.tracing_data.empty()) put_tracing_data(preamble.tracing_data);
    for (const auto& event : preamble.events) put_update(event_update_name, event.ids.front(), event.name);
    for (const auto& image : preamble.images) put_image(pending_, image);
    put_update(event_update_hodo_metadata, first_id_, "unfinished=1\n");
    send_pending();
  }

  void write(Bytes records) override {
    if (!records.empty()) consume_(records);
  }

  void note(const Notes& notes) override {
    constexpr std::size_t most_text = 60'000;
    for (std::string_view rest = notes.text(); !rest.empty();) {
      const auto lines = rest.substr(0, rest.rfind('\n', most_text) + 1);
      put_update(event_update_hodo_metadata, first_id_, lines);
      rest.remove_prefix(lines.size());
    }
  }

  void commit() override {
    pending_.end_record(pending_.begin_record(record_type::finished_round));
    send_pending();
  }

  void finish() override {
    put_update(event_update_hodo_metadata, first_id_, "unfinished=0\n");
    commit();
  }

 private:
  void put_event(const Preamble::Attr& event, const Preamble& preamble) {
    // perf 6.1 looks for the ids after 128 bytes, whatever size the attr states.
    const auto attr_size = std::max<std::uint32_t>(smallest_attr_size(preamble), PERF_ATTR_SIZE_VER7);
    const auto most_ids = (ByteBuilder::max_record_size - sizeof(perf_event_header) - attr_size) / 8;
    if (event.ids.size() > most_ids && preamble.events.size() > 1) {
      throw Error{
          fmt::format("cannot describe '{}' in a pipe", event.name),
          fmt::format("it is open for {} pairs of thread and CPU, and the format holds {}", event.ids.size(), most_ids),
          "record to a file, or record one event"};
    }
    const auto start = pending_.begin_record(record_type::attr);
    put_attr(pending_, event.attr, attr_size);
    pending_.put(std::as_bytes(std::span{event.ids}.first(std::min(event.ids.size(), most_ids))));
    pending_.end_record(start);
  }

  void put_feature(unsigned bit, const ByteBuilder& section) {
    const auto start = pending_.begin_record(record_type::feature);
    pending_.u64(bit);
    pending_.put(section.bytes());
    pending_.zeros(-section.size() % 8);
    pending_.end_record(start);
  }

  void put_tracing_data(const ByteBuilder& data) {
    const auto padding = -data.size() % 8;
    const auto start = pending_.begin_record(record_type::tracing_data);
    pending_.u32(data.size() + padding);
    pending_.zeros(4);
    pending_.end_record(start);
    pending_.put(data.bytes());
    pending_.zeros(padding);
  }

  void put_update(std::uint64_t kind, std::uint64_t id, std::string_view text) {
    const auto start = pending_.begin_record(record_type::event_update);
    pending_.u64(kind);
    pending_.u64(id);
    pending_.padded(text);
    pending_.end_record(start);
  }

  void send_pending() {
    consume_(pending_.bytes());
    pending_.clear();
  }

  std::function<void(Bytes)> consume_;
  ByteBuilder pending_;
  std::uint64_t first_id_ = 0;
};

}  // namespace

std::unique_ptr<Sink> make_stream_sink(std::function<void(Bytes)> consume) {
  return std::make_unique<StreamSink>(std::move(consume));
}

std::unique_ptr<Sink> open_sink(const std::string& path) {
  struct stat status{};
  const bool is_standard_output = path == "-";
  if (!is_standard_output && (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))) {
    return make_file_sink(path);
  }
  const auto failure = "cannot write " + (is_standard_output ? "to standard output" : "'" + path + "'");
  const auto file = std::make_shared<UniqueFd>(is_standard_output ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                                                  : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!*file) throw system_error(failure, errno);
  if (::isatty(file->get())) throw Error{failure, "a recording is binary, and this is a terminal", "use a pipe"};
  return make_stream_sink([file, failure](Bytes bytes) {
    const int code = write_fully(file->get(), bytes);
    if (code == EPIPE) throw ClosedPipe{};
    if (code != 0) throw system_error(failure, code);
  });
}

}  // namespace hodo::perfdata
