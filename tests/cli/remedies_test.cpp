// Each remedy about names and stacks is followed, and its warning must go.
#include <fmt/format.h>

#include "cli/in_folder.hpp"
#include "support/recording_builder.hpp"

namespace hodo::test {
namespace {

class Remedies : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    HODO_NEED_PROGRAM("cc");
    folder_.write("app.c", R"(
      static volatile char pages[1000 << 12];
      static inline void touch(int page) { pages[page << 12] = 1; }
      __attribute__((noinline)) static void churn(void) { for (int i = 0; i < 1000; ++i) touch(i); }
      __attribute__((noinline)) void down(int levels) {
        volatile char room[ROOM];
        room[0] = 1;
        levels ? down(levels - 1) : churn();
        room[0] = 2;
      }
      int main() { down(LEVELS); })");
  }

  /// `script` ends in a command that warns and gives `advice`. Each of `ways` follows that.
  void expect_cured(const std::string& script, std::string_view advice, std::initializer_list<const char*> ways) const {
    constexpr std::string_view helpers = R"(
      build() { cc -O1 -DROOM=${ROOM:-1} -DLEVELS=${LEVELS:-1} app.c -o app "$@"; }
      record() { hodo record -e page-faults:u -c 1 -m 16M "$@" ./app; }
      forget_map() { rm /tmp/perf-$(hodo script -F pid | awk 'NR == 1 { print $1 }').map; }
      as_nobody() {
        cp $(command -v hodo) .; chmod a+rx . perf.data; setpriv --reuid 65534 --regid 65534 --clear-groups ./hodo "$@"
      }
    )";
    for (const std::string_view way : ways) {
      sh("find . -mindepth 1 -not -path './app.*' -delete");
      ASSERT_TRUE(contains(sh(std::string{helpers} + script).err, advice));
      const auto cured = sh(fmt::format("{}{}", helpers, way));
      EXPECT_FALSE(contains(cured.err, advice)) << way << "\n" << cured.err;
      EXPECT_TRUE(contains(cured.out, "churn")) << way;
    }
  }
};

TEST_F(Remedies, ForAFileThatIsMissingOrReplaced) {
  for (const std::string change : {"rm app", "LEVELS=2 build", "echo text >app"}) {
    expect_cured("build; record; mkdir -p root$PWD; cp app root$PWD; " + change + "; hodo report", "point --symfs at",
                 {"hodo report --symfs root", "build; record; hodo report"});
  }
}

TEST_F(Remedies, ForAStrippedFile) {
  expect_cured("build -g; mkdir debug; objcopy --only-keep-debug app debug/app.debug; strip app; record; hodo report",
               "--debug-dir", {"hodo report --debug-dir debug"});
}

TEST_F(Remedies, ForMissingSplitDwarf) {
  expect_cured("build -g -gsplit-dwarf; record -g; mkdir parts; mv *.dwo parts; hodo script", "the .dwo files",
               {"hodo script --debug-dir parts"});
}

TEST_F(Remedies, ForMissingSharedDwarf) {
  HODO_NEED_PROGRAM("dwz");
  expect_cured(
      "build -g; cp app twin; mkdir parts; dwz -m parts/shared.debug -M /absent/shared.debug app twin; "
      "record -g; hodo script",
      "the shared debug file", {"hodo script --debug-dir parts"});
}

TEST_F(Remedies, ForACacheWithoutRoom) {
  expect_cured("build; touch full; HODO_CACHE_MIB=200 HODO_CACHE_DIR=full/cache record", "set HODO_CACHE_DIR",
               {"export HODO_CACHE_MIB=200 HODO_CACHE_DIR=$PWD/cache; record; rm app; hodo report",
                "hodo archive; rm app; hodo report -i perf.data.archive"});
}

TEST_F(Remedies, ForCodeWithoutFramePointers) {
  expect_cured("build -fomit-frame-pointer; record -g", "build with -fno-omit-frame-pointer",
               {"record --unwind; hodo report", "record --call-graph dwarf; hodo report",
                "build -O0 -fno-omit-frame-pointer; record -g; hodo report"});
}

