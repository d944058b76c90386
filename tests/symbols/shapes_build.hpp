#pragma once

#include "support/support.hpp"
#include "symbols/library.hpp"

namespace hodo::symbols {

/// A folder with the sources of programs/shapes*, in which a script makes "program".
class ShapesBuild {
 public:
  /// `$SOURCES` in the script are the two units.
  explicit ShapesBuild(const std::string& script) {
    run("cp '" + test::source_path("tests/symbols/programs") + "'/shapes* . && " + script);
  }

  void run(const std::string& script) const {
    const auto result = test::shell("set -e; SOURCES='shapes.cpp shapes_main.cpp'; " + script, folder_.path());
    EXPECT_EQ(result.status, 0) << script << "\n" << result.err;
  }

  [[nodiscard]] std::string path(std::string_view name = "program") const { return folder_ / name; }
  [[nodiscard]] BuildId build_id() const { return BuildId::from_elf(Contents::of_file(path()).value().bytes); }

 private:
  test::TempDir folder_;
};

inline std::string name_at(const Binary& binary, std::uint64_t address) {
  const auto* symbol = binary.symbol_at(ElfAddress{address});
  return symbol != nullptr ? std::string{symbol->name} : "";
}

}  // namespace hodo::symbols
