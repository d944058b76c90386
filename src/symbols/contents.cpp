#include "symbols/contents.hpp"

namespace hodo::symbols {

std::optional<Contents> Contents::of_file(const std::string& path) {
  auto mapped = MappedFile::try_open(path);
  return mapped ? std::optional{of_mapped(std::move(*mapped), path)} : std::nullopt;
}

Contents Contents::of_mapped(MappedFile file, std::string origin) {
  const auto owner = std::make_shared<MappedFile>(std::move(file));
  return {owner->bytes(), owner, std::move(origin), owner.get()};
}

Contents Contents::of_text(std::string text, std::string origin) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  return {to_bytes(*owner), owner, std::move(origin)};
}

}  // namespace hodo::symbols
