#include "support/recording_builder.hpp"

#include <algorithm>

#include "perfdata/format.hpp"

namespace hodo::test {
namespace {

std::string padded_text(const std::string& text) { return text + std::string(8 - text.size() % 8, '\0'); }

}  // namespace

std::string RecordingBuilder::number(std::uint64_t value, std::size_t size) const {
  std::string bytes{reinterpret_cast<const char*>(&value), size};
  if (big_endian_) std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

std::string RecordingBuilder::trailer(std::uint32_t tid, std::uint64_t time) const {
  return number(tid, 4) + number(tid, 4) + number(time) + number(1);
}

RecordingBuilder& RecordingBuilder::record(std::uint32_t type, std::uint16_t misc, const std::string& body) {
  records += number(type, 4) + number(misc, 2) + number(8 + body.size(), 2) + body;
  return *this;
}

RecordingBuilder& RecordingBuilder::sample(const MadeUpSample& sample) {
  auto body = number(sample.id) + number(sample.ip) + number(sample.tid, 4) + number(sample.tid, 4) +
              number(sample.time) + number(sample.period) + number(sample.chain.size());
  for (const auto entry : sample.chain) body += number(entry);
  return record(PERF_RECORD_SAMPLE, sample.misc, body);
}

RecordingBuilder& RecordingBuilder::comm(std::uint32_t tid, const std::string& name, std::uint64_t time) {
  return record(PERF_RECORD_COMM, 0, number(tid, 4) + number(tid, 4) + padded_text(name) + trailer(tid, time));
}

RecordingBuilder& RecordingBuilder::mmap(std::uint32_t pid, std::uint64_t start, std::uint64_t size,
                                         const std::string& path, std::uint64_t time) {
  return record(PERF_RECORD_MMAP, pid == UINT32_MAX ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
                number(pid, 4) + number(pid, 4) + number(start) + number(size) + number(0) + padded_text(path) +
                    trailer(pid, time));
}

RecordingBuilder& RecordingBuilder::task(std::uint32_t type, std::uint32_t tid, std::uint32_t parent,
                                         std::uint64_t time) {
  const auto pair = number(tid, 4) + number(parent, 4);
  return record(type, 0, pair + pair + number(time) + trailer(tid, time));
}

RecordingBuilder& RecordingBuilder::words(std::uint32_t type, const std::vector<std::uint64_t>& body,
                                          std::uint16_t misc, std::uint32_t tid, std::uint64_t time) {
  std::string bytes;
  for (const auto word : body) bytes += number(word);
  return record(type, misc, bytes + (type < perfdata::record_type::attr ? trailer(tid, time) : ""));
}

RecordingBuilder& RecordingBuilder::metadata(const std::string& lines) {
  return record(perfdata::record_type::event_update, 0,
                number(perfdata::event_update_hodo_metadata) + number(1) + padded_text(lines));
}

std::string RecordingBuilder::attr(std::uint64_t config) const {
  constexpr unsigned sample_id_all_bit = 18;
  auto bytes = number(PERF_TYPE_SOFTWARE, 4) + number(attr_size, 4) + number(config) + number(100) +
               number(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN) +
               number(0) + number(1ULL << (big_endian_ ? 63 - sample_id_all_bit : sample_id_all_bit));
  bytes.resize(attr_size);
  return bytes;
}

std::string RecordingBuilder::file() const {
  constexpr std::uint64_t header_size = sizeof(perfdata::FileHeader);
  std::string ids;
  std::string attrs;
  for (std::uint64_t event = 0; event < event_count; ++event) {
    attrs += attr(event) + number(header_size + ids.size()) + number(8);
    ids += number(event + 1);
  }
  const std::uint64_t data_offset = header_size + ids.size() + attrs.size();
  const auto host = number(8, 4) + padded_text("host");
  return (big_endian_ ? "2ELIFREP" : "PERFILE2") + number(header_size) + number(attr_size + 16) +
         number(header_size + ids.size()) + number(attrs.size()) + number(data_offset) + number(records.size()) +
         std::string(16, '\0') + number(1U << perfdata::feature::hostname) + std::string(24, '\0') + ids + attrs +
         records + number(data_offset + records.size() + 16) + number(host.size()) + host;
}

std::string RecordingBuilder::pipe() const {
  RecordingBuilder start{big_endian_};
  for (std::uint64_t event = 0; event < event_count; ++event) {
    start.record(perfdata::record_type::attr, 0, attr(event) + number(event + 1));
  }
  return (big_endian_ ? "2ELIFREP" : "PERFILE2") + number(perfdata::pipe_header_size) + start.records + records;
}

}  // namespace hodo::test
