#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/core/bytes.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::perfdata {

/// Where a recording goes: `begin`, then rounds of `write` and `commit`, then `finish`. Each throws an Error if the
/// bytes cannot be stored; what was committed before stays readable.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void begin(const Preamble& preamble) = 0;
  /// Takes whole records.
  virtual void write(Bytes records) = 0;
  /// Takes one AUXTRACE record and the trace that follows it, which its size does not count.
  virtual void write_trace(Bytes record) { write(record); }
  /// Adds to the notes so far. They are stored at the next `commit`.
  virtual void note(const Notes& notes) = 0;
  /// Ends a round, in which every buffer of the kernel was emptied once, and makes it outlive this process.
  virtual void commit() = 0;
  /// Commits, and marks the recording as finished.
  virtual void finish() = 0;
};

/// A recording in the pipe form. `consume` gets its bytes in order, whole records at a time.
[[nodiscard]] std::unique_ptr<Sink> make_stream_sink(std::function<void(Bytes)> consume);

/// A recording in the file form. At `begin`, an existing file becomes PATH.old.
[[nodiscard]] std::unique_ptr<Sink> make_file_sink(std::string path);

/// The pipe form for "-" (standard output), a FIFO or a device, and the file form for any other path.
[[nodiscard]] std::unique_ptr<Sink> open_sink(const std::string& path);

}  // namespace hodo::perfdata
