#include "toy/toy_program.hpp"

#include <elf.h>

#include <algorithm>
#include <random>

namespace hodo::test {

using namespace std::string_literals;

void ToyProgram::begin(const std::string& name) { functions_.push_back({name, here(), 0}); }

void ToyProgram::emit(Op op, std::uint64_t target) {
  const std::uint64_t address = here();
  const auto relative = [&](const std::string& opcode) {
    return opcode + pack(static_cast<std::uint32_t>(target - address - opcode.size() - 4));
  };
  switch (op) {
    case Op::plain: code_ += address % 3 == 0 ? "\x48\x89\xc3" : address % 3 == 1 ? "\x31\xc0" : "\x90"; break;
    case Op::conditional: code_ += relative("\x0f\x85"); break;
    case Op::jump: code_ += relative("\xe9"); break;
    case Op::call: code_ += relative("\xe8"); break;
    case Op::indirect_call: code_ += "\xff\xd0"; break;
    case Op::ret: code_ += "\xc3"; break;
    case Op::syscall: code_ += "\x0f\x05"; break;
    case Op::sysret: code_ += "\x48\x0f\x07"; break;
    case Op::iret: code_ += "\x48\xcf"; break;
    case Op::xbegin: code_ += relative("\xc7\xf8"); break;
    case Op::xend: code_ += "\x0f\x01\xd5"; break;
    case Op::ptwrite: code_ += "\xf3\x48\x0f\xae\xe0"; break;
  }
  instructions_[address] = {op, here(), target};
  functions_.back().size = here() - functions_.back().start;
}

ToyProgram ToyProgram::user(const std::string& prefix, std::uint64_t base, unsigned seed, bool rare_instructions) {
  constexpr unsigned function_count = 8;
  constexpr unsigned statements = 7;
  std::mt19937 random{seed};
  ToyProgram program{base};
  for (unsigned index = 0; index < function_count; ++index) {
    program.begin(prefix + "_" + std::to_string(index));
    for (unsigned statement = 0; statement < statements; ++statement) {
      const std::uint64_t start = program.here();
      for (auto count = 1 + random() % 4; count > 0; --count) program.emit(Op::plain);
      const auto choice = random() % 12;
      if (choice < 4) {
        program.emit(Op::conditional, start);
      } else if (choice < 8 && index > 0) {
        program.emit(choice == 4 ? Op::indirect_call : Op::call, program.functions_[random() % index].start);
      } else if (choice == 8) {
        program.emit(Op::jump, program.here() + 6);
        program.emit(Op::ret);
      } else if (choice == 9 && index > 2) {
        program.emit(Op::syscall);
      }
    }
    if (rare_instructions && index == 1) {
      const std::uint64_t retry = program.here();
      program.emit(Op::ptwrite);
      program.emit(Op::xbegin, retry);
      program.emit(Op::conditional, program.here());
      program.emit(Op::xend);
    }
    program.emit(Op::ret);
  }
  program.begin(prefix + "_main");
  program.emit(Op::syscall);
  for (unsigned index = 0; index < function_count; ++index) program.emit(Op::call, program.functions_[index].start);
  program.emit(Op::jump, program.functions_.back().start);
  return program;
}

ToyProgram ToyProgram::kernel() {
  ToyProgram program{0xffffffff81000000};
  const auto function = [&](const std::string& name, std::initializer_list<std::string> callees, Op last) {
    program.begin(name);
    for (const auto& callee : callees) {
      program.emit(Op::plain);
      program.emit(Op::call, program.address_of(callee));
    }
    const std::uint64_t loop = program.here();
    program.emit(Op::plain);
    program.emit(Op::conditional, loop);
    program.emit(last, last == Op::jump ? program.address_of("__switch_to") : 0);
  };
  function("_text", {}, Op::ret);
  function("do_syscall_64", {}, Op::ret);
  function("perf_trace_sched_switch", {}, Op::ret);
  function("__perf_event_task_sched_out", {}, Op::ret);
  function("__perf_event_task_sched_in", {}, Op::ret);
  function("__switch_to", {}, Op::ret);
  function("__switch_to_asm", {}, Op::jump);
  function("schedule",
           {"perf_trace_sched_switch", "__perf_event_task_sched_out", "__switch_to_asm", "__perf_event_task_sched_in"},
           Op::ret);
  function("timer_interrupt", {"schedule"}, Op::iret);
  function("entry_SYSCALL_64", {"do_syscall_64"}, Op::sysret);
  return program;
}

std::uint64_t ToyProgram::address_of(const std::string& name) const {
  return std::find_if(functions_.begin(), functions_.end(), [&](const Function& f) { return f.name == name; })->start;
}

std::string ToyProgram::elf() const {
  std::string names = "\0.text\0.symtab\0.strtab\0"s;
  std::string symbols = pack(Elf64_Sym{});
  for (const Function& function : functions_) {
    symbols += pack(Elf64_Sym{static_cast<Elf64_Word>(names.size()), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1,
                              function.start, function.size});
    names += function.name + '\0';
  }
  names.resize(names.size() / 8 * 8 + 8);
  const std::uint64_t symbols_at = file_offset + mapped_size;
  const std::uint64_t names_at = symbols_at + symbols.size();
  const std::uint64_t sections_at = names_at + names.size();

  Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    ET_EXEC,
                    EM_X86_64,
                    EV_CURRENT,
                    base_,
                    sizeof(Elf64_Ehdr),
                    sections_at,
                    0,
                    sizeof(Elf64_Ehdr),
                    sizeof(Elf64_Phdr),
                    1,
                    sizeof(Elf64_Shdr),
                    4,
                    3};
  std::string file =
      pack(header, Elf64_Phdr{PT_LOAD, PF_R | PF_X, file_offset, base_, base_, mapped_size, mapped_size, 0x1000});
  file.resize(file_offset);
  file += code_;
  file.resize(symbols_at);
  return file + symbols + names +
         pack(Elf64_Shdr{},
              Elf64_Shdr{1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, base_, file_offset, mapped_size, 0, 0, 16, 0},
              Elf64_Shdr{7, SHT_SYMTAB, 0, 0, symbols_at, symbols.size(), 3, 1, 8, sizeof(Elf64_Sym)},
              Elf64_Shdr{15, SHT_STRTAB, 0, 0, names_at, names.size(), 0, 0, 1, 0});
}

}  // namespace hodo::test