TEST_F(Remedies, ForStacksOverTheLimitOnFrames) {
  expect_cured("LEVELS=200 build -O0; record -g", "the limit on frames",
               {"record --call-graph dwarf,16384; hodo report"});
  expect_cured("LEVELS=50 build -O0; record -g; hodo report --max-stack 10", "the limit on frames",
               {"hodo report --max-stack 100"});
}

TEST_F(Remedies, ForStacksBeyondAnyCopy) {
  expect_cured("ROOM=4000 LEVELS=20 build -fomit-frame-pointer; record --call-graph dwarf,65528",
               "no copy can be larger",
               {"ROOM=4000 LEVELS=20 build -O0 -fno-omit-frame-pointer; record --unwind; hodo report"});
}

TEST_F(Remedies, ForCodeWithoutUnwindData) {
  expect_cured("build -fno-asynchronous-unwind-tables -fomit-frame-pointer; record --call-graph dwarf",
               "-fasynchronous-unwind-tables",
               {"build -fasynchronous-unwind-tables; record --call-graph dwarf; hodo report"});
}

TEST_F(Remedies, ForAHandlerOnItsOwnStack) {
  folder_.write("app.c", R"(#include <signal.h>
      static volatile char pages[1000 << 12], room[65536];
      void churn(int number) { for (int i = 0; i < 1000; ++i) pages[i << 12] = 1; }
      int main() { sigaltstack(&(stack_t){.ss_sp = (void*)room, .ss_size = sizeof room}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = churn, .sa_flags = SA_ONSTACK}, 0); raise(SIGUSR1); })");
  expect_cured("build; record --call-graph dwarf", "on another stack",
               {"build -O0 -fno-omit-frame-pointer; record -g; hodo report"});
}

TEST_F(Remedies, ForAFileThatOnlyItsOwnerMayRead) {
  HODO_NEED(other_user);
  HODO_NEED_PROGRAM("setpriv");
  expect_cured("build; record; mkdir -p root$PWD; cp app root$PWD; chmod 700 app; as_nobody report",
               "run as a user who may read it", {"hodo report", "as_nobody report --symfs root"});
}

TEST_F(Remedies, ForAKernelThatHidesItsAddresses) {
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED(kernel_addresses);
  HODO_NEED_PROGRAM("setpriv");
  expect_cured("build; record; hodo record -e cpu-clock -F 20000 ./app; cat /proc/kallsyms >names; as_nobody report",
               "hides its addresses", {"hodo report; echo churn", "as_nobody report --kallsyms names; echo churn"});
  EXPECT_FALSE(contains(sh("hodo report --kallsyms names").out, "kallsyms]+0x"));
  expect_cured(
      "build; hodo record -g -e cpu-clock -F 20000 ./app; (cat /proc/kallsyms; echo 'no address') >names; "
      "hodo report --kallsyms names",
      "copy /proc/kallsyms again", {"cat /proc/kallsyms >names; hodo report --kallsyms names"});
}

TEST_F(Remedies, ForAnotherKernelsImage) {
  HODO_NEED(kernel_addresses);
  HODO_NEED(kernel_events);
  expect_cured("build; hodo record -g -e cpu-clock -F 20000 ./app; hodo report --vmlinux app 2>&1 | tee advice >&2",
               "give --vmlinux the image with build id",
               {R"(cc -O1 -DROOM=1 -DLEVELS=1 app.c -o image -Wl,--build-id=0x$(grep -oP 'with build id \K\w+' advice)
                   hodo report --vmlinux image)"});
}

TEST_F(Remedies, ForAFileThatNothingConfirms) {
  HODO_NEED_PROGRAM("perf");
  expect_cured(R"(build -Wl,--build-id=none; perf record -q -B -N -e page-faults:u -c 1 -m 16M ./app
                  mkdir -p /dev/shm/$$; cp -p app /dev/shm/$$; ln -sf /dev/shm/$$/app app; echo /dev/shm/$$ >place; hodo report)",
               "'--symfs /' if these are the ones",
               {"hodo report --symfs /; rm -r $(<place)",
                "rm -r app $(<place); build -Wl,--build-id=none; record; hodo report"});
}

