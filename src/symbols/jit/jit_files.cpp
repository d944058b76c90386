#include "symbols/jit/jit_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/core/arithmetic.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/lines.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

struct JitdumpHeader {
  std::uint32_t magic, version, size, machine, padding, pid;
  std::uint64_t time, flags;
};

struct JitdumpRecord {
  enum Kind : std::uint32_t { load = 0, move = 1, debug_info = 2, unwinding = 4 } kind;
  std::uint32_t size;
  std::uint64_t time;
};

/// Each takes some 100 bytes of memory.
constexpr std::size_t max_jit_functions = 4'000'000;

constexpr std::uint32_t jitdump_magic = 0x4a695444;
constexpr std::uint64_t jitdump_uses_cpu_clock = 1;
// V8 and LLVM add to each line's address the size of an ELF header that `perf inject` once put first. V8 signs its
// files.
constexpr std::uint32_t v8_padding = 0xdeadbeef;
constexpr std::uint64_t elf_header_bias = 0x40;

using JitLines = std::vector<JitFunction::Line>;

/// File names end in a NUL, unless their `name_size` is given. Nothing unless the list fills the record.
JitLines read_jit_lines(Cursor body, std::uint64_t base, std::optional<std::size_t> name_size) {
  JitLines lines;
  for (auto count = body.u64(); count > 0 && body.ok(); --count) {
    const auto offset = body.u64() - base;
    const auto line = body.u32();
    body.skip(sizeof(std::uint32_t));
    const auto file = name_size ? as_text(body.take(*name_size + 1)) : body.c_string();
    const bool repeats_file = file == "\xff" && !lines.empty();
    lines.push_back({offset, {repeats_file ? lines.back().position.file : file, line}});
  }
  if (!body.ok() || as_text(body.rest()).find_first_not_of('\0') != std::string_view::npos) return {};
  std::stable_sort(lines.begin(), lines.end(),
                   [](const auto& left, const auto& right) { return left.offset < right.offset; });
  return lines;
}

/// For the name of a user's script, Node.js 20 writes as many stray bytes, NULs among them. Where all of a function's
/// lines have the same ones, the script is that in its name, "JS:*f /app/f.js:1:19"; otherwise the lines are dropped.
JitLines lines_of_function(std::string_view name, Cursor body, std::uint64_t base) {
  auto lines = read_jit_lines(body, base, std::nullopt);
  const auto is_sound = [](const auto& line) {
    return !line.position.file.empty() && printable(line.position.file) == line.position.file;
  };
  if (!lines.empty() && std::all_of(lines.begin(), lines.end(), is_sound)) return lines;

  auto script = name.substr(name.find(' ') + 1);
  for (int numbers = 0; numbers < 2; ++numbers) script = script.substr(0, script.rfind(':'));
  lines = read_jit_lines(body, base, script.size());
  const auto stray = lines.empty() ? std::string_view{} : lines[0].position.file;
  for (auto& line : lines) {
    if (std::exchange(line.position.file, script) != stray) return {};
  }
  return lines;
}

class JitdumpReader {
 public:
  /// Whether the record was whole.
  bool read(JitdumpRecord::Kind kind, Timestamp time, Cursor body) {
    if (kind == JitdumpRecord::load) read_load(time, body);
    if (kind == JitdumpRecord::move) read_move(time, body);
    if (kind == JitdumpRecord::debug_info) keep_lines(body);
    if (kind == JitdumpRecord::unwinding) keep_unwinding(body);
    return body.ok();
  }

  [[nodiscard]] std::size_t function_count() const { return functions_.size(); }
  std::vector<JitFunction> functions() && { return std::move(functions_); }

 private:
  static constexpr std::size_t pid_tid_and_vma = 16;

  void read_load(Timestamp time, Cursor& body) {
    body.skip(pid_tid_and_vma);
    JitFunction function{{body.u64(), body.u64()}, time};
    const auto code_index = body.u64();
    function.name = body.c_string();
    function.code = body.take(function.size);
    function.eh_frame = std::exchange(pending_eh_frame_, {});
    if (!body.ok()) return;
    if (const auto lines = pending_lines_.extract(function.start)) {
      function.lines = std::make_shared<JitLines>(lines_of_function(function.name, lines.mapped(), function.start));
    }
    by_code_index_[code_index] = functions_.size();
    functions_.push_back(std::move(function));
  }

  void read_move(Timestamp time, Cursor& body) {
    body.skip(pid_tid_and_vma + sizeof(std::uint64_t));
    const auto start = body.u64();
    const auto size = body.u64();
    const auto original = by_code_index_.find(body.u64());
    if (!body.ok() || original == by_code_index_.end()) return;
    auto moved = functions_[original->second];
    moved.start = start;
    moved.size = size;
    moved.loaded = time;
    functions_.push_back(std::move(moved));
  }

