#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/unique_fd.hpp"
#include "symbols/contents.hpp"

namespace hodo::symbols {

/// The key of the symbols of a kernel that is laid out so.
[[nodiscard]] inline std::string kallsyms_key(std::string_view layout) { return "kallsyms " + std::string{layout}; }

/// Copies of the files that name recordings' addresses, under their keys in a FileStore. The folder is its owner's
/// alone, and the files that were used longest ago make room for new ones.
class FileCache {
 public:
  /// As the environment says. Throws an Error for a bad size.
  FileCache();

  [[nodiscard]] bool is_on() const { return limit_ > 0; }
  [[nodiscard]] std::optional<Contents> find(std::string_view key) const;
  /// Whether it has the file, which then counts as used.
  [[nodiscard]] bool has(std::string_view key) const;
  // These throw an Error, also for a file of over half the limit.
  void keep(std::string_view key, int fd);
  void keep(std::string_view key, const Contents& contents);
  /// Deletes files until the rest are within the limit. It costs nothing unless some were added.
  void trim();

 private:
  [[nodiscard]] std::string path_of(std::string_view key) const;
  [[nodiscard]] bool is_ours() const;
  void keep(std::string_view key, std::uint64_t size, const std::function<int(int)>& write);

  std::string folder_;
  std::uint64_t limit_;
  std::uint64_t added_ = 0;
};

}  // namespace hodo::symbols
