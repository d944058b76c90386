#include "perfdata/write/tracing_data.hpp"

#include <array>
#include <bit>
#include <map>
#include <set>

#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::perfdata {
namespace {

std::string parent_folder(const std::string& path) { return path.substr(0, path.rfind('/')); }

void put_sized_file(ByteBuilder& out, const std::string& path) {
  const auto text = read_file(path);
  out.u64(text.size());
  out.put(to_bytes(text));
}

}  // namespace

ByteBuilder tracing_data(std::span<const std::string> folders) {
  ByteBuilder out;
  if (folders.empty()) return out;
  std::map<std::string, std::set<std::string>> by_system;
  for (const auto& folder : folders) by_system[parent_folder(folder)].insert(folder);
  const auto events = parent_folder(by_system.begin()->first);

  out.padded("\x17\x08\x44tracing0.6", 1);
  out.put(bytes_of(std::array<std::uint8_t, 2>{std::endian::native == std::endian::big, sizeof(long)}));
  out.u32(static_cast<std::uint32_t>(::getpagesize()));
  for (const std::string name : {"header_page", "header_event"}) {
    out.padded(name, 1);
    put_sized_file(out, events + "/" + name);
  }
  out.u32(0);  // Formats of ftrace's own events.
  out.u32(by_system.size());
  for (const auto& [system, tracepoints] : by_system) {
    out.padded(base_name(system), 1);
    out.u32(tracepoints.size());
    for (const auto& folder : tracepoints) put_sized_file(out, folder + "/format");
  }
  out.u32(0);  // Kernel symbols.
  const auto constants = try_read_file(parent_folder(events) + "/printk_formats").value_or("");
  out.u32(constants.size());
  out.put(to_bytes(constants));
  out.u64(0);  // Saved command names.
  return out;
}

}  // namespace hodo::perfdata
