#include "perfdata/write/preamble.hpp"

#include <algorithm>

namespace hodo::perfdata {

std::uint32_t smallest_attr_size(const Preamble& preamble) {
  std::size_t used = 0;
  for (const auto& event : preamble.events) {
    used = std::max(used, as_text(bytes_of(event.attr)).find_last_not_of('\0') + 1);
  }
  for (const std::uint32_t size : {64U, 72U, 80U, 96U, 104U, 112U, 120U, 128U}) {
    if (used <= size) return size;
  }
  return sizeof(perf_event_attr);
}

void put_attr(ByteBuilder& out, perf_event_attr attr, std::uint32_t size) {
  attr.size = size;
  out.put(bytes_of(attr).first(size));
}

void put_image(ByteBuilder& out, const Preamble::Image& image) {
  const std::uint16_t mode = image.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  const auto start = out.begin_record(record_type::build_id, mode | misc_build_id_size);
  const auto id = image.build_id.bytes();
  out.u32(UINT32_MAX);  // The host, as against a guest.
  out.put(id);
  out.zeros(BuildId::max_size - id.size());
  out.put(bytes_of(static_cast<std::uint8_t>(id.size())));
  out.zeros(3);
  out.padded(image.name);
  out.zeros(4);
  out.end_record(start);
}

ByteBuilder group_section(const Preamble& preamble) {
  ByteBuilder out;
  out.u32(preamble.groups.size());
  for (const auto& group : preamble.groups) {
    out.counted("{anon_group}");
    out.u32(group.leader);
    out.u32(group.size);
  }
  return out;
}

void Notes::add(std::string_view key, const std::vector<std::string>& parts) {
  constexpr std::size_t longest_part = 4096;  // A line must fit one record of a pipe.
  text_ += key;
  char separator = '=';
  for (const auto& part : parts) {
    text_ += separator;
    separator = '\t';
    for (const char letter : std::string_view{part}.substr(0, longest_part)) {
      text_ += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  text_ += '\n';
}

void Notes::add(const Finding& finding) {
  const auto figure = [](std::optional<std::uint64_t> number) { return number ? std::to_string(*number) : ""; };
  const Finding::Facts& facts = finding.facts;
  add("warning",
      {finding.code, finding.message(), finding.remedy, facts.subject, figure(facts.count), figure(facts.total)});
}

}  // namespace hodo::perfdata
