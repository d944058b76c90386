// Runs a program, records the instructions it executes, and writes the Intel PT trace that a
// processor could have produced for that run, together with the ground truth. See README.md.

#include <algorithm>
#include <charconv>

#include "perf_data.hpp"
#include "run.hpp"

namespace generator {
namespace {

struct Options {
  fs::path directory;
  std::vector<std::string> command;
  u64 repeat = 1;
  bool cyc = false;
};

Options parse_options(const std::vector<std::string>& arguments) {
  const std::string usage = "usage: make-pt-trace [--repeat N] [--cyc] OUT_DIR -- COMMAND...";
  Options options;
  const auto dashes = std::ranges::find(arguments, "--");
  for (auto argument = arguments.begin(); argument != dashes; ++argument) {
    if (*argument == "--cyc") {
      options.cyc = true;
    } else if (*argument == "--repeat" && argument + 1 != dashes) {
      const std::string& text = *++argument;
      const char* end = text.data() + text.size();
      const auto parsed = std::from_chars(text.data(), end, options.repeat);
      if (parsed.ec != std::errc{} || parsed.ptr != end || options.repeat == 0)
        fail("--repeat needs a positive number");
    } else if (options.directory.empty() && !argument->starts_with('-')) {
      options.directory = *argument;
    } else {
      fail(usage);
    }
  }
  if (options.directory.empty() || arguments.end() - dashes < 2) fail(usage);
  options.command.assign(dashes + 1, arguments.end());
  return options;
}

void write_maps(const fs::path& path, const std::vector<Mapping>& mappings) {
  std::ofstream out = create(path);
  for (const Mapping& mapping : mappings)
    out << hex(mapping.address) << ' ' << hex(mapping.size) << ' ' << hex(mapping.offset) << ' ' << mapping.path
        << '\n';
  out.close();
}

void write_truth(const fs::path& path, const Truth& truth, u64 repeat) {
  std::ofstream out = create(path);
  out << "{\n  \"instructions\": " << truth.instructions << ",\n  \"taken_branches\": " << truth.taken_branches
      << ",\n  \"calls\": " << truth.calls << ",\n  \"returns\": " << truth.returns
      << ",\n  \"syscalls\": " << truth.syscalls << ",\n  \"repeat\": " << repeat << ",\n  \"fnv1a64\": \""
      << hex(truth.hash, 16) << "\"\n}\n";
  out.close();
}

void make_trace(const Options& options) {
  fs::create_directories(options.directory);
  Code code;
  const std::vector<u32> run = record(options.command, code);

  std::ofstream trace = create(options.directory / "trace.pt");
  Tracer tracer(trace, options.cyc);
  Truth truth;
  for (u64 pass = 0; pass < options.repeat; ++pass) {
    tracer.enter(code.block(run.front()).start());
    for (std::size_t i = 0; i < run.size(); ++i) {
      const u64 next = i + 1 < run.size() ? code.block(run[i + 1]).start() : 0;
      truth.add(code.block(run[i]), next);
      tracer.execute(code.block(run[i]), next);
    }
  }
  const std::vector<Chunk> chunks = tracer.finish();
  trace.close();

  PerfData perf_data(options.directory / "perf.data", options.cyc);
  perf_data.start_process(fs::path(options.command.front()).filename(), code.mappings());
  std::ifstream written(options.directory / "trace.pt", std::ios::binary);
  for (const Chunk& chunk : chunks) perf_data.add_trace(chunk, written);
  perf_data.finish();

  write_maps(options.directory / "maps.txt", code.mappings());
  write_truth(options.directory / "truth.json", truth, options.repeat);
}

}  // namespace
}  // namespace generator

int main(int argc, char** argv) {
  try {
    generator::make_trace(generator::parse_options({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << "make-pt-trace: " << error.what() << '\n';
    return 1;
  }
}
