#include "analysis/listing.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "replay/resolve/function_code.hpp"
#include "replay/scan/session.hpp"
#include "symbols/names.hpp"

namespace hodo::analysis {
namespace {

std::string name_of_target(const replay::FunctionCode& code, std::uint64_t target) {
  if (code.binary() == nullptr || target - code.start() < code.bytes().size()) return {};
  const auto* symbol = code.binary()->symbol_at(ElfAddress{target});
  return symbol != nullptr ? symbols::demangle(symbol->name) : std::string{};
}

std::vector<profile::AnnotatedInstruction> disassemble_function(const SampledFunction& sampled,
                                                                const replay::FunctionCode& code, pt::Mode mode,
                                                                pt::Syntax syntax) {
  std::vector<profile::AnnotatedInstruction> instructions;
  for (std::uint64_t offset = 0; offset < code.bytes().size();) {
    const auto bytes = code.bytes().subspan(offset);
    auto& instruction = instructions.emplace_back(profile::AnnotatedInstruction{code.start() + offset});
    pt::append_disassembly(instruction.text, bytes, instruction.address, mode, syntax);
    const auto decoded = pt::decode_instruction(bytes, instruction.address, mode);
    if (decoded.transfer == pt::Transfer::direct || decoded.transfer == pt::Transfer::conditional) {
      instruction.target = name_of_target(code, decoded.target);
    }
    auto next = sampled.by_offset.lower_bound(offset);
    if (next != sampled.by_offset.end() && next->first == offset) instruction.weight = (next++)->second;
    // A sample proves that an instruction starts there, which puts us back in step after data among the code.
    offset = std::min(offset + std::max<std::uint64_t>(decoded.size, 1),
                      next != sampled.by_offset.end() ? next->first : UINT64_MAX);
  }
  return instructions;
}

std::vector<profile::AnnotatedLine> sum_by_line(const std::vector<profile::AnnotatedInstruction>& instructions) {
  std::map<std::pair<std::string_view, std::uint32_t>, profile::AnnotatedLine> by_position;
  for (const auto& instruction : instructions) {
    if (instruction.weight.samples == 0) continue;
    const auto& position = instruction.position;
    by_position.try_emplace({position.file, position.line}, profile::AnnotatedLine{position, instruction.source})
        .first->second.weight += instruction.weight;
  }
  std::vector<profile::AnnotatedLine> lines;
  lines.reserve(by_position.size());
  for (const auto& [position, line] : by_position) lines.push_back(line);
  std::stable_sort(lines.begin(), lines.end(),
                   [](const auto& left, const auto& right) { return left.weight.period > right.weight.period; });
  return lines;
}

}  // namespace

profile::AnnotatedFunction Lister::list(const SampledFunction& sampled) {
  const auto& module = *sampled.function->module;
  const replay::FunctionCode code{session_.names(), module, *sampled.symbol};
  profile::AnnotatedFunction result{sampled.function->name, module.name, code.start(), sampled.weight};
  result.instructions = instructions_of(sampled, code);
  bool has_lines = false;
  for (auto& instruction : result.instructions) {
    instruction.position = code.line_at(instruction.address - code.start());
    instruction.call_site = code.call_site_at(instruction.address - code.start());
    instruction.source = source_text(instruction.position);
    has_lines |= !instruction.position.file.empty();
  }
  if (has_lines) {
    result.lines = sum_by_line(result.instructions);
  } else {
    session_.notes().add({"no-source-lines",
                          "no debug data gives source lines for this code in {subject}",
                          module.in_kernel() ? "name the kernel's image with --vmlinux"
                                             : "compile it with -g, or install its debug package",
                          {.subject = module.name}});
  }
  return result;
}

std::optional<pt::Mode> Lister::x86_mode(const replay::FunctionCode& code) const {
  if (code.binary() == nullptr) {
    const auto& architecture = session_.recording().header().arch;
    return architecture.empty() || architecture == "x86_64" ? std::optional{pt::Mode::bits_64} : std::nullopt;
  }
  if (code.binary()->machine() == EM_386) return pt::Mode::bits_32;
  return code.binary()->machine() == EM_X86_64 ? std::optional{pt::Mode::bits_64} : std::nullopt;
}

std::vector<profile::AnnotatedInstruction> Lister::instructions_of(const SampledFunction& sampled,
                                                                   const replay::FunctionCode& code) {
  const auto mode = x86_mode(code);
  const bool has_code = sampled.by_offset.rbegin()->first < code.bytes().size();
  if (mode && has_code) return disassemble_function(sampled, code, *mode, syntax_);

  const auto& module = *sampled.function->module;
  session_.notes().add({"no-disassembly",
                        "the code of {subject} is {detail}, so only the sampled addresses are listed",
                        has_code ? "look the addresses up with 'objdump -d'"
                                 : "name the kernel's image with --vmlinux, or a binary's folder with --symfs; "
                                   "generated code needs a jitdump file",
                        {.subject = module.name, .detail = has_code ? "not x86" : "not at hand"}});
  std::vector<profile::AnnotatedInstruction> instructions;
  instructions.reserve(sampled.by_offset.size());
  for (const auto& [offset, weight] : sampled.by_offset)
    instructions.push_back({.address = code.start() + offset, .weight = weight});
  return instructions;
}

std::string_view Lister::source_text(const symbols::SourceLine& position) {
  if (position.file.empty() || position.line == 0) return {};
  const auto [entry, is_new] = sources_.try_emplace(position.file);
  if (is_new) entry->second = read_source(std::string{position.file});
  return position.line <= entry->second.size() ? trim(entry->second[position.line - 1]) : std::string_view{};
}

/// The library keeps the file's bytes.
std::vector<std::string_view> Lister::read_source(const std::string& path) {
  const auto file = session_.library()->source(path);
  if (!file) return {};
  const auto archive = session_.recording().archived_files();
  const bool is_archived = std::less_equal{}(archive.data(), file->bytes.data()) &&
                           std::less{}(file->bytes.data(), archive.data() + archive.size());
  const auto recorded_at = session_.recording().modified_at();
  if (struct stat status{};
      !is_archived && recorded_at && ::stat(file->origin.c_str(), &status) == 0 && status.st_mtime > *recorded_at) {
    session_.notes().add({"source-changed",
                          "'{subject}' is newer than the recording, so its lines may have moved",
                          "rebuild and record again; 'hodo archive --sources' keeps the sources with a recording",
                          {.subject = path}});
  }
  return split_lines(as_text(file->bytes));
}

}  // namespace hodo::analysis
