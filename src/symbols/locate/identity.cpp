#include "symbols/locate/identity.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>

#include <filesystem>

#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

ContentId make_content_id(std::uint32_t checksum, std::uint64_t size) {
  return ContentId{std::uint64_t{1} << 63 | size << 32 | checksum};
}

}  // namespace

ContentId content_id_of(Bytes file) {
  return make_content_id(libdeflate_crc32(0, file.data(), file.size()), file.size());
}

ContentId content_id_of(int fd) {
  std::vector<std::byte> piece(256 << 10);
  std::uint32_t checksum = 0;
  off_t size = 0;
  for (ssize_t count = 0; (count = ::pread(fd, piece.data(), piece.size(), size)) > 0; size += count)
    checksum = libdeflate_crc32(checksum, piece.data(), static_cast<std::size_t>(count));
  return make_content_id(checksum, static_cast<std::uint64_t>(size));
}

std::string key_of(const BinaryRequest& request) {
  const std::string identity = !request.build_id.empty()            ? request.build_id.hex()
                               : request.content != unknown_content ? fmt::format("content-{:x}", raw(request.content))
                                                                    : fmt::format("inode-{}", request.inode);
  return fmt::format("{} {}", identity, request.path);
}

std::vector<std::string> links_to_mapped_file(Pid pid, std::string_view path) {
  const auto process = fmt::format("/proc/{}/", raw(pid));
  std::vector<std::string> links;
  const auto consider = [&](std::string link) {
    std::error_code hidden;
    const std::string target = std::filesystem::read_symlink(link, hidden);
    // The recorded path is the process's own, which in a chroot is the end of ours.
    if (!hidden && without_deleted(target).ends_with(without_deleted(path))) links.push_back(std::move(link));
  };
  consider(process + "exe");
  for (const char* folder : {"map_files/", "fd/"}) {
    for (const std::string& name : list_folder(process + folder)) consider(process + folder + name);
  }
  return links;
}

std::string running_kernel_layout() {
  std::string layout = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
  if (layout.empty()) return {};
  const std::string boot{trim(layout)};
  const auto modules = try_read_file("/proc/modules").value_or("");
  for (const auto line : split_lines(modules)) {
    // Its name and address; the count of its users keeps changing.
    if (const auto words = split(line, " "); words.size() >= 6) (layout += words[0]) += words[5];
  }
  return fmt::format("{}-{:08x}", boot, libdeflate_crc32(0, layout.data(), layout.size()));
}

}  // namespace hodo::symbols
