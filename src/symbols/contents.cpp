#include "symbols/contents.hpp"

#include "base/mapped_file.hpp"

namespace hodo::symbols {

std::optional<Contents> Contents::of_file(const std::string& path) {
  auto mapped = MappedFile::try_open(path);
  if (!mapped) return std::nullopt;
  const auto owner = std::make_shared<MappedFile>(std::move(*mapped));
  return Contents{owner->bytes(), owner, path};
}

Contents Contents::of_text(std::string text, std::string origin) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  return {to_bytes(*owner), owner, std::move(origin)};
}

}  // namespace hodo::symbols
