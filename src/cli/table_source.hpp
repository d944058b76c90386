#pragma once

#include <string>

namespace hodo::cli {

/// A folder of event tables, unpacked or downloaded if need be. What it made is removed with it.
class TableSource {
 public:
  TableSource() = default;
  TableSource(const TableSource&) = delete;
  TableSource& operator=(const TableSource&) = delete;
  ~TableSource();

  /// Fetches an archive with curl, and gives its path.
  [[nodiscard]] std::string download(const std::string& address);
  /// A folder as it is, or the tables in a tar or zip archive.
  [[nodiscard]] std::string open(const std::string& path);

 private:
  [[nodiscard]] const std::string& scratch();

  std::string scratch_;
};

}  // namespace hodo::cli
