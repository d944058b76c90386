#include "output/script/frame_text.hpp"

#include "base/core/huge_pages.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"

namespace hodo::output::script {
namespace {

constexpr std::size_t address_width = 16;

/// Eight bytes at a time, since names of templates run to kilobytes.
bool is_printable_ascii(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t outside = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    const auto word = load<std::uint64_t>(to_bytes(text).data());
    outside |= word | (word - ' ' * ones) | (word + ones);
  }
  return (outside & 0x80 * ones) == 0 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 0x7F; });
}

void append_name(TextBuffer& out, std::string_view name) {
  is_printable_ascii(name) ? out.append(name) : out.append(printable(name));
}

}  // namespace

void append_symbol(TextBuffer& out, const store::Location& location, const store::Function& function,
                   bool with_offset) {
  if (function.kind == store::FrameKind::unresolved) return out.append("[unknown]");
  append_name(out, function.name);
  if (!with_offset || !location.resolved()) return;
  out.append("+0x");
  out.hex(location.offset_in_function);
}

void FrameText::remember(const store::ResolvedAddress& frame) {
  const store::Location& location = *frame.location;
  // A trace reaches every address of a program.
  const std::size_t most_text_kept = form_ == Form::in_stack ? 32 << 20 : 4 << 20;
  if (texts_.size() > most_text_kept) {
    texts_.clear();
    known_.clear();
  }
  // Untouched room costs nothing, and growing step by step would copy.
  if (texts_.size() > most_text_kept / 64 && !std::exchange(has_all_room_, true)) {
    const std::size_t room = most_text_kept + (1 << 20) - texts_.size();
    char* const start = texts_.reserve(room);
    if (form_ == Form::in_stack) prefer_huge_pages(start, room);
  }
  if (location.index >= known_.size()) known_.resize(2 * std::size_t{location.index} + 1);
  Known& known = known_[location.index];
  if (known.size != 0 && (form_ == Form::in_line || location.inlined.empty())) {
    // The same code in another process: only the address differs.
    address_.clear();
    address_.hex(raw(frame.address), address_width);
    char* const start = texts_.reserve(0) - texts_.size() + known.start + (form_ == Form::in_stack ? 1 : 0);
    address_.view().copy(start, address_width);
    known.address = frame.address;
    return;
  }
  const std::size_t start = texts_.size();
  render(texts_, frame);
  known = {frame.address, static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(texts_.size() - start)};
}

void FrameText::render(TextBuffer& out, const store::ResolvedAddress& frame) const {
  const store::Location& location = *frame.location;
  if (form_ == Form::in_stack) {
    for (const auto& inlined : location.inlined) render(out, frame, *inlined.function, inlined.position);
  }
  render(out, frame, *location.function, form_ == Form::in_stack ? location.position : location.line);
}

void FrameText::render(TextBuffer& out, const store::ResolvedAddress& frame, const store::Function& function,
                       symbols::SourceLine position) const {
  const store::Location& location = *frame.location;
  const bool inlined = function.kind == store::FrameKind::inlined;
  const bool mapped = location.module().kind != store::Module::Kind::unknown;
  if (form_ == Form::in_stack) out.append('\t');
  out.hex(raw(frame.address), address_width);
  if (fields_.has(Field::sym)) {
    out.append(' ');
    append_symbol(out, location, function, fields_.has(Field::symoff));
  }
  if (fields_.has_any({Field::dso, Field::dsoff}) && !inlined) {
    out.append(" (");
    append_name(out, location.module().path);
    if (fields_.has(Field::dsoff) && mapped) out.print("+{:#x}", raw(location.offset));
    out.append(')');
  }
  if (fields_.has(Field::srcline) && mapped) {
    out.append("\n  ");
    if (position.file.empty()) {
      append_name(out, location.module().name);
      out.print("[{:x}]", raw(location.offset));
    } else {
      append_name(out, base_name(position.file));
      out.print(":{}", position.line);
    }
  }
  if (inlined) out.append(" (inlined)");
  if (form_ == Form::in_stack) out.append('\n');
}

}  // namespace hodo::output::script
