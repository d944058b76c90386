#include "symbols/locate/vdso_cache.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/io/output.hpp"
#include "symbols/locate/file_store.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::symbols {

void save_vdso(Ledger& ledger) {
  const auto vdso = running_vdso();
  const BuildId id = vdso ? BuildId::from_elf(vdso->bytes) : BuildId{};
  if (id.empty()) return;
  const std::filesystem::path cache = default_build_id_cache();
  const std::filesystem::path entry = build_id_path(cache.string(), id);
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
    ledger.add({"vdso-unsaved",
                "the vDSO was not saved, so under another kernel its code will be missing: {detail}",
                "set PERF_BUILDID_DIR to a folder that you can write, or run 'hodo archive' now",
                {.detail = error.what()}});
  }
}

}  // namespace hodo::symbols
