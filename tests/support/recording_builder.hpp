#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hodo::test {

struct MadeUpSample {
  std::uint32_t tid = 42;
  std::uint64_t ip = 0x401000;
  std::uint64_t time = 1000;
  std::uint64_t period = 100;
  std::vector<std::uint64_t> chain;
  std::uint64_t id = 1;
  std::uint16_t misc = PERF_RECORD_MISC_USER;
};

/// Writes recordings field by field, independently of the product's writer. Each thread is its own process, and event
/// N has the id N + 1.
class RecordingBuilder {
 public:
  explicit RecordingBuilder(bool big_endian = false) : big_endian_{big_endian} {}

  RecordingBuilder& sample(const MadeUpSample& sample);
  RecordingBuilder& comm(std::uint32_t tid, const std::string& name, std::uint64_t time = 0);
  RecordingBuilder& mmap(std::uint32_t pid, std::uint64_t start, std::uint64_t size, const std::string& path,
                         std::uint64_t time = 0);
  /// FORK or EXIT.
  RecordingBuilder& task(std::uint32_t type, std::uint32_t tid, std::uint32_t parent, std::uint64_t time);
  /// Any record whose body is all words. The kernel's types get their trailer.
  RecordingBuilder& words(std::uint32_t type, const std::vector<std::uint64_t>& body, std::uint16_t misc = 0,
                          std::uint32_t tid = 0, std::uint64_t time = 0);
  RecordingBuilder& record(std::uint32_t type, std::uint16_t misc, const std::string& body);
  RecordingBuilder& metadata(const std::string& lines);

  [[nodiscard]] std::string file() const;
  [[nodiscard]] std::string pipe() const;

  std::string records;
  std::uint32_t attr_size = PERF_ATTR_SIZE_VER5;
  std::uint64_t event_count = 1;

 private:
  [[nodiscard]] std::string number(std::uint64_t value, std::size_t size = 8) const;
  [[nodiscard]] std::string trailer(std::uint32_t tid, std::uint64_t time) const;
  [[nodiscard]] std::string attr(std::uint64_t config) const;

  bool big_endian_;
};

}  // namespace hodo::test