  /// It comes just before its function's code, and ends with an index that one description does not need.
  void keep_unwinding(Cursor& body) {
    const auto [size, index_size, mapped_size] = body.read<std::array<std::uint64_t, 3>>();
    const Bytes data = body.rest().first(std::min<std::uint64_t>(size, body.remaining()));
    pending_eh_frame_ = data.first(less_by(data.size(), index_size));
  }

  /// A function's lines come before its code.
  void keep_lines(Cursor& body) {
    const auto start = body.u64();
    pending_lines_[start] = body;
  }

  Bytes pending_eh_frame_;
  std::vector<JitFunction> functions_;
  std::unordered_map<std::uint64_t, std::size_t> by_code_index_;
  std::unordered_map<std::uint64_t, Cursor> pending_lines_;
};

void warn_of_jit_damage(Ledger& ledger, const Contents& file, std::string_view what,
                        const char* remedy = "let the program exit normally, so that it writes the whole file") {
  ledger.add({"jit-file-damaged",
              "'{subject}' {detail}, so some generated code may have no name",
              remedy,
              {.subject = file.origin, .detail = std::string{what}}});
}

void warn_of_too_many_functions(Ledger& ledger, const Contents& file) {
  ledger.add({"jit-file-damaged",
              "'{subject}' has more than the limit of {detail}, so later ones have no name, or that of an earlier one",
              "record the program sooner after it starts",
              {.subject = file.origin, .detail = counted(max_jit_functions, "function")}});
}

}  // namespace

std::vector<JitFunction> read_perf_map(const Contents& file, Ledger& ledger) {
  std::vector<JitFunction> functions;
  std::uint64_t malformed = 0;
  std::size_t first_malformed = 0;
  LineReader lines{as_text(file.bytes)};
  while (auto line = lines.next()) {
    const auto first = take_word(*line);
    if (first.empty()) continue;
    const auto start = parse_hex(first);
    const auto size = parse_hex(take_word(*line));
    const auto name = trim(*line);
    if (!start || !size || name.empty()) {
      if (malformed++ == 0) first_malformed = lines.number();
    } else if (functions.size() < max_jit_functions) {
      functions.push_back({{*start, *size, name}});
    } else {
      warn_of_too_many_functions(ledger, file);
      break;
    }
  }
  if (malformed != 0) {
    ledger.add(
        {"jit-file-damaged",
         "'{subject}' has {count:line} not of the form 'START SIZE name' (the first is line {detail}), so some "
         "generated code may have no name",
         "use the file as the program wrote it: UTF-8, with spaces after two numbers in hex; if the last line is "
         "cut, let the program exit normally",
         {file.origin, malformed, lines.number(), std::to_string(first_malformed)}});
  }
  return functions;
}

std::vector<JitFunction> read_jitdump(const Contents& file, Ledger& ledger) {
  if (file.bytes.empty()) return {};
  Cursor cursor{file.bytes};
  const auto header = cursor.read<JitdumpHeader>();
  cursor.skip(header.size - sizeof header);
  if (!cursor.ok() || header.magic != jitdump_magic) {
    warn_of_jit_damage(ledger, file, "is not a jitdump file in this machine's byte order");
    return {};
  }
  const bool has_times = (header.flags & jitdump_uses_cpu_clock) == 0;
  if (!has_times) {
    ledger.add({"jit-ambiguous",
                "'{subject}' is timed by the CPU's counter, so an address that was reused gets its last name",
                "run the program without JITDUMP_USE_ARCH_TIMESTAMP",
                {.subject = file.origin}});
  }
  JitdumpReader reader;
  while (!cursor.at_end()) {
    const auto offset = file.bytes.size() - cursor.remaining();
    const auto record = cursor.read<JitdumpRecord>();
    if (record.kind <= JitdumpRecord::move && reader.function_count() == max_jit_functions) {
      warn_of_too_many_functions(ledger, file);
      break;
    }
    const Cursor body{cursor.take(record.size - sizeof record)};
    if (!cursor.ok() || !reader.read(record.kind, Timestamp{has_times ? record.time : 0}, body)) {
      warn_of_jit_damage(ledger, file, fmt::format("is cut short or damaged at byte {}", offset));
      break;
    }
  }
  auto functions = std::move(reader).functions();
  const auto first_line = [](const JitFunction& function) {
    return function.lines && !function.lines->empty() ? function.lines->front().offset : UINT64_MAX;
  };
  if (!functions.empty() && (header.padding == v8_padding ||
                             first_line(*std::ranges::min_element(functions, {}, first_line)) == elf_header_bias)) {
    for (JitFunction& function : functions) function.line_bias = elf_header_bias;
  }
  return functions;
}

}  // namespace hodo::symbols
