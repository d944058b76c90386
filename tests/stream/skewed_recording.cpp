#include "stream/skewed_recording.hpp"

#include <filesystem>
#include <random>

#include "perfdata/write/sink.hpp"

namespace hodo::test {

void write_skewed_recording(const std::string& path, const std::string& program) {
  constexpr std::uint64_t base = 0x55'0000'0000;
  constexpr std::uint64_t pid = 70;
  perf_event_attr cycles{.type = PERF_TYPE_HARDWARE, .size = sizeof cycles, .config = PERF_COUNT_HW_CPU_CYCLES};
  cycles.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;
  cycles.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
  perf_event_attr instructions = cycles;
  instructions.config = PERF_COUNT_HW_INSTRUCTIONS;
  instructions.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;

  perfdata::ByteBuilder out;
  const auto add = [&](std::uint32_t type, const std::vector<std::uint64_t>& words, std::string_view text = {}) {
    const auto start = out.begin_record(type, PERF_RECORD_MISC_USER);
    for (const std::uint64_t word : words) out.u64(word);
    if (!text.empty()) out.padded(text);
    out.end_record(start);
  };
  for (std::uint64_t thread = 0; thread < 3; ++thread) {
    add(PERF_RECORD_COMM, {pid | (pid + thread) << 32}, thread == 0 ? "main" : "helper");
  }
  add(PERF_RECORD_MMAP, {pid | pid << 32, base, std::filesystem::file_size(program), 0}, program);

  std::mt19937_64 random{3};
  // The program's code begins within its first pages.
  const auto address = [&] { return base + 0x1000 + random() % 200 * 97; };
  for (std::uint64_t time = 1'000'000; time < 3'000'000; time += 1'000) {
    const std::uint64_t ip = address();
    std::vector<std::uint64_t> words{1 + random() % 2,    ip, pid | (pid + random() % 3) << 32, time, random() % 2,
                                     1 + random() % 5'000};
    const std::array firsts{ip, ip + 1, address()};
    words.insert(words.end(),
                 {4, static_cast<std::uint64_t>(PERF_CONTEXT_USER), firsts.at(random() % 3), address(), address()});
    const std::uint64_t branches = random() % 4;
    words.push_back(branches);
    for (std::uint64_t branch = 0; branch < branches; ++branch) words.insert(words.end(), {address(), address(), 0});
    add(PERF_RECORD_SAMPLE, words);
  }

  const auto sink = perfdata::make_file_sink(path);
  sink->begin({.events = {{"cycles", cycles, {1}}, {"instructions", instructions, {2}}}});
  sink->write(out.bytes());
  sink->finish();
}

}  // namespace hodo::test
