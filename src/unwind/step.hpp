#pragma once

#include <string_view>

#include "base/core/ids.hpp"
#include "unwind/machine_state.hpp"

namespace hodo::unwind {

enum class Arch : std::uint8_t { x86_64, arm64 };

/// From a recording's name for it. A recording that gives none is taken to be this machine's.
[[nodiscard]] std::optional<Arch> arch_named(std::string_view name);

enum class Step : std::uint8_t {
  called,       ///< `pc()` is now a return address.
  interrupted,  ///< `pc()` is now the instruction that a signal interrupted.
  outermost,
  past_copy,
  failed,
};

/// What call, if any, ends with some eight bytes of code.
struct CallBefore {
  std::optional<std::uint64_t> distance;  ///< Of a direct call's target from its end, modulo 2^64.
  bool is_indirect = false;
};
[[nodiscard]] CallBefore call_before(Arch arch, Bytes code);

/// A walk up one sample's stack.
class Walk {
 public:
  /// `registers` has a word for each bit of `perf_mask`, in perf's numbering; `stack` starts at the stack pointer.
  Walk(Arch arch, std::uint64_t perf_mask, Bytes registers, Bytes stack);

  [[nodiscard]] RuntimeAddress pc() const { return RuntimeAddress{state_.values[pc_]}; }

  Step step(const Rule& rule);
  /// For code with no rule. The result is a guess.
  Step follow_frame_pointer();
  /// For a PLT entry with no rule, `offset` bytes into it.
  Step leave_plt_entry(std::uint64_t offset);
  /// For arm64's signal trampoline, which has no usable rule. The kernel's frame is at the stack pointer.
  Step leave_arm64_signal_frame();
  /// For the few x86-64 instructions through which Python calls each of its functions, to give it an address.
  Step leave_python_trampoline(bool is_in_call);

  /// Whether it has passed the frame of a signal whose handler had a stack of its own.
  [[nodiscard]] bool has_left_stack() const { return has_left_stack_; }
  [[nodiscard]] bool uses_frame_pointer(const Rule& rule) const {
    return rule.cfa.kind == Recipe::Kind::from_register && rule.cfa.source == fp_;
  }
  /// Whether it was not among the registers, and no frame has given it yet.
  [[nodiscard]] bool lacks_frame_pointer() const { return began_without_frame_pointer_ && !state_.get(fp_); }
  /// Takes for it the lowest place in the stack that lies just below a word that `is_return_address`.
  template <class Test>
  bool find_frame_pointer(Test is_return_address) {
    for (std::uint64_t place = state_.values[sp_]; const auto word = state_.read(place + 8); place += 8) {
      if (!is_return_address(RuntimeAddress{*word})) continue;
      state_.set(fp_, place);
      return true;
    }
    return false;
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> value_of(const Recipe& recipe, std::uint64_t cfa) const;
  Step arrive(std::uint64_t pc, std::uint64_t sp, Step kind);

  Arch arch_;
  unsigned pc_;
  unsigned sp_;
  unsigned fp_;
  MachineState state_;
  bool has_left_stack_ = false;
  bool began_without_frame_pointer_;
};

}  // namespace hodo::unwind
