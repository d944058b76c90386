#include <fmt/format.h>

#include <random>
#include <thread>

#include "base/text/text.hpp"
#include "symbols/dwarf/range_map.hpp"
#include "symbols/elf/elf_file.hpp"
#include "symbols/shapes_build.hpp"

namespace hodo::symbols {
namespace {

/// Every third address inside the program's own functions.
std::vector<std::uint64_t> code_addresses(const Binary& binary) {
  std::vector<std::uint64_t> addresses;
  for (const auto* name :
       {"main", "shapes::area", "shapes::repeat", "shapes::shared", "(anonymous namespace)::complain"}) {
    for (const auto* symbol : binary.symbols_named(name)) {
      for (std::uint64_t offset = 0; offset < symbol->size; offset += 3) addresses.push_back(symbol->start + offset);
    }
  }
  return addresses;
}

/// In llvm-symbolizer's form, but for the name of the outermost function, which it takes from the symbol table.
std::string our_frames(const Binary& binary, std::uint64_t address) {
  std::vector<SourceFrame> frames;
  binary.frames_at(ElfAddress{address}, frames);
  std::string text;
  for (const auto& frame : frames) {
    text += fmt::format("{} {}:{}\n", &frame == &frames.back() ? "" : frame.function, frame.position.file,
                        frame.position.line);
  }
  return text;
}

std::vector<std::string> reference_frames(const std::string& path, const std::vector<std::uint64_t>& addresses) {
  std::vector<std::string> words{"llvm-symbolizer-19", "--no-demangle", "--output-style=JSON", "--obj=" + path};
  for (const auto address : addresses) words.push_back(fmt::format("{:#x}", address));
  const auto answers = test::run(words).json();
  std::vector<std::string> result;
  for (const auto& answer : answers.items()) {
    auto& text = result.emplace_back();
    const auto& frames = answer["Symbol"].items();
    for (const auto& frame : frames) {
      text += fmt::format("{} {}:{}\n", &frame == &frames.back() ? "" : frame["FunctionName"].text(),
                          frame["FileName"].text(), frame["Line"].to_uint().value());
    }
  }
  return result;
}

struct DebugVariant {
  const char* name;
  const char* tool;    ///< Needed besides g++ and binutils.
  const char* build;   ///< Makes "program", which the reference reads.
  const char* change;  ///< Then stores the same debug data in another way.
};

void PrintTo(const DebugVariant& variant, std::ostream* out) { *out << variant.name; }

const DebugVariant debug_variants[] = {
    {"Dwarf5", "g++", "g++ -O2 -g $SOURCES -o program", ":"},
    {"Dwarf4", "g++", "g++ -O2 -gdwarf-4 -no-pie $SOURCES -o program", ":"},
    {"Dwarf2", "g++", "g++ -O2 -gdwarf-2 $SOURCES -o program", ":"},
    {"Dwarf64", "clang++-19", "clang++-19 -O2 -g -gdwarf64 $SOURCES -o program", ":"},
    {"LinkTimeOptimised", "g++", "g++ -O2 -g -flto $SOURCES -o program", ":"},
    {"TypeUnits", "g++", "g++ -O2 -g -fdebug-types-section $SOURCES -o program", ":"},
    {"Gold", "ld.gold", "g++ -O2 -g -fuse-ld=gold -ffunction-sections -Wl,--gc-sections $SOURCES -o program", ":"},
    {"ClangAndLld", "ld.lld-19",
     "clang++-19 -O2 -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections $SOURCES -o program", ":"},
    {"ClangDwarf4", "clang++-19", "clang++-19 -O2 -gdwarf-4 $SOURCES -o program", ":"},
    {"Arm64", "ld.lld-19",
     "clang++-19 --target=aarch64-linux-gnu -O2 -g -fuse-ld=lld -nostdlib -shared -fPIC $SOURCES -o program", ":"},
    {"I386", "ld.lld-19",
     "clang++-19 --target=i386-linux-gnu -O2 -gdwarf-4 -fuse-ld=lld -nostdlib -shared -fPIC $SOURCES -o program", ":"},
    {"Zlib", "g++", "g++ -O2 -g $SOURCES -o program", "objcopy --compress-debug-sections=zlib program"},
    {"OldZlib", "g++", "g++ -O2 -g $SOURCES -o program", "objcopy --compress-debug-sections=zlib-gnu program"},
    {"Zstd", "g++", "g++ -O2 -g $SOURCES -o program", "objcopy --compress-debug-sections=zstd program"},
    {"DebugLinkWithNoBuildId", "g++", "g++ -O2 -g -Wl,--build-id=none $SOURCES -o program",
     "mkdir .debug; objcopy --only-keep-debug program .debug/x.dbg; objcopy -S --add-gnu-debuglink=.debug/x.dbg "
     "program"},
    {"Dwz", "dwz", "g++ -O2 -g $SOURCES -o program",
     "cp program twin; dwz -m common.debug program twin; test -s common.debug"},
    {"Dwz5", "dwz", "g++ -O2 -g $SOURCES -o program",
     "cp program twin; dwz -5 -m common.debug program twin; test -s common.debug"},
    {"Dwo5", "g++", "g++ -O2 -g $SOURCES -o program", "g++ -O2 -g -gsplit-dwarf $SOURCES -o program"},
    {"Dwo4", "g++", "g++ -O2 -gdwarf-4 $SOURCES -o program", "g++ -O2 -gdwarf-4 -gsplit-dwarf $SOURCES -o program"},
    {"Dwp4", "dwp", "g++ -O2 -gdwarf-4 $SOURCES -o program",
     "g++ -O2 -gdwarf-4 -gsplit-dwarf $SOURCES -o program; dwp -e program; rm ./*.dwo"},
    {"ClangDwp5", "llvm-dwp-19", "clang++-19 -O2 -g -gsplit-dwarf $SOURCES -o program",
     "llvm-dwp-19 -e program -o program.dwp; rm ./*.dwo"},
};

class InlinedFrames : public ::testing::TestWithParam<DebugVariant> {};

TEST_P(InlinedFrames, AgreeWithLlvmSymbolizer) {
  HODO_NEED_PROGRAM("llvm-symbolizer-19");
  HODO_NEED_PROGRAM(GetParam().tool);
  if (std::string_view{GetParam().build}.starts_with("clang")) HODO_NEED_PROGRAM("clang++-19");
  const ShapesBuild build{GetParam().build};
  const auto addresses = code_addresses(*Binary::parse(Contents::of_file(build.path()).value()));
  const auto expected = reference_frames(build.path(), addresses);
  ASSERT_GT(addresses.size(), 150U);
  ASSERT_EQ(expected.size(), addresses.size());
  ASSERT_TRUE(
      std::any_of(expected.begin(), expected.end(), [](const auto& text) { return split(text, "\n").size() >= 6; }));

  build.run(GetParam().change);
  Library library;
  const auto* binary = library.open({build.path()}).table;
  ASSERT_NE(binary, nullptr);
  for (std::size_t i = 0; i < addresses.size(); ++i)
    ASSERT_EQ(our_frames(*binary, addresses[i]), expected[i]) << std::hex << addresses[i];
  Ledger ledger;
  library.add_warnings(ledger);
  EXPECT_TRUE(ledger.empty()) << ledger.warnings()[0].message;
}

INSTANTIATE_TEST_SUITE_P(Builds, InlinedFrames, ::testing::ValuesIn(debug_variants),
                         ::testing::PrintToStringParamName());

Ledger ledger_after_reading(const std::string& path) {
  Library library;
  const auto& binary = *library.open({path}).table;
  for (const auto address : code_addresses(binary)) our_frames(binary, address);
  Ledger ledger;
  library.add_warnings(ledger);
  return ledger;
}

TEST(DebugData, FromAnotherBuildsDwoFileIsRefusedButLinesRemain) {
  const ShapesBuild build{
      "g++ -O2 -g -gsplit-dwarf -c $SOURCES; g++ shapes*.o -o program; g++ -O1 -g -gsplit-dwarf -c $SOURCES"};
  EXPECT_TRUE(ledger_after_reading(build.path()).has("debug-info-missing"));
  Library library;
  const auto& binary = *library.open({build.path()}).table;
  for (const auto address : code_addresses(binary)) ASSERT_EQ(split(our_frames(binary, address), "\n").size(), 1U);
}

TEST(DebugData, ThatIsDamagedGivesAWarning) {
  const ShapesBuild build{
      "g++ -O2 -g $SOURCES -o program; head -c 40 shapes.cpp >junk; objcopy --update-section .debug_abbrev=junk "
      "program"};
  EXPECT_TRUE(ledger_after_reading(build.path()).has("debug-info-damaged"));
}

TEST(DebugData, ThatExpandsPastTheLimitIsLeftOutWithAWarning) {
  const ShapesBuild build{
      "g++ -O2 -g $SOURCES -o program; head -c 32M /dev/zero >zeros; "
      "objcopy --update-section .debug_abbrev=zeros program; objcopy --compress-debug-sections=zlib program"};
  EXPECT_TRUE(test::contains(ledger_after_reading(build.path()).warnings().at(0).message,
                             "claims to decompress to more than the limit of 16.0 MiB plus 200 times its size"));
}

TEST(DebugData, OfDroppedFunctionsDoesNotCoverLiveCode) {
  HODO_NEED_PROGRAM("ld.gold");
  const ShapesBuild build{
      "g++ -O2 -g -DWITH_DEAD_CODE -fuse-ld=gold -ffunction-sections -Wl,--gc-sections $SOURCES -o program"};
  const auto binary = Binary::parse(Contents::of_file(build.path()).value());
  EXPECT_TRUE(binary->symbols_named("shapes::never_called").empty());
  EXPECT_EQ(our_frames(*binary, binary->symbols_named("_start").at(0)->start), "");
  EXPECT_TRUE(test::contains(our_frames(*binary, binary->symbols_named("main").at(0)->start), "shapes_main.cpp"));
}

TEST(DebugData, GivesThreadsThatRaceTheSameAnswers) {
  const ShapesBuild build{"g++ -O2 -g -gz $SOURCES -o program"};
  const auto all_frames = [](const Binary& binary) {
    std::string text;
    for (const auto address : code_addresses(binary)) text += name_at(binary, address) + our_frames(binary, address);
    return text;
  };
  const auto expected = all_frames(*Binary::parse(Contents::of_file(build.path()).value()));
  Library library;
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads)
    thread = std::jthread{[&] { EXPECT_EQ(all_frames(*library.open({build.path()}).table), expected); }};
}

TEST(DebugData, SurvivesRandomDamage) {
  const ShapesBuild build{"g++ -O2 -g $SOURCES -o program"};
  const auto original = Contents::of_file(build.path()).value();
  const auto addresses = code_addresses(*Binary::parse(original));
  std::mt19937 random{7};
  int warned = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes{as_text(original.bytes)};
    for (int i = 0; i < 40; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto binary = Binary::parse(Contents::of_text(bytes));
    if (!binary) continue;
    for (std::size_t i = 0; i < addresses.size(); i += 20) our_frames(*binary, addresses[i]);
    Ledger ledger;
    binary->add_warnings(ledger);
    warned += ledger.has("debug-info-damaged");
  }
  EXPECT_GT(warned, 50);
}

TEST(RangeMap, AgreesWithALinearSearch) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::vector<dwarf::RangeMap::Item> items(random() % 12);
    for (auto& item : items) {
      const std::uint64_t low = random() % 40;
      item = {{low, low + 1 + random() % 15}, static_cast<std::uint32_t>(random() % 8)};
    }
    const dwarf::RangeMap map{items};
    for (std::uint64_t address = 0; address < 60; ++address) {
      std::optional<std::uint32_t> expected;
      for (const auto& [range, number] : items) {
        if (range.low <= address && address < range.high) expected = std::max(expected.value_or(0), number);
      }
      ASSERT_EQ(map.at(address), expected);
    }
  }
}

}  // namespace
}  // namespace hodo::symbols
