#include "output/script/rare_fields.hpp"

#include <array>
#include <string>

#include "base/text/escape.hpp"
#include "output/script/frame_text.hpp"
#include "perfdata/data_source.hpp"
#include "perfdata/registers.hpp"

namespace hodo::output::script {
namespace {

constexpr std::string_view branch_type_names[] = {"",    "COND",    "UNCOND", "IND",       "CALL",     "IND_CALL",
                                                  "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET",
                                                  "IRQ", "SERROR",  "NO_TX",  ""};
constexpr std::string_view speculation_names[] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};

constexpr std::size_t room_for_flags = 48;

[[gnu::always_inline]] inline char* write_flags(char* at, const perf_branch_entry& entry) {
  std::memcpy(at, "/-/-/-/0", 8);  // NOLINT(bugprone-not-null-terminated-result)
  at[1] = entry.mispred ? 'M' : entry.predicted ? 'P' : '-';
  if (entry.in_tx) at[3] = 'X';
  if (entry.abort) at[5] = 'A';
  at = entry.cycles == 0 ? at + 8 : std::to_chars(at + 7, at + 12, static_cast<unsigned>(entry.cycles)).ptr;
  *at++ = '/';
  for (const char letter : branch_type_names[entry.type]) *at++ = letter;
  *at++ = '/';
  for (const char letter : speculation_names[entry.spec]) *at++ = letter;
  *at++ = ' ';
  return at;
}

void append_branch_end(TextBuffer& out, const store::ResolvedAddress& frame, FieldSet fields, bool by_name) {
  if (by_name) {
    append_symbol(out, *frame.location, *frame.location->function, true);
  } else {
    out.append("0x");
    out.hex(raw(frame.address));
  }
  if (fields.has(Field::dso)) out.print(" ({})", printable(frame.location->module().path));
}

}  // namespace

void append_misc(TextBuffer& out, const perfdata::SampleFields& fields) {
  constexpr std::array<std::string_view, 8> letters{"", "K", "U", "H", "G", "g"};
  out.left(letters[fields.cpu_mode()], 6);
}

void append_data_source(TextBuffer& out, std::uint64_t source) {
  using enum perfdata::SourcePart;
  out.hex(source, 16);
  for (const auto& [title, part] : {std::pair{" |OP ", operation},
                                    {"|LVL ", level},
                                    {"|SNP ", snoop},
                                    {"|TLB ", tlb},
                                    {"|LCK ", lock},
                                    {"|BLK  ", block}}) {
    out.append(title);
    perfdata::append_source_part(out, part, source);
  }
}

void append_registers(TextBuffer& out, const perfdata::Registers& registers, std::string_view arch) {
  if (registers.values.empty()) return;
  out.print(" ABI:{} ", registers.abi);
  for (unsigned number = 0; number < 64; ++number) {
    if (const auto value = registers.get(number))
      out.print("{:>5}:{:#x} ", perfdata::register_name(number, arch), *value);
  }
}

void append_branches(TextBuffer& out, std::span<const store::Branch> branches, FieldSet fields) {
  for (const auto& [from, to, entry] : branches) {
    const bool by_name = !fields.has(Field::brstack);
    if (!by_name) out.append(' ');
    append_branch_end(out, from, fields, by_name);
    out.append('/');
    append_branch_end(out, to, fields, by_name);
    char* const start = out.reserve(room_for_flags);
    out.advance(static_cast<std::size_t>(write_flags(start, entry) - start));
  }
}

void BareBranches::append(TextBuffer& out, const perfdata::Packed<perf_branch_entry>& branches) {
  constexpr unsigned bits = 11;
  known_.resize(1U << bits);
  char* const start = out.reserve(branches.size() * (sizeof(Ends::text) + room_for_flags));
  char* at = start;
  for (std::size_t index = 0; index < branches.size(); ++index) {
    const perf_branch_entry entry = branches[index];
    Ends& ends = known_[(entry.from * 31 + entry.to) % (1U << bits)];
    if (ends.size == 0 || ends.from != entry.from || ends.to != entry.to) [[unlikely]] {
      TextBuffer& text = scratch_;
      text.clear();
      text.append(" 0x");
      text.hex(entry.from);
      text.append("/0x");
      text.hex(entry.to);
      ends = {entry.from, entry.to, text.size()};
      std::ranges::copy(text.view(), ends.text.begin());
    }
    std::memcpy(at, ends.text.data(), sizeof ends.text);
    at = write_flags(at + ends.size, entry);
  }
  out.advance(static_cast<std::size_t>(at - start));
}

void append_page_size(TextBuffer& out, std::uint64_t bytes) {
  if (bytes == 0) return out.append(" N/A");
  const char* unit = "BKMG";
  for (; bytes >= 1024 && unit[1] != '\0'; ++unit) bytes /= 1024;
  out.print(" {}{}", bytes, *unit);
}

}  // namespace hodo::output::script
