#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/core/bytes.hpp"

namespace hodo {

/// A regular file mapped read-only. It holds no descriptor, and its bytes stay put when it is moved.
class MappedFile {
 public:
  MappedFile() = default;
  /// Maps all of an open regular file. Throws an Error that names `name`.
  MappedFile(int fd, const std::string& name);
  /// Throws unless `path` is a readable regular file. Never opens a FIFO or a device.
  [[nodiscard]] static MappedFile open(const std::string& path);
  /// Nothing for any other file. Throws if descriptors or memory run out, which must not pass for its absence.
  [[nodiscard]] static std::optional<MappedFile> try_open(const std::string& path);

  MappedFile(MappedFile&& other) noexcept : bytes_{std::exchange(other.bytes_, {})} {}
  MappedFile& operator=(MappedFile other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

  /// Maps the pages of `part` in one call, which is cheaper than a fault for each.
  void prefetch(Bytes part) const;
  /// Takes the pages of `part` out of the resident set. They can still be read.
  void release(Bytes part) const;

 private:
  void advise(Bytes part, int advice) const;

  Bytes bytes_;
};

}  // namespace hodo
