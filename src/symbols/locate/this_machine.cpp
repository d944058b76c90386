#include "symbols/locate/this_machine.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/core/huge_pages.hpp"
#include "base/core/text_buffer.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {

std::string running_kernel_release() {
  utsname names{};
  return ::uname(&names) == 0 ? names.release : "";
}

BuildId running_kernel_build_id() {
  return BuildId::from_notes(to_bytes(try_read_file("/sys/kernel/notes").value_or("")));
}

std::optional<Contents> running_kallsyms() {
  constexpr std::size_t usual_size = 32 << 20;  // Untouched pages cost nothing, and growing would copy.
  constexpr std::size_t piece_size = 64 << 10;
  const std::string path = "/proc/kallsyms";
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  const auto text = std::make_shared<TextBuffer>();
  prefer_huge_pages(text->reserve(usual_size), usual_size);
  bool shows_addresses = false;
  for (auto size = piece_size; size == piece_size;) {
    auto* const piece = text->reserve(piece_size);
    size = read_fully(file.get(), std::as_writable_bytes(std::span{piece, piece_size}), path);
    text->advance(size);
    if (shows_addresses) continue;
    // Only the first per-CPU variables are truly at zero, so one piece tells whether the rest is worth the wait.
    const auto lines = split_lines(text->view());
    shows_addresses = lines.size() > 1 && parse_hex(lines[lines.size() / 2].substr(0, lines[0].find(' '))) != 0;
    if (!shows_addresses) return std::nullopt;
  }
  return Contents{to_bytes(text->view()), text, path};
}

std::optional<Contents> running_vdso() {
  const auto* image = reinterpret_cast<const std::byte*>(::getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return std::nullopt;
  // The kernel maps the whole file, and its section headers come last.
  const auto header = load<ElfW(Ehdr)>(image);
  return Contents{{image, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize}, nullptr, "[vdso]"};
}

std::string root_of_process(Pid pid) { return fmt::format("/proc/{}/root", raw(pid)); }

}  // namespace hodo::symbols
