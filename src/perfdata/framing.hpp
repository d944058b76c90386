#pragma once

#include <string>
#include <vector>

#include "perfdata/records.hpp"

namespace hodo::perfdata {

/// A stretch of a file that could not be read.
struct Damage {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string cause;
};

/// Finds the records in a stream that may be cut short or damaged.
class Framer {
 public:
  struct Extent {
    perf_event_header header{};  ///< In native byte order.
    std::size_t record_size = 0;
    std::size_t size = 0;  ///< With the payload that follows some types. 0 if there is no record.
  };

  Framer(Bytes stream, bool big_endian, bool pipe_mode) : stream_{stream}, big_endian_{big_endian}, pipe_{pipe_mode} {}

  /// The whole record at `position`, if there is a believable one.
  [[nodiscard]] Extent at(std::size_t position) const;

  /// After `at` failed: the bytes up to the next run of believable records, or to the end.
  [[nodiscard]] Damage skip_damage(std::size_t position) const;

  /// The record that starts `bytes`, judged by its own header alone.
  [[nodiscard]] static Extent measure(Bytes bytes, bool big_endian, bool pipe_mode);

 private:
  [[nodiscard]] Extent measure(std::size_t position) const;
  [[nodiscard]] bool starts_run(std::size_t position) const;

  Bytes stream_;
  bool big_endian_;
  bool pipe_;
};

}  // namespace hodo::perfdata
