#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hodo::test {

/// The bytes of the values, back to back.
template <class... Values>
std::string pack(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

/// Made-up x86-64 code whose control flow a simulator can follow without running it.
class ToyProgram {
 public:
  enum class Op { plain, conditional, jump, call, indirect_call, ret, syscall, sysret, iret, xbegin, xend, ptwrite };
  struct Instruction {
    Op op;
    std::uint64_t next;
    std::uint64_t target;
  };
  struct Function {
    std::string name;
    std::uint64_t start;
    std::uint64_t size;
  };

  /// The code lies at this offset of its file.
  static constexpr std::uint64_t file_offset = 0x1000;
  static constexpr std::uint64_t mapped_size = 0x2000;

  /// Random functions PREFIX_0, PREFIX_1 ..., each calling only those before it, and PREFIX_main, which never ends.
  static ToyProgram user(const std::string& prefix, std::uint64_t base, unsigned seed, bool rare_instructions);
  /// Entry points for system calls and interrupts, and a scheduler with the names that Linux gives it.
  static ToyProgram kernel();

  [[nodiscard]] std::uint64_t base() const { return base_; }
  [[nodiscard]] const Instruction& at(std::uint64_t address) const { return instructions_.at(address); }
  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }
  [[nodiscard]] std::uint64_t address_of(const std::string& name) const;
  [[nodiscard]] std::string elf() const;

 private:
  explicit ToyProgram(std::uint64_t base) : base_{base} {}

  [[nodiscard]] std::uint64_t here() const { return base_ + code_.size(); }
  void begin(const std::string& name);
  void emit(Op op, std::uint64_t target = 0);

  std::uint64_t base_;
  std::string code_;
  std::map<std::uint64_t, Instruction> instructions_;
  std::vector<Function> functions_;
};

}  // namespace hodo::test