TEST_F(Remedies, ForDamagedDebugData) {
  expect_cured(R"(build -g; record -g; objcopy --dump-section .debug_abbrev=table app; tr '\001' '\377' <table >bad
                  objcopy --update-section .debug_abbrev=bad app; hodo script)",
               "rebuild it", {"build -g; hodo script"});
}

TEST_F(Remedies, ForAnOutermostFrameWithNoName) {
  folder_.write("app.c", R"(static volatile char pages[1000 << 12];
      void churn(void) { for (int i = 0; i < 1000; ++i) pages[i << 12] = 1; }
      __attribute__((optimize("omit-frame-pointer"))) static void outer(void) {
        register long cleared asm(FRAME_POINTER) = 0; asm volatile("" : "+r"(cleared)); churn(); asm volatile("" :: "r"(cleared)); }
      int main() { outer(); })");
  expect_cured(R"(build -O0 -rdynamic -DFRAME_POINTER="\"$([[ $HOSTTYPE == x86_64 ]] && echo rbp || echo x29)\""
                  mkdir debug; objcopy --only-keep-debug app debug/app.debug; strip app; record -g)",
               "their outermost frame has no name", {"record --unwind; hodo report", "hodo report --debug-dir debug"});
}

#ifdef __x86_64__
TEST_F(Remedies, ForHandWrittenCode) {
  folder_.write("app.c", R"c(char pages[1000 << 12];
      asm(".text\n" NAME ".Lstart: " BEGIN "push %rbp; mov %rsp, %rbp; lea pages(%rip), %rax; mov $1000, %ecx\n"
          "1: movb $1, (%rax); add $4096, %rax; loop 1b; pop %rbp; ret\n" END);
      int main() { asm volatile("call .Lstart" ::: "rax", "rcx", "memory"); })c");
  expect_cured(
      R"(build -O0 -DNAME='"churn: .type churn, @function\n"' -DBEGIN='".cfi_startproc\n"' -DEND='".cfi_endproc"'
                  record --call-graph dwarf)",
      "the unwind data does not fit", {"record -g; hodo report"});
  expect_cured(
      R"(build -O0 -DNAME='"other: ret; .size other, 1; .type other, @function\n"' -DBEGIN= -DEND=; record)",
      "give hand-written code a .type and a .size",
      {R"(build -O0 -DNAME='"churn: .type churn, @function\n"' -DBEGIN= -DEND='".size churn, . - churn"'; record; hodo report)"});
}

