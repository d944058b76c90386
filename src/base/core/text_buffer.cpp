#include "base/core/text_buffer.hpp"

#include <fmt/format.h>

namespace hodo {

void TextBuffer::grow(std::size_t count) {
  const std::size_t capacity = std::max(2 * capacity_, size_ + count + 256);
  auto larger = std::make_unique_for_overwrite<char[]>(capacity);
  std::copy_n(data_.get(), size_, larger.get());
  data_ = std::move(larger);
  capacity_ = capacity;
}

void TextBuffer::vprint(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;
  fmt::vformat_to(fmt::appender{text}, format, args);
  append({text.data(), text.size()});
}

}  // namespace hodo
