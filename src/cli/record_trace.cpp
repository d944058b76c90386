#include "cli/record_trace.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "symbols/file_store.hpp"
#include "symbols/library.hpp"
#include "symbols/this_machine.hpp"

namespace hodo::cli {
namespace {

std::vector<pt::FilterSymbol> filter_symbols_in_kernel(std::string_view name) {
  const auto listing = symbols::running_kallsyms();
  if (!listing) {
    throw Error{fmt::format("cannot look for '{}' in the kernel", name), "/proc/kallsyms hides its addresses",
                "run as root; for a program's symbol, name its file: 'filter SYMBOL @ FILE'"};
  }
  const symbols::KernelSymbols kernel{*listing};
  if (name == "*") {
    const symbols::Symbol* first = kernel.symbol_named("_stext");
    const symbols::Symbol* last = kernel.symbol_named("_etext");
    if (first == nullptr || last == nullptr) return {};
    return {{first->start, last->start - first->start}};
  }
  // Only the listing has every namesake, and tells the global one.
  std::vector<pt::FilterSymbol> found;
  for (const std::string_view line : split_lines(as_text(listing->bytes))) {
    if (line.find(name) == std::string_view::npos) continue;
    const auto fields = split(line, " \t");
    if (fields.size() < 3 || fields[2] != name) continue;
    const symbols::Symbol* symbol = kernel.symbol_at(parse_hex(fields[0]).value_or(0));
    if (symbol != nullptr) found.push_back({symbol->start, symbol->size, fields[1] == "T"});
  }
  return found;
}

std::vector<pt::FilterSymbol> filter_symbols_in_file(const std::string& path, std::string_view name) {
  symbols::Library library;
  std::error_code ignored;
  const auto [binary, problem] = library.open({.path = std::filesystem::absolute(path, ignored)});
  if (binary == nullptr) {
    throw Error{fmt::format("cannot look for '{}' in '{}'", name, path), std::string{symbols::cause_of(problem)}};
  }
  if (name == "*") return {{0, binary->bytes_at(FileOffset{0}).size()}};
  std::vector<pt::FilterSymbol> found;
  for (const symbols::Symbol* symbol : binary->symbols_named(name)) {
    const auto offset = binary->offset_of(ElfAddress{symbol->start});
    if (!offset || (!found.empty() && found.back().start == raw(*offset))) continue;
    const auto rank = static_cast<const symbols::SymbolTable::Entry*>(symbol)->rank;
    found.push_back({raw(*offset), symbol->size, rank == symbols::SymbolTable::Rank::global});
  }
  return found;
}

/// perf's form: an optional 'e', then an optional size.
void set_snapshots(recorder::TraceSettings& settings, std::string_view text) {
  settings.snapshots = true;
  settings.snapshot_at_exit = text.starts_with('e');
  if (settings.snapshot_at_exit) text.remove_prefix(1);
  if (text.empty()) return;
  settings.aux_pages =
      recorder::parse_ring_pages(parse_unsigned(text) ? fmt::format("{}b", *parse_unsigned(text)) : text);
}

}  // namespace

void add_trace_flags(Flags& flags, recorder::TraceSettings& settings) {
  settings.filter_symbols = [](std::string_view file, std::string_view name) {
    return file.empty() ? filter_symbols_in_kernel(name) : filter_symbols_in_file(std::string{file}, name);
  };
  flags.optional_value(
      "-S,--snapshot", "[e][SIZE]", [&settings](const std::string& text) { set_snapshots(settings, text); },
      "Keep only the newest SIZE of an Intel PT trace, and save it on SIGUSR2; also at exit, if no signal came or with "
      "e");
}

void save_vdso(Ledger& ledger) {
  const auto vdso = symbols::running_vdso();
  const BuildId id = vdso ? BuildId::from_elf(vdso->bytes) : BuildId{};
  if (id.empty()) return;
  const std::filesystem::path cache = symbols::default_build_id_cache();
  const std::filesystem::path entry = symbols::build_id_path(cache.string(), id);
  const auto folder = std::filesystem::path{"[vdso]"} / id.hex();
  std::error_code ignored;
  if (std::filesystem::exists(entry / "vdso", ignored)) return;
  try {
    std::filesystem::create_directories(cache / folder);
    auto out = Output::open(cache / folder / "vdso");
    out.write(as_text(vdso->bytes));
    out.commit();
    std::filesystem::create_directories(entry.parent_path());
    std::filesystem::create_directory_symlink("../.." / folder, entry, ignored);
  } catch (const std::runtime_error& error) {
    ledger.add(
        {"vdso-unsaved",
         fmt::format("the vDSO was not saved, so under another kernel its code will be missing: {}", error.what()),
         "set PERF_BUILDID_DIR to a folder that you can write, or run 'hodo archive' now"});
  }
}

}  // namespace hodo::cli