TEST_F(Remedies, ForBadFilesOfGeneratedCode) {
  folder_.write("app.c", R"(#include <stdint.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      #include <sys/mman.h>
      #include <unistd.h>
      char pages[1000 << 12];
      // mov $1000, %ecx; again: movb $1, (%rdi); add $4096, %rdi; loop again; ret
      const unsigned char code[24] = {0xb9, 0xe8, 3, 0, 0, 0xc6, 7, 1, 0x48, 0x81, 0xc7, 0, 0x10, 0, 0, 0xe2, 0xf4, 0xc3};
      int main() {
        void* place = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, sizeof code);
        char path[32];
        sprintf(path, getenv("MAP") ? "perf-%d.map" : "jit-%d.dump", getpid());
        FILE* file = fopen(path, "w+");
        if (getenv("MAP")) {
          fprintf(file, "%lx 18 first\n%lx 18 churn\n", (long)place + atoi(getenv("MAP")), (long)place);
        } else {
          const uint32_t header[10] = {0x4a695444, 1, 40, 62, 0, getpid(), 0, 0, !!getenv("JITDUMP_USE_ARCH_TIMESTAMP")};
          const uint64_t load[] = {(56 + 8 + sizeof code) << 32, 1, 0, (long)place, (long)place, sizeof code, 1};
          fwrite(header, sizeof header, 1, file), fwrite(load, sizeof load, 1, file), fflush(file);
          mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
          fwrite("churn\0\0", 8, 1, file), fwrite(code, sizeof code, 1, file);
        }
        ((void (*)(char*))place)(pages);
        if (getenv("ABRUPT")) _exit(0);
      })");
  const char* const plainly = "record; hodo report";
  expect_cured("build; MAP=0 record; hodo report --jit-dir .", "write a jitdump file instead", {plainly});
  expect_cured(
      "build; MAP=64 record; mkdir edited; for map in *.map; do tr ' ' , <$map >edited/$map; done; hodo report "
      "--jit-dir edited",
      "use the file as the program wrote it", {"hodo report --jit-dir ."});
  expect_cured("build; ABRUPT=1 record", "let the program exit normally", {plainly});
  expect_cured("build; JITDUMP_USE_ARCH_TIMESTAMP=1 record", "without JITDUMP_USE_ARCH_TIMESTAMP", {plainly});
  HODO_NEED_PROGRAM("perf");
  expect_cured("build; perf record -q -N -e page-faults:u -c 1 ./app; hodo report", "the flag '-k mono'",
               {plainly, "perf record -q -N -k mono -e page-faults:u -c 1 ./app; hodo report"});
}
#endif

TEST_F(Remedies, ForNodeThatAShellStarts) {
  HODO_NEED_PROGRAM("node");
  folder_.write("app.js",
                "function churn() { let s = 0; for (let i = 0; i < 1e8; i++) s += i % 7; return s; }\nchurn();");
  expect_cured("hodo record -e cpu-clock:u sh -c 'node app.js'", "in generated code that no map file names",
               {"hodo record -e cpu-clock:u --runtimes all sh -c 'exec node app.js'; hodo report; forget_map",
                "hodo record -e cpu-clock:u sh -c 'exec node --perf-basic-prof app.js'; hodo report; forget_map"});
}

TEST_F(Remedies, ForMappingsAndDeferredFramesThatWereLost) {
  RecordingBuilder builder;
  builder.sample({.chain = {perfdata::context_user_deferred, 7}});
  folder_.write("app.data", builder.file());
  for (const char* advice : {"use a larger buffer (-m)", "without deferring call chains"})
    expect_cured("hodo report -i app.data", advice, {"build -O0; record -g; hodo report"});
}

TEST_F(Remedies, ForAJavaThatIsRunningAlready) {
  HODO_NEED_PROGRAM("jcmd");
  folder_.write("App.java", R"(public class App { static long sink;
      static void churn() { for (int i = 0; i < 300000; i++) sink += (long) i * i % 7; }
      public static void main(String[] words) { churn(); System.out.println(); for (;;) churn(); } })");
  const auto attach = [&](std::string_view flags) {
    return sh(
        fmt::format(R"(rm -f ready; java {} -XX:CompileCommand=quiet -XX:CompileCommand='dontinline,App::*' App >ready &
        java=$!; trap 'kill $java; rm -f /tmp/perf-$java.map' EXIT; await ready
        hodo record -g -e cpu-clock:u -p $java -- sleep 0.5 2>before; grep -q "jcmd $java Compiler.perfmap" before
        jcmd $java Compiler.perfmap; hodo report)",
                    flags));
  };
  sh("javac App.java");
  const auto named = attach("");
  EXPECT_FALSE(contains(named.err, "no name because they are in generated code"));
  EXPECT_TRUE(contains(named.out, "App.churn"));
  EXPECT_TRUE(contains(named.err, "-XX:+PreserveFramePointer"));
  EXPECT_FALSE(contains(attach("-XX:+PreserveFramePointer").err, "-XX:+PreserveFramePointer"));
}

}  // namespace
}  // namespace hodo::test
