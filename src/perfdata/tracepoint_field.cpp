#include "perfdata/tracepoint_field.hpp"

#include <algorithm>
#include <bit>

#include "base/text/text.hpp"

namespace hodo::perfdata {
namespace {

/// "field:char prev_comm[16]; offset:8; size:16; signed:0;"
std::optional<TracepointField> parse_field_line(std::string_view line) {
  const auto parts = split(line, ";");
  const auto number_in = [&](std::size_t part, std::string_view label) {
    const bool is_there = part < parts.size() && parts[part].starts_with(label);
    return is_there ? parse_unsigned(parts[part].substr(label.size())) : std::nullopt;
  };
  const auto offset = number_in(1, "offset:");
  const auto size = number_in(2, "size:");
  if (!offset || !size || (*offset | *size) > UINT16_MAX || !parts[0].starts_with("field:")) return std::nullopt;
  std::string_view declaration = parts[0];
  const bool is_array = declaration.ends_with(']');
  if (is_array) declaration = declaration.substr(0, declaration.rfind('['));
  const std::size_t name_start = declaration.find_last_of(" *") + 1;
  const auto has = [type = declaration.substr(0, name_start)](std::string_view word) {
    return type.find(word) != std::string_view::npos;
  };
  using enum TracepointField::Kind;
  const auto kind = has("_loc ")                               ? (!has("char") || *size != 4 ? other
                                                                  : has("__rel_loc")         ? text_further
                                                                                             : text_elsewhere)
                    : is_array                                 ? (has("char") && !has("unsigned") ? text : other)
                    : *size <= 8 && std::has_single_bit(*size) ? number
                                                               : other;
  return TracepointField{declaration.substr(name_start),    static_cast<std::uint32_t>(*offset),
                         static_cast<std::uint32_t>(*size), kind,
                         number_in(3, "signed:") == 1U,     has("*")};
}

}  // namespace

std::string_view TracepointField::text(Bytes payload) const {
  if (kind == Kind::text) return text_before_nul(slice(payload, offset, size));
  const std::uint64_t place = number(payload).value_or(0);
  return text_before_nul(
      slice(payload, (place & 0xffff) + (kind == Kind::text_further ? offset + size : 0), place >> 16 & 0xffff));
}

std::vector<TracepointField> fields_of(const TracepointFormats& formats, std::uint64_t id) {
  std::vector<TracepointField> fields;
  const auto* format = formats.find(id);
  for (const auto line : split(format != nullptr ? format->text : "", "\n")) {
    if (const auto field = parse_field_line(line)) fields.emplace_back(*field).big_endian = formats.big_endian;
  }
  return fields;
}

std::vector<TracepointField> own_fields_of(const TracepointFormats& formats, const perf_event_attr& attr) {
  auto fields = attr.type == PERF_TYPE_TRACEPOINT ? fields_of(formats, attr.config) : std::vector<TracepointField>{};
  std::erase_if(fields, [](const auto& field) {
    return field.kind == TracepointField::Kind::other || field.name.starts_with("common_");
  });
  return fields;
}

std::optional<TracepointField> field_of(const TracepointFormats& formats, std::uint64_t id, std::string_view name) {
  const auto fields = fields_of(formats, id);
  const auto found = std::ranges::find(fields, name, &TracepointField::name);
  return found != fields.end() ? std::optional{*found} : std::nullopt;
}

}  // namespace hodo::perfdata
