#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/io/mapped_file.hpp"

namespace hodo::symbols {

/// The bytes of a file, wherever they came from. Copies share them.
struct Contents {
  Bytes bytes;
  std::shared_ptr<const void> owner;
  std::string origin;                  ///< The path they were read from.
  const MappedFile* mapped = nullptr;  ///< The owner, if it is a file.

  /// Nothing unless `path` is a readable regular file.
  [[nodiscard]] static std::optional<Contents> of_file(const std::string& path);
  [[nodiscard]] static Contents of_mapped(MappedFile file, std::string origin);
  [[nodiscard]] static Contents of_text(std::string text, std::string origin = {});
};

}  // namespace hodo::symbols
