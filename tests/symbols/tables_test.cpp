#include <fmt/format.h>

#include <random>

#include "symbols/jit/jit_files.hpp"
#include "symbols/kernel/kallsyms.hpp"
#include "symbols/kernel/kernel_excerpt.hpp"
#include "symbols/shapes_build.hpp"

namespace hodo::symbols {
namespace {

using Rank = SymbolTable::Rank;

template <class Named>
std::string_view name_or_empty(const Named* symbol) {
  return symbol != nullptr ? symbol->name : "";
}

TEST(SymbolTable, PicksAmongAliasesAsPerfDoes) {
  const auto winner = [](SymbolTable::Entry first, SymbolTable::Entry second) {
    return SymbolTable{{first, second}}.at(16)->name;
  };
  EXPECT_EQ(winner({{16, 8, "weak"}, Rank::weak}, {{16, 8, "__local"}, Rank::local}), "__local");
  EXPECT_EQ(winner({{16, 8, "__global"}}, {{16, 8, "local"}, Rank::local}), "__global");
  EXPECT_EQ(winner({{16, 8, "__libc_malloc"}}, {{16, 8, "malloc"}}), "malloc");
  EXPECT_EQ(winner({{16, 8, "free"}}, {{16, 8, "cfree"}}), "cfree");
  EXPECT_EQ(winner({{16, 8, "one"}}, {{16, 8, "two"}}), "one");
  EXPECT_EQ(winner({{16, 99, "unsized"}, Rank::global, true}, {{16, 99, "_last"}, Rank::global, true}), "_last");
}

TEST(SymbolTable, FindsTheInnermostOfRandomlyNestedSymbols) {
  std::mt19937_64 random{3};
  for (int round = 0; round < 100; ++round) {
    const std::uint64_t base = random() >> 1;
    std::vector<SymbolTable::Entry> entries;
    for (std::uint64_t offset = 0; offset < 600; offset += 1 + random() % 30)
      entries.push_back({{base + offset, 1 + random() % 50, "f"}});
    const auto in_order = entries;
    std::shuffle(entries.begin(), entries.end(), random);
    const SymbolTable table{entries};
    for (auto address = base - 2; address < base + 700; ++address) {
      const auto expected =
          std::find_if(in_order.rbegin(), in_order.rend(), [&](const Symbol& one) { return one.contains(address); });
      const auto* found = table.at(address);
      ASSERT_EQ(found != nullptr ? found->start : 0, expected != in_order.rend() ? expected->start : 0);
    }
  }
}

constexpr auto small_kallsyms =
    "          (null) A irq_stack_union\n"
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _stext\n"
    "ffffffff81000000 T _text\n"
    "ffffffff81000100 t schedule\n"
    "ffffffff81000200 T _etext\n"
    "ffffffff81000300 r some_constant\n"
    "ffffffffc0002050 t snd_write\t[snd_hda]\n"
    "ffffffffc0002010 t snd_read\t[snd_hda]\n";

TEST(KernelSymbols, FollowsAKernelAndAModuleThatWereLoadedElsewhere) {
  const KernelSymbols kernel{Contents::of_text(small_kallsyms)};
  const auto slide = kernel.slide("_text", RuntimeAddress{0xffffffff9b000000});
  EXPECT_EQ(name_or_empty(kernel.symbol_at(0xffffffff9b0001ff + slide)), "schedule");
  EXPECT_EQ(kernel.symbol_at(0xffffffff9b100000 + slide), nullptr) << "beyond the end of the text";

  const auto module = kernel.module_slide("/lib/modules/6.1/snd-hda.ko.xz", RuntimeAddress{0xffffffffc0500000}, 0x1000);
  EXPECT_EQ(name_or_empty(kernel.symbol_at(0xffffffffc0500020 + module.value())), "snd_read");
  EXPECT_EQ(kernel.module_slide("[snd_hda]", RuntimeAddress{0xffffffffc0001000}, 0x2000), 0U);
  EXPECT_EQ(kernel.module_slide("[ext4]", RuntimeAddress{0xffffffffc0001000}, 0x2000), std::nullopt);
}

TEST(KernelSymbols, AnExcerptNamesItsAddressesAsTheWholeDoesAndMisnamesNoOthers) {
  constexpr std::uint64_t text = 0xffffffff81000000;
  std::mt19937_64 random{7};
  std::string listing = fmt::format("{:016x} T _text\n", text);
  std::uint64_t end = text;
  for (int count = 0; count < 2000; ++count) {
    end += random() % 100 == 0 ? 3 << 19 : random() % 4 * 16;
    listing += fmt::format("{:016x} {} {}{}\n", end, "tTwr"[random() % 4],
                           count == 1500 ? "_etext" : fmt::format("f{}", count), count > 1500 ? "\t[ext4]" : "");
  }
  const KernelSymbols whole{Contents::of_text(listing)};
  std::vector<std::uint64_t> addresses;
  for (KallsymsReader lines{listing}; const KallsymsLine* line = lines.next();)
    addresses.push_back(line->address + (random() % 10 == 0 ? random() % (2 << 20) : random() % 2 * 8));
  std::ranges::shuffle(addresses, random);
  const auto used = std::span{addresses}.first(200);
  const auto lines = kernel_excerpt(Contents::of_text(listing), used);
  EXPECT_LT(lines.size(), 1000U);
  const KernelSymbols part{Contents::of_text(fmt::format("{}\n", fmt::join(lines, "\n")))};
  for (const std::uint64_t address : used) {
    for (const std::uint64_t at : {address, address - 1})
      EXPECT_EQ(name_or_empty(part.symbol_at(at)), name_or_empty(whole.symbol_at(at)));
  }
  for (const std::uint64_t address : addresses) {
    if (const Symbol* found = part.symbol_at(address)) {
      EXPECT_EQ(found->name, name_or_empty(whole.symbol_at(address)));
    }
  }
  EXPECT_EQ(part.slide("_text", RuntimeAddress{text - 4096}), 4096U);
  EXPECT_EQ(part.module_slide("[ext4]", RuntimeAddress{text}, end - text + 1), 0U);
}

TEST(KernelSymbols, ReadsACopyThatCameThroughATerminal) {
  const KernelSymbols kernel{Contents::of_text("ffffffff81000000 T first\r\nffffffffc0000100 t second\t[ext4]\r\n")};
  EXPECT_EQ(name_or_empty(kernel.symbol_at(0xffffffff81000001)), "first");
  EXPECT_EQ(name_or_empty(kernel.symbol_at(0xffffffffc0000101)), "second");
}

TEST(KernelSymbols, GuessAtNoLineThatTheKernelWouldNotWrite) {
  for (const char* line :
       {"# copy", "81000000,T,f", "81000000 T", "81000000 TT f", "8100000g T f", "0x81000000 T f",
        "1ffffffff81000000 T f", "81000000 T two words", "81000000 T f [cut", "81000000 T f [m] x"}) {
    EXPECT_EQ(KallsymsReader{line}.next(), nullptr) << line;
  }
}

TEST(KernelSymbols, LinesAsTheKernelWritesThemReadAsAnyOthersDo) {
  const auto read_all = [](const std::string& text) {
    std::vector<std::string> lines;
    KallsymsReader reader{text};
    while (const KallsymsLine* line = reader.next())
      lines.push_back(fmt::format("{:x} {} {} {}", line->address, line->type, line->name, line->module));
    return std::pair{lines, reader.malformed_lines()};
  };
  std::mt19937_64 random{5};
  std::string usual;
  std::string with_crlf;  // No line of this is read the quick way.
  for (int count = 0; count < 20'000; ++count) {
    std::string line = fmt::format("{:016x} t {}{}", random(), std::string(1 + random() % 20, 'n'),
                                   random() % 2 == 0 ? "\t[ext4]" : "");
    const char wrong = static_cast<char>(random());
    if (count % 2 != 0 && wrong != '\n' && wrong != '\r') line[random() % line.size()] = wrong;
    usual += line + "\n";
    with_crlf += line + "\r\n";
  }
  const auto read = read_all(usual);
  EXPECT_EQ(read, read_all(with_crlf));
  EXPECT_GT(read.first.size(), 10'000);
  EXPECT_GT(read.second, 1'000);
}

std::string warnings_of(const auto& table) {
  Ledger ledger;
  table.add_warnings(ledger);
  std::string text;
  for (const Warning& warning : ledger.warnings()) text += warning.code + ": " + warning.message + "\n";
  return text;
}

std::string repeated_text(std::string text, std::size_t times) {
  const std::size_t size = text.size() * times;
  while (text.size() < size) text += text;
  text.resize(size);
  return text;
}

TEST(KernelSymbols, TakeAnyLineEndingAndNameALineThatTheyCannotRead) {
  const test::TempDir folder;
  const auto path = folder.write("kallsyms",
                                 "\rffffffff81000000 T first\rffffffff81000100\u00A0t lost\r"
                                 "ffffffff81000200 t third\r");
  Library library{{.kallsyms = path}};
  EXPECT_EQ(name_or_empty(library.kernel({{}, "1.0"}).table->symbol_at(0xffffffff81000201)), "third");
  EXPECT_TRUE(test::contains(warnings_of(library), "kallsyms-damaged"));
  EXPECT_TRUE(
      test::contains(warnings_of(library), "has 1 line not of the form 'ADDRESS TYPE name' (the first is line 3)"));
  EXPECT_EQ(warnings_of(KernelSymbols{Contents::of_text(small_kallsyms)}), "");
}

TEST(KernelSymbols, HaveALimit) {
  const auto text = Contents::of_text(repeated_text("1 t f\n", 3'000'001));
  EXPECT_TRUE(test::contains(test::error_of([&] { KernelSymbols{text}; }), "limit of 3,000,000 symbols"));
}

TEST(KernelSymbols, OfAnotherKernelNeverComeFromTheRunningOne) {
  const test::TempDir cache;
  const BuildId id{to_bytes("\x12\x34\x56")};
  EXPECT_EQ(Library{{.build_id_cache = cache.path()}}.kernel({id, "1.0"}).problem, Problem::missing);
  EXPECT_EQ(Library{{.build_id_cache = cache.path()}}.kernel({{}, "1.0"}).problem, Problem::missing);
  cache.write(".build-id/12/3456/kallsyms", small_kallsyms);
  Library library{{.build_id_cache = cache.path()}};
  EXPECT_NE(library.kernel({id, "1.0"}).table->symbol_named("schedule"), nullptr);
}

TEST(KernelSymbols, ThatAreHiddenAreRefusedWithTheRemedy) {
  const test::TempDir folder;
  const auto path = folder.write("kallsyms", "0000000000000000 T _text\n0000000000000000 t schedule\n");
  EXPECT_TRUE(test::contains(test::error_of([&] { Library{{.kallsyms = path}}; }), "as root"));
}

TEST(KernelSymbols, ComeWithLinesFromAVmlinuxOnlyIfItIsTheRecordedOne) {
  const ShapesBuild build{
      "g++ -O2 -g -no-pie -Wl,--defsym=_stext=_start $SOURCES -o program; echo 'ffffffff81000000 T _stext' >kallsyms"};
  Library library{{.kallsyms = build.path("kallsyms"), .vmlinux = build.path()}};
  const auto& kernel = *library.kernel({build.build_id(), "1.0"}).table;
  ASSERT_NE(kernel.vmlinux(), nullptr);
  EXPECT_EQ(raw(kernel.vmlinux_address(0xffffffff81000000)), kernel.vmlinux()->symbols_named("_start").at(0)->start);

  Library image_only{{.vmlinux = build.path()}};
  EXPECT_NE(image_only.kernel({build.build_id(), "1.0"}).table->symbol_named("main"), nullptr);
  EXPECT_EQ(image_only.kernel({BuildId{to_bytes("other")}, "1.0"}).table, nullptr);
  Ledger ledger;
  image_only.add_warnings(ledger);
  EXPECT_TRUE(ledger.has("vmlinux-mismatch"));
}

class JitdumpBuilder {
 public:
  JitdumpBuilder() { bytes_ = packed(0x4a695444U, 1U, 40U, 62U, 0U, 42U, 0UL, 0UL); }

  JitdumpBuilder& load(std::uint64_t time, std::uint64_t start, std::uint64_t index, const std::string& name) {
    return record(0, time, packed(42U, 42U, start, start, 16UL, index) + name + '\0' + std::string(16, '\x90'));
  }
  JitdumpBuilder& move(std::uint64_t time, std::uint64_t start, std::uint64_t index) {
    return record(1, time, packed(42U, 42U, start, 0UL, start, 16UL, index));
  }
  JitdumpBuilder& lines(std::uint64_t start, const std::string& file = "a.js", const std::string& next_file = "\xff") {
    return record(2, 0, packed(start, 2UL, start, 7U, 0U) + file + '\0' + packed(start + 8, 9U, 0U) + next_file + '\0');
  }
  JitdumpBuilder& lines_as_llvm_writes(std::uint64_t start) {
    return record(
        2, 0, packed(start, 2UL, start + 0x40, 7U, 0U) + "a.c" + '\0' + packed(start + 0x48, 9U, 0U) + "a.c" + '\0');
  }
  JitdumpBuilder& unwinding(const std::string& eh_frame, const std::string& index) {
    return record(4, 0, packed(eh_frame.size() + index.size(), index.size(), 0UL) + eh_frame + index);
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class... Fields>
  static std::string packed(Fields... fields) {
    return (std::string{as_text(bytes_of(fields))} + ...);
  }
  JitdumpBuilder& record(std::uint32_t kind, std::uint64_t time, const std::string& body) {
    bytes_ += packed(kind, static_cast<std::uint32_t>(16 + body.size()), time) + body;
    return *this;
  }

  std::string bytes_;
};

TEST(JitSymbols, GiveTwoFunctionsThatOccupyOneAddressInTurnTheirOwnSamples) {
  const auto dump =
      JitdumpBuilder{}.lines(0x1000).load(100, 0x1000, 1, "early").load(200, 0x1008, 2, "late").move(300, 0x5000, 2);
  const JitSymbols jit{Contents::of_text(dump.bytes()), {}};
  const auto name = [&](std::uint64_t address, std::uint64_t time) {
    return name_or_empty(jit.function_at(RuntimeAddress{address}, Timestamp{time}));
  };
  EXPECT_EQ(name(0x100a, 150), "early");
  EXPECT_EQ(name(0x100a, 250), "late");
  EXPECT_EQ(name(0x500f, 350), "late");
  EXPECT_EQ(name(0x5010, 350), "");
  EXPECT_TRUE(jit.depends_on_time(RuntimeAddress{0x100a}));
  EXPECT_FALSE(jit.depends_on_time(RuntimeAddress{0x1001}));
  EXPECT_EQ(jit.function_at(RuntimeAddress{0x100a}, Timestamp{150})->line_at(RuntimeAddress{0x100a}),
            (SourceLine{"a.js", 9}));
}

TEST(JitSymbols, HaveLlvmsLinesAndEachFunctionsOwnUnwindData) {
  const auto dump = JitdumpBuilder{}
                        .lines_as_llvm_writes(0x1000)
                        .unwinding("frames", "index")
                        .load(1, 0x1000, 1, "f")
                        .load(2, 0x2000, 2, "g");
  const JitSymbols jit{Contents::of_text(dump.bytes()), {}};
  const JitFunction& first = *jit.function_at(RuntimeAddress{0x1000}, {});
  EXPECT_EQ(first.line_at(RuntimeAddress{0x1007}).line, 7U);
  EXPECT_EQ(first.line_at(RuntimeAddress{0x1008}).line, 9U);
  EXPECT_EQ(as_text(first.eh_frame), "frames");
  EXPECT_TRUE(jit.function_at(RuntimeAddress{0x2000}, {})->eh_frame.empty());
}

TEST(JitSymbols, TakeTheScriptFromTheNameWhereNodeGarblesIt) {
  const std::string stray{"0U\3\0\0\0\0\0*\x18\0\xbe", 12};
  const auto dump = JitdumpBuilder{}.lines(0x1000, stray, stray).load(1, 0x1000, 1, "JS:*f /my app/f.js:1:19");
  const JitSymbols jit{Contents::of_text(dump.bytes()), {}};
  EXPECT_EQ(jit.function_at(RuntimeAddress{0x1000}, {})->line_at(RuntimeAddress{0x1000}),
            (SourceLine{"/my app/f.js", 7}));
}

TEST(JitSymbols, KeepWholeRecordsOfAFileThatIsCutAnywhere) {
  const auto first = JitdumpBuilder{}.load(1, 0x1000, 1, "whole");
  const auto both = JitdumpBuilder{first}.load(2, 0x2000, 2, "cut").bytes();
  for (auto size = first.bytes().size() + 1; size < both.size(); ++size) {
    const JitSymbols jit{Contents::of_text(both.substr(0, size)), {}};
    ASSERT_EQ(name_or_empty(jit.function_at(RuntimeAddress{0x1000}, {})), "whole");
    Ledger ledger;
    jit.add_warnings(ledger);
    ASSERT_TRUE(ledger.has("jit-file-damaged"));
  }
}

TEST(JitSymbols, ShareTheLinesOfAFunctionHoweverOftenItMoves) {
  const auto dump = JitdumpBuilder{}.lines(0x1000).load(1, 0x1000, 1, "f").move(2, 0x5000, 1);
  const JitSymbols jit{Contents::of_text(dump.bytes()), {}};
  const JitFunction* moved = jit.function_at(RuntimeAddress{0x5008}, {});
  EXPECT_EQ(moved->line_at(RuntimeAddress{0x5008}), (SourceLine{"a.js", 9}));
  EXPECT_EQ(moved->lines, jit.function_at(RuntimeAddress{0x1000}, {})->lines);
}

TEST(JitSymbols, ReadAPerfMapAsEachRuntimeWritesIt) {
  const std::pair<std::string, std::string> lines[] = {
      {"7f1000 20 ", "JS:*fib /a b.js:1:13"},
      {"7f1000 20 ", "py::<module>:/a.py"},
      {"0x00000000007f1000 0x0000000000000020 ", "void java.lang.Object.<init>()"},
      {"00000000007F1000 20 ", "void [App] A::B(int32,string)[Optimized]"},
      {"7f1000 20 ", "\"quoted\""},
      {"7f1000 20 ", "#private; Ljava/lang/String;"}};
  for (const auto& [numbers, name] : lines) {
    const JitSymbols jit{{}, Contents::of_text(numbers + name + "\n")};
    EXPECT_EQ(name_or_empty(jit.function_at(RuntimeAddress{0x7f101f}, {})), name);
    EXPECT_EQ(warnings_of(jit), "");
  }
}

TEST(JitSymbols, CountEveryOtherLineOfAPerfMap) {
  // Node.js writes a line break in a name as it is.
  const auto file =
      Contents::of_text("1000 20 JS:~a\nb a.js:1\nstart size name\n# note\n2000,20,g\n3000 2.0 h\n4000 2");
  Ledger ledger;
  EXPECT_EQ(read_perf_map(file, ledger).size(), 1U);
  const Finding& damage = ledger.findings().at(0);
  EXPECT_EQ(damage.facts.count, 6U);
  EXPECT_EQ(damage.facts.total, 7U);
  EXPECT_TRUE(test::contains(damage.message(), "6 lines not of the form 'START SIZE name' (the first is line 2)"));
}

TEST(JitSymbols, StopAtTheirLimitAndSaySo) {
  Ledger ledger;
  EXPECT_EQ(read_perf_map(Contents::of_text(repeated_text("1 1 f\n", 4'000'001)), ledger).size(), 4'000'000U);
  EXPECT_TRUE(test::contains(ledger.warnings().at(0).message, "limit of 4,000,000 functions"));
}

TEST(JitSymbols, FromAPerfMapInTheUsersFolderTakeTheLaterNameAndSaySo) {
  const test::TempDir folder;
  folder.write("perf-4194999.map", "1000 20 old\r\n\r\n0x2000\t0x10\tJS:*fib /a b.js:1\r\n1000 10 new\r\n");
  Library library{{.jit_folder = folder.path()}};
  EXPECT_EQ(library.jit(Pid{4194998}), nullptr);
  const auto jit = library.jit(Pid{4194999});
  EXPECT_EQ(name_or_empty(jit->function_at(RuntimeAddress{0x200f}, {})), "JS:*fib /a b.js:1");
  EXPECT_EQ(name_or_empty(jit->function_at(RuntimeAddress{0x1000}, Timestamp{5})), "new");
  Ledger ledger;
  library.add_warnings(ledger);
  EXPECT_TRUE(ledger.has("jit-ambiguous"));
  EXPECT_FALSE(ledger.has("jit-file-damaged"));
}

}  // namespace
}  // namespace hodo::symbols
