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

[[gnu::flatten]] void append_branches(TextBuffer& out, std::span<const store::Branch> branches, FieldSet fields) {
  for (const auto& [from, to, entry] : branches) {
    const bool by_name = !fields.has(Field::brstack);
    if (!by_name) out.append(' ');
    append_branch_end(out, from, fields, by_name);
    out.append('/');
    append_branch_end(out, to, fields, by_name);
    const char flags[] = {'/', entry.mispred ? 'M' : entry.predicted ? 'P' : '-',
                          '/', entry.in_tx ? 'X' : '-',
                          '/', entry.abort ? 'A' : '-',
                          '/'};
    // Most of a profile-guided optimiser's wait is for this text.
    constexpr std::size_t room = 96;
    char* const start = out.reserve(room);
    char* at =
        std::to_chars(std::ranges::copy(flags, start).out, start + room, static_cast<unsigned>(entry.cycles)).ptr;
    for (const std::string_view name :
         {std::string_view{branch_type_names[entry.type]}, std::string_view{speculation_names[entry.spec]}}) {
      *at++ = '/';
      for (const char letter : name) *at++ = letter;
    }
    *at++ = ' ';
    out.advance(static_cast<std::size_t>(at - start));
  }
}

void append_page_size(TextBuffer& out, std::uint64_t bytes) {
  if (bytes == 0) return out.append(" N/A");
  const char* unit = "BKMG";
  for (; bytes >= 1024 && unit[1] != '\0'; ++unit) bytes /= 1024;
  out.print(" {}{}", bytes, *unit);
}

}  // namespace hodo::output::script
