#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/core/archive_footer.hpp"
#include "base/text/text.hpp"
#include "symbols/elf/elf_file.hpp"
#include "symbols/locate/this_machine.hpp"
#include "symbols/shapes_build.hpp"

namespace hodo::symbols {
namespace {

constexpr auto plain_build = "g++ -O2 -g $SOURCES -o program";

bool knows_area(const Found<Binary>& found) {
  return found.table != nullptr && found.table->symbols_named("shapes::area").size() == 1;
}

std::string in_build_id_folder(const std::string& folder, const BuildId& id) {
  return fmt::format("{}/.build-id/{}/{}", folder, id.hex().substr(0, 2), id.hex().substr(2));
}

struct LinkVariant {
  const char* name;
  const char* tool;
  const char* command;
};

void PrintTo(const LinkVariant& variant, std::ostream* out) { *out << variant.name; }

const LinkVariant link_variants[] = {
    {"Bfd", "g++", "g++"},
    {"BfdFixedAddress", "g++", "g++ -no-pie -fno-pie"},
    {"BfdMovedText", "g++", "g++ -no-pie -Wl,--section-start=.text=0x900000"},
    {"BranchProtection", "g++", "g++ -fcf-protection -Wl,-z,ibtplt,-z,now"},
    {"Gold", "ld.gold", "g++ -fuse-ld=gold"},
    {"Lld", "ld.lld-19", "clang++-19 -fuse-ld=lld"},
    {"LldFixedAddress", "ld.lld-19", "clang++-19 -fuse-ld=lld -no-pie"},
    {"Arm64", "ld.lld-19", "clang++-19 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC"},
};

class Linkers : public ::testing::TestWithParam<LinkVariant> {};

TEST_P(Linkers, GiveNamesByFileOffsetThatAgreeWithObjdump) {
  HODO_NEED_PROGRAM(GetParam().tool);
  HODO_NEED_PROGRAM("llvm-objdump-19");
  if (std::string_view{GetParam().command}.starts_with("clang")) HODO_NEED_PROGRAM("clang++-19");
  const ShapesBuild build{fmt::format("{} -O2 $SOURCES -o program", GetParam().command)};
  const auto file = Contents::of_file(build.path()).value();
  const auto binary = Binary::parse(file);
  const auto elf = ElfFile::parse(file).value();
  const auto listing = test::run({"llvm-objdump-19", "-d", build.path()}).out;

  std::size_t checked = 0;
  for (const auto line : split_lines(listing)) {
    if (!line.ends_with(">:")) continue;
    const auto name = line.substr(line.find('<') + 1, line.size() - line.find('<') - 3);
    if (!name.ends_with("@plt") && !name.starts_with("_ZN6shapes")) continue;
    const auto address = parse_hex(line.substr(0, line.find(' '))).value();
    const auto section = std::find_if(elf.sections().begin(), elf.sections().end(),
                                      [&](const auto& one) { return one.contains(address); });
    const FileOffset offset{static_cast<std::uint64_t>(section->bytes.data() - file.bytes.data()) + address -
                            section->address};
    EXPECT_EQ(name_at(*binary, raw(binary->address_of(offset).value()) + 1), name);
    ++checked;
  }
  EXPECT_GE(checked, 4U);
  EXPECT_EQ(binary->symbols_named("puts@plt").size(), 1U);
}

INSTANTIATE_TEST_SUITE_P(Builds, Linkers, ::testing::ValuesIn(link_variants), ::testing::PrintToStringParamName());

TEST(Binary, FindsItsUnwindTablesWithNoSectionHeaders) {
  const ShapesBuild build{plain_build};
  const auto file = Contents::of_file(build.path()).value();
  std::string headless{as_text(file.bytes)};
  headless.replace(offsetof(Elf64_Ehdr, e_shoff), 8, 8, '\0').replace(offsetof(Elf64_Ehdr, e_shnum), 4, 4, '\0');
  const auto binary = Binary::parse(Contents::of_text(headless));
  EXPECT_EQ(binary->eh_frame().address, Binary::parse(file)->eh_frame().address);
  EXPECT_EQ(binary->build_id(), build.build_id());
}

TEST(Library, GivesNoNamesFromARebuiltBinary) {
  const ShapesBuild build{plain_build};
  const BinaryRequest request{build.path(), build.build_id()};
  build.run("mkdir -p root$PWD flat; cp program root$PWD; cp program flat; g++ -O1 $SOURCES -o program");
  const auto found = Library{}.open(request);
  EXPECT_EQ(found.table, nullptr);
  EXPECT_EQ(found.problem, Problem::mismatch);
  EXPECT_TRUE(knows_area(Library{{.symfs = build.path("root")}}.open(request)));
  EXPECT_TRUE(knows_area(Library{{.symfs = build.path("flat")}}.open(request)));

  build.run(fmt::format("install -D flat/program {}/elf", in_build_id_folder("cache", request.build_id)));
  EXPECT_TRUE(knows_area(Library{{.build_id_cache = build.path("cache")}}.open(request)));
}

TEST(Library, TellsAReplacedBinaryWithNoBuildIdByItsInodeOrTime) {
  const ShapesBuild build{plain_build};
  struct stat status{};
  ASSERT_EQ(::stat(build.path().c_str(), &status), 0);
  const BinaryRequest same{.path = build.path(), .device = status.st_dev, .inode = status.st_ino};
  const BinaryRequest other{.path = build.path(), .device = status.st_dev, .inode = status.st_ino + 1};
  EXPECT_TRUE(knows_area(Library{{.recorded_at = status.st_mtime}}.open(same)));
  EXPECT_EQ(Library{{.recorded_at = status.st_mtime - 1}}.open(same).problem, Problem::mismatch);
  EXPECT_EQ(Library{}.open(other).problem, Problem::mismatch);
  EXPECT_TRUE(knows_area(Library{{.symfs = "/"}}.open(other)));

  Library library;
  EXPECT_TRUE(
      knows_area(library.open({.path = build.path(), .device = status.st_dev + 1, .inode = status.st_ino + 1})));
  Ledger ledger;
  library.add_warnings(ledger);
  EXPECT_TRUE(ledger.has("binary-unconfirmed"));
}

TEST(Library, FindsADebugFileByBuildIdEvenWithTheBinaryGone) {
  const ShapesBuild build{plain_build};
  const BinaryRequest request{build.path(), build.build_id()};
  const auto original = Binary::parse(Contents::of_text(std::string{as_text(Contents::of_file(build.path())->bytes)}));
  const auto offset = original->offset_of(ElfAddress{original->symbols_named("main").at(0)->start}).value();
  build.run(fmt::format("objcopy --only-keep-debug program x; install -D x {}.debug; strip program",
                        in_build_id_folder("debug", request.build_id)));
  EXPECT_TRUE(Library{}.open(request).table->is_stripped());
  for (const auto* change : {":", "rm program"}) {
    build.run(change);
    Library library{{.debug_folders = {build.path("debug")}}};
    const auto& binary = *library.open(request).table;
    EXPECT_EQ(name_at(binary, raw(binary.address_of(offset).value())), "main");
    EXPECT_EQ(base_name(binary.line_at(*binary.address_of(offset)).file), "shapes_main.cpp");
  }
}

TEST(Library, IgnoresADebugLinkToAnotherBuild) {
  for (const auto* id : {"sha1", "none"}) {
    const ShapesBuild build{
        fmt::format("g++ -O2 -g -Wl,--build-id={0} $SOURCES -o program; cp program p.debug;"
                    "objcopy -S --add-gnu-debuglink=p.debug program; g++ -O1 -g -Wl,--build-id={0} $SOURCES -o p.debug",
                    id)};
    EXPECT_TRUE(Library{}.open({build.path()}).table->is_stripped()) << id;
  }
}

TEST(Library, SaysWhyAFileIsOfNoUseAndOpensNoFifo) {
  const test::TempDir folder;
  ASSERT_EQ(::mkfifo((folder / "fifo").c_str(), 0600), 0);
  Library library;
  EXPECT_EQ(library.open({folder / "fifo"}).problem, Problem::unreadable);
  EXPECT_EQ(library.open({folder / "absent"}).problem, Problem::missing);
  EXPECT_EQ(library.open({folder.write("script", "#!/bin/sh\n")}).problem, Problem::not_elf);
  EXPECT_TRUE(test::contains(test::error_of([&] { Library{{.symfs = folder / "absent"}}; }), "--symfs"));
}

TEST(Library, UsesTheRunningVdsoOnlyForThisKernel) {
  HODO_NEED(vdso);
  Library library;
  const auto* vdso = library.open({"[vdso]"}).table;
  ASSERT_NE(vdso, nullptr);
  EXPECT_FALSE(vdso->symbols_named("__vdso_clock_gettime").empty() &&
               vdso->symbols_named("__kernel_clock_gettime").empty());
  EXPECT_EQ(library.open({"[vdso]", BuildId{to_bytes("other")}}).table, nullptr);
  EXPECT_EQ(Library{{.kernel_release = "1.0"}}.open({"[vdso]"}).table, nullptr);
}

TEST(Archive, HoldsEveryFileThatABinaryNeeds) {
  const ShapesBuild build{
      "g++ -O2 -g -gsplit-dwarf $SOURCES -o program; objcopy --only-keep-debug program program.debug; strip program"};
  const BinaryRequest request{build.path(), build.build_id()};
  std::string archive = "a recording";
  {
    Library library;
    ASSERT_NE(library.open(request).table, nullptr);
    write_archived_files(archive.size(), library.files_to_archive(), [&](Bytes bytes) { archive += as_text(bytes); });
  }
  build.run("rm ./*");
  ASSERT_EQ(archive.substr(0, recording_size_in(to_bytes(archive))), "a recording");
  const auto files = to_bytes(archive).subspan(recording_size_in(to_bytes(archive)));

  Library library{{.archive = {files}}};
  const auto& binary = *library.open(request).table;
  const auto& symbol = *binary.symbols_named("shapes::shared").at(0);
  std::vector<SourceFrame> frames;
  binary.frames_at(ElfAddress{symbol.start + symbol.size / 2}, frames);
  EXPECT_GT(frames.size(), 1U);

  archive[archive.size() - sizeof(ArchiveFooter) - 1] = 'x';
  EXPECT_TRUE(test::contains(test::error_of([&] { Library{{.archive = {files}}}; }), "damaged"));
}

TEST(Archive, HasALimitOnItsFiles) {
  std::string list;
  for (int file = 0; file <= 1'000'000; ++file) list.append(16, '\0').append(std::to_string(file)).append(2, '\0');
  const auto files = Contents::of_text(list.append(as_text(bytes_of(ArchiveFooter{}))));
  EXPECT_TRUE(test::contains(test::error_of([&] { return read_archived_files(files); }), "limit of 1,000,000 files"));
}

}  // namespace
}  // namespace hodo::symbols
