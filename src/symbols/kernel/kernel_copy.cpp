#include "symbols/kernel/kernel_copy.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "symbols/kernel/kallsyms.hpp"
#include "symbols/locate/file_cache.hpp"
#include "symbols/locate/identity.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::symbols {
namespace {

constexpr std::uint64_t code_page_size = 4096;

/// The pages from each symbol of code to the next symbol. That takes in modules, trampolines and BPF programs.
std::set<std::uint64_t> pages_of_code(std::string_view kallsyms) {
  constexpr std::uint64_t longest_function = 1 << 18;
  std::vector<std::pair<std::uint64_t, bool>> symbols;
  for (KallsymsReader lines{kallsyms}; const KallsymsLine* line = lines.next();)
    symbols.emplace_back(line->address, std::string_view{"tTwW"}.find(line->type) != std::string_view::npos);
  std::ranges::sort(symbols);
  std::set<std::uint64_t> pages;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const auto [start, is_code] = symbols[index];
    if (!is_code) continue;
    const std::uint64_t next = index + 1 < symbols.size() ? symbols[index + 1].first : UINT64_MAX;
    const std::uint64_t last = start + std::clamp<std::uint64_t>(next - start, 1, longest_function) - 1;
    for (auto page = start / code_page_size; page <= last / code_page_size; ++page) pages.insert(pages.end(), page);
  }
  return pages;
}

bool read_memory_file(const UniqueFd& file, std::uint64_t offset, std::span<std::byte> into) {
  return ::pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset)) == std::ssize(into);
}

/// A core file with those pages of /proc/kcore.
std::string copy_of_pages(const std::set<std::uint64_t>& pages) {
  const UniqueFd kcore = open_for_reading("/proc/kcore");
  Elf64_Ehdr header{};
  const bool has_header = read_memory_file(kcore, 0, std::as_writable_bytes(std::span{&header, 1}));
  std::vector<Elf64_Phdr> memory(header.e_phnum);
  if (!has_header || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      !read_memory_file(kcore, header.e_phoff, std::as_writable_bytes(std::span{memory}))) {
    throw Error{"cannot read '/proc/kcore'", "it is not a 64-bit core file"};
  }

  std::vector<Elf64_Phdr> segments;
  std::string code;
  std::string bytes(code_page_size, '\0');
  for (const std::uint64_t page : pages) {
    const std::uint64_t address = page * code_page_size;
    const auto from = std::ranges::find_if(memory, [&](const Elf64_Phdr& part) {
      return part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz;
    });
    // What is not mapped reads as zeros. Code that is loaded there later must be missing, and not be taken for those.
    if (from == memory.end() ||
        !read_memory_file(kcore, from->p_offset + (address - from->p_vaddr),
                          std::as_writable_bytes(std::span{bytes})) ||
        bytes.find_first_not_of('\0') == std::string::npos) {
      continue;
    }
    if (segments.empty() || segments.back().p_vaddr + segments.back().p_filesz != address) {
      segments.push_back({PT_LOAD, PF_R | PF_W | PF_X, code.size(), address, 0, 0, 0, code_page_size});
    }
    segments.back().p_memsz = segments.back().p_filesz += code_page_size;
    code += bytes;
  }
  if (segments.empty() || segments.size() >= PN_XNUM) throw Error{"cannot read '/proc/kcore'", "it shows no code"};

  const std::size_t code_offset =
      ((sizeof header + segments.size() * sizeof(Elf64_Phdr)) / code_page_size + 1) * code_page_size;
  for (Elf64_Phdr& segment : segments) segment.p_offset += code_offset;
  header.e_phoff = sizeof header;
  header.e_phnum = static_cast<Elf64_Half>(segments.size());
  std::string file{as_text(bytes_of(header))};
  file += as_text(std::as_bytes(std::span{segments}));
  file.resize(code_offset);
  return file + code;
}

}  // namespace

std::string save_kernel(Ledger& ledger) {
  try {
    const auto kallsyms = running_kallsyms();
    if (!kallsyms) throw Error{"cannot read '/proc/kallsyms'", "it hides its addresses"};
    const std::string kcore = copy_of_pages(pages_of_code(as_text(kallsyms->bytes)));
    // It is named by its contents, so recordings of an unchanged kernel share one copy.
    std::string name = fmt::format("{:016x}", std::hash<std::string>{}(kcore));
    FileCache cache;
    if (!cache.has("kcore " + name)) cache.keep("kcore " + name, {to_bytes(kcore)});
    if (const auto key = kallsyms_key(running_kernel_layout()); !cache.has(key)) cache.keep(key, *kallsyms);
    cache.trim();
    return name;
  } catch (const Error& error) {
    ledger.add({"kernel-unsaved",
                "the kernel's code was not saved, so its part of the trace will have gaps: {detail}",
                "record as root, with room in HODO_CACHE_DIR (see HODO_CACHE_MIB); or trace only user code, with "
                "intel_pt//u",
                {.detail = error.what()}});
    return {};
  }
}

}  // namespace hodo::symbols
