#include "perfdata/tracepoints.hpp"

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::string_view tracing_magic = "\027\010\104tracing";

std::string_view labelled_line(std::string_view text, std::string_view label) {
  const auto start = text.find(label);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + label.size());
  return trim(text.substr(0, text.find('\n')));
}

}  // namespace

TracepointFormats::TracepointFormats(Bytes tracing_data) {
  // simpleperf puts a length in front.
  const auto start = as_text(tracing_data).substr(0, 32).find(tracing_magic);
  if (start == std::string_view::npos) return;
  Cursor preamble{tracing_data.subspan(start + tracing_magic.size())};
  preamble.c_string();
  big_endian = preamble.u8() != 0;
  long_size = preamble.u8() == 4 ? 4 : 8;
  preamble.skip(4);

  FileCursor cursor{preamble.rest(), big_endian};
  for (int ring_description = 0; ring_description < 2; ++ring_description) {
    cursor.c_string();
    cursor.skip(cursor.u64());
  }
  const auto read_system = [&](std::string_view system) {
    for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left) {
      const auto text = as_text(cursor.take(cursor.u64()));
      if (const auto id = parse_unsigned(labelled_line(text, "\nID:"))) {
        formats_[*id] = {system, labelled_line(text, "name:"), text};
      }
    }
  };
  read_system("ftrace");
  for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left) read_system(cursor.c_string());
}

const TracepointFormats::Format* TracepointFormats::find(std::uint64_t id) const {
  const auto found = formats_.find(id);
  return found == formats_.end() ? nullptr : &found->second;
}

std::string TracepointFormats::name(std::uint64_t id) const {
  const Format* format = find(id);
  return format == nullptr ? "" : fmt::format("{}:{}", format->system, format->name);
}

}  // namespace hodo::perfdata
