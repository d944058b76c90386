#include "pt/simulated_processor.hpp"

#include <array>
#include <map>
#include <random>

namespace hodo::pt::test {
namespace {

enum class Op {
  plain,
  conditional,
  jump,
  call,
  call_next,
  indirect_jump,
  indirect_call,
  ret,
  far,
  syscall,
  ptwrite,
  xbegin,
  xend,
  set_cr3
};

struct Line {
  Op op = Op::plain;
  Address next = 0;
  Address target = 0;
  pt_exec_mode mode = ptem_64bit;
};

struct Shape {
  Op op;
  unsigned weight;
  std::vector<std::uint8_t> bytes;
};

std::vector<Shape> shapes_for(pt_exec_mode mode) {
  // These bytes are one instruction in their own mode only.
  const std::vector<std::uint8_t> telltale =
      mode == ptem_64bit ? std::vector<std::uint8_t>{0x48, 0xb8, 0, 0, 0, 0, 0xc3, 0xc3, 0xc3, 0xc3}
                         : std::vector<std::uint8_t>{0x40};
  return {{Op::plain, 30, {0x90}},
          {Op::plain, 20, {0x0f, 0x1f, 0x44, 0, 0}},
          {Op::plain, 5, {0xf3, 0xa4}},
          {Op::plain, 10, telltale},
          {Op::conditional, 40, {0x0f, 0x84, 0, 0, 0, 0}},
          {Op::jump, 6, {0xe9, 0, 0, 0, 0}},
          {Op::call, 12, {0xe8, 0, 0, 0, 0}},
          {Op::call_next, 1, {0xe8, 0, 0, 0, 0}},
          {Op::indirect_jump, 3, {0xff, 0xe0}},
          {Op::indirect_call, 4, {0xff, 0xd0}},
          {Op::ret, 10, {0xc3}},
          {Op::ret, 2, {0xc2, 8, 0}},
          {Op::far, 1, {0xff, 0x28}},
          {Op::syscall, 1,
           mode == ptem_64bit ? std::vector<std::uint8_t>{0x0f, 0x05} : std::vector<std::uint8_t>{0xcd, 0x80}},
          {Op::syscall, 1, {0xcf}},
          {Op::ptwrite, 1, {0xf3, 0x0f, 0xae, 0xe0}},
          {Op::xbegin, 1, {0xc7, 0xf8, 0, 0, 0, 0}},
          {Op::xend, 1, {0x0f, 0x01, 0xd5}},
          {Op::set_cr3, 1, {0x0f, 0x22, 0xd8}}};
}

class Processor {
 public:
  Processor(unsigned seed, const Habits& habits) : random_{seed}, habits_{habits} {
    result_.config = {.timing = {true, 100, 1, 3, 24}, .return_compression = habits.compresses_returns};
    generate(0x401000, ptem_64bit);
    generate(0x7f12'3456'ff00, ptem_64bit);
    generate(0xffff'ffff'8100'0000, ptem_64bit);
    generate(0x0804'8000, ptem_32bit);
  }

  Simulation run(std::size_t instructions) {
    if (one_in(2)) out().raw({0x55, 0x02, 0x82, 0x07, 0xff});
    emit_psb(false);
    enable(anywhere());
    while (result_.addresses.size() < instructions) {
      if (one_in(12)) disturb();
      execute();
    }
    emit_ip(ppt_fup, ip_);
    emit_ip(ppt_tip_pgd, 0);
    return std::move(result_);
  }

 private:
  static constexpr std::size_t lines_per_image = 150;

  bool one_in(unsigned count) { return random_() % count == 0; }
  TraceBuilder& out() { return result_.trace; }
  Address anywhere() { return starts_[random_() % starts_.size()]; }
  Address near_target() {
    for (;;) {
      if (const Address address = anywhere(); lines_[address].mode == mode_) return address;
    }
  }

  /// Direct jumps and calls only go forward, so that no loop can run without a packet.
  void generate(Address base, pt_exec_mode mode) {
    const std::vector<Shape> shapes = shapes_for(mode);
    std::vector<const Shape*> urn;
    for (const Shape& shape : shapes) urn.insert(urn.end(), shape.weight, &shape);
    const Shape last{Op::indirect_jump, 0, {0xff, 0xe0}};

    std::vector<std::uint8_t> code;
    std::vector<Address> addresses;
    for (std::size_t i = 0; i < lines_per_image; ++i) {
      const Shape& shape = i + 2 < lines_per_image ? *urn[random_() % urn.size()] : last;
      addresses.push_back(base + code.size());
      code.insert(code.end(), shape.bytes.begin(), shape.bytes.end());
      lines_[addresses.back()] = {shape.op, base + code.size(), base + code.size(), mode};
    }
    for (std::size_t i = 0; i < lines_per_image; ++i) {
      Line& line = lines_[addresses[i]];
      if (line.op != Op::conditional && line.op != Op::jump && line.op != Op::call) continue;
      const std::size_t lowest = line.op == Op::conditional ? 0 : i + 2;
      line.target = addresses[lowest + random_() % (lines_per_image - lowest)];
      const auto distance = static_cast<std::uint32_t>(line.target - line.next);
      std::memcpy(&code[line.next - base - sizeof distance], &distance, sizeof distance);
    }
    starts_.insert(starts_.end(), addresses.begin(), addresses.end());
    result_.memory.add(base, std::move(code));
  }

  void execute() {
    const Line line = lines_.at(ip_);
    const Address here = std::exchange(ip_, line.next);
    result_.addresses.push_back(here);
    after_branch_packet_ = false;
    switch (line.op) {
      case Op::plain: return;
      case Op::conditional: {
        const bool taken = one_in(3);
        if (taken) branch_to(line.target);
        return add_bit(taken);
      }
      case Op::call: push(line.next); [[fallthrough]];
      case Op::call_next: ++result_.calls; [[fallthrough]];
      case Op::jump: return branch_to(line.target);
      case Op::indirect_call:
        push(line.next);
        ++result_.calls;
        [[fallthrough]];
      case Op::indirect_jump: branch_to(near_target()); return emit_target(habits_.defers_tips);
      case Op::ret: return execute_return();
      case Op::far: ++result_.taken_branches; [[fallthrough]];
      case Op::syscall: return go_far();
      case Op::ptwrite: return execute_ptwrite(here);
      case Op::xbegin:
      case Op::xend:
        if (in_transaction_ == (line.op == Op::xbegin)) return;
        in_transaction_ = !in_transaction_;
        flush();
        out().tsx(in_transaction_);
        return emit_ip(ppt_fup, here);
      case Op::set_cr3:
        wrote_cr3_ = true;
        flush();
        out().packet(ppt_pip, {.pip = {random_() << 12 & 0xffff'f000, 0}});
        return;
    }
  }

  void branch_to(Address target) {
    ++result_.taken_branches;
    ip_ = target;
  }

  void push(Address address) {
    if (stack_.size() == 64) stack_.pop_front();
    stack_.push_back(address);
  }

  /// Decoders differ on whether an uncompressed return pops, so after one the older calls are forgotten.
  void execute_return() {
    ++result_.returns;
    if (habits_.compresses_returns && !stack_.empty() && lines_[stack_.back()].mode == mode_ && !one_in(20)) {
      branch_to(stack_.back());
      stack_.pop_back();
      return add_bit(true);
    }
    stack_.clear();
    branch_to(near_target());
    emit_target(false);
  }

  void execute_ptwrite(Address here) {
    const bool with_fup = one_in(2);
    const bool wide = one_in(2);
    result_.ptwrites.push_back(wide ? random_() : random_() & 0xffff'ffff);
    flush();
    out().packet(ppt_ptw, {.ptw = {result_.ptwrites.back(), static_cast<std::uint8_t>(wide), with_fup}});
    if (with_fup) emit_ip(ppt_fup, here);
  }

  /// Ends a far branch or an interrupt: in traced code, or by a visit to code that is not.
  void go_far() {
    // libipt ends the trace at a write to CR3 even if its PIP shows that tracing went on; perf does not.
    if (!wrote_cr3_ && one_in(2)) {
      emit_ip(ppt_tip_pgd, 0);
      while_disabled();
      return enable(anywhere());
    }
    ip_ = anywhere();
    emit_mode_change();
    emit_target(false);
  }

  void enable(Address address) {
    ip_ = address;
    mode_ = lines_[ip_].mode;
    out().mode(mode_);
    emit_ip(ppt_tip_pge, ip_);
  }

  void while_disabled() {
    for (int ticks = 0; ticks < 3 && one_in(2); ++ticks) emit_mtc();
    if (one_in(6)) emit_psb(false);
    if (one_in(6)) out().packet(ppt_vmcs, {.vmcs = {0x1234'5000}});
    if (one_in(6)) out().packet(ppt_pip, {.pip = {0x7000, 0}});
    if (!one_in(8)) return;
    out().packet(ppt_pwre, {.pwre = {1, 0, 1}}).packet(ppt_exstop, {.exstop = {0}});
    out().packet(ppt_pwrx, {.pwrx = {1, 1, 1, 0, 0}});
  }

  /// What can happen between two instructions.
  void disturb() {
    if (habits_.overflows && after_branch_packet_ && one_in(8)) return overflow();
    flush();
    switch (random_() % 10) {
      case 0: return emit_psb(true);
      case 1:
        if (in_transaction_) {
          out().tsx(false, true);
          in_transaction_ = false;
          ++result_.aborts;
        }
        emit_ip(ppt_fup, ip_);
        return go_far();
      case 2: out().packet(ppt_pad).packet(ppt_mnt, {.mnt = {random_()}}).packet(ppt_pad); return;
      case 3:
        ratio_ = static_cast<std::uint8_t>(20 + random_() % 10);
        out().cbr(ratio_);
        return;
      case 4:
        if (habits_.pebs_and_event_trace) emit_pebs_and_event_trace();
        return;
      default: return emit_mtc();
    }
  }

  void emit_pebs_and_event_trace() {
    // Blocks of 8-byte and of 4-byte items, whose first bytes look like TNTs.
    out().raw({0x02, 0x63, 0x04, 0x0c, 1, 2, 3, 4, 5, 6, 7, 8});
    emit_mtc();
    out().raw({0x14, 2, 0x82, 2, 0x82, 0, 0, 0, 0, 0x02, 0x63, 0x81, 0x04, 9, 9, 9, 9, 0x02, 0xb3});
    emit_ip(ppt_fup, ip_);
    // An EVD and a CFE with its own FUP, then a change of the interrupt flag.
    out().raw({0x02, 0x53, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0x02, 0x13, 0x82, 14});
    emit_ip(ppt_fup, ip_);
    out().raw({0x99, mode_ == ptem_64bit ? 5U : 6U});
    emit_ip(ppt_fup, ip_);
  }

  void overflow() {
    flush();
    ++result_.overflows;
    out().packet(ppt_ovf);
    stack_.clear();
    knows_last_ip_ = after_branch_packet_ = false;
    if (one_in(3)) return enable(anywhere());
    ip_ = near_target();
    emit_ip(ppt_fup, ip_);
  }

  void add_bit(bool taken) {
    bits_ += taken ? 'T' : 'N';
    after_branch_packet_ = true;
    if (bits_.size() == (habits_.long_tnt ? 47 : 6)) flush();
  }

  void emit_target(bool may_defer) {
    wrote_cr3_ = false;
    after_branch_packet_ = true;
    if (may_defer && !bits_.empty()) {
      deferred_.push_back(ip_);
    } else {
      emit_ip(ppt_tip, ip_);
    }
  }

  void flush() {
    if (bits_.empty()) return;
    emit_cyc();
    out().tnt(std::exchange(bits_, {}));
    for (const Address target : std::exchange(deferred_, {})) emit_ip(ppt_tip, target);
  }

  void emit_mode_change() {
    if (lines_[ip_].mode == mode_) return;
    flush();
    mode_ = lines_[ip_].mode;
    out().mode(mode_);
  }

  /// Picks at random among the compressions that fit.
  void emit_ip(pt_packet_type type, Address address) {
    flush();
    if (type != ppt_fup) emit_cyc();
    std::vector<pt_ip_compression> fitting{pt_ipc_full, pt_ipc_sext_48};
    for (const auto& [compression, bits] :
         {std::pair{pt_ipc_update_48, 48}, {pt_ipc_update_32, 32}, {pt_ipc_update_16, 16}}) {
      if (knows_last_ip_ && (address ^ last_ip_) >> bits == 0) fitting.push_back(compression);
    }
    out().ip(type, address, fitting[random_() % fitting.size()]);
    if (address == 0) return;
    last_ip_ = address;
    knows_last_ip_ = true;
  }

  void emit_cyc() {
    if (habits_.cycle_accurate) out().cyc(one_in(10) ? random_() % 5000 : random_() % 30);
  }

  void emit_mtc() {
    emit_cyc();
    crystal_ = (crystal_ / 8 + 1 + random_() % 3) * 8;
    out().mtc(static_cast<std::uint8_t>(crystal_ / 8));
  }

  void emit_psb(bool enabled) {
    stack_.clear();
    last_ip_ = 0;
    knows_last_ip_ = true;
    crystal_ += 400;
    out().packet(ppt_psb);
    emit_cyc();
    out().tsc(crystal_ * 100 + 7).tma(static_cast<std::uint16_t>(crystal_), 7).cbr(ratio_);
    if (enabled) {
      out().tsx(in_transaction_).mode(mode_);
      emit_ip(ppt_fup, ip_);
    }
    out().packet(ppt_psbend);
  }

  std::mt19937_64 random_;
  Habits habits_;
  Simulation result_;
  std::map<Address, Line> lines_;
  std::vector<Address> starts_;

  Address ip_ = 0;
  pt_exec_mode mode_ = ptem_64bit;
  std::deque<Address> stack_;
  bool in_transaction_ = false;
  bool wrote_cr3_ = false;
  bool after_branch_packet_ = false;  ///< Only then is every instruction so far certain from the trace.
  std::string bits_;
  std::vector<Address> deferred_;
  Address last_ip_ = 0;
  bool knows_last_ip_ = true;
  std::uint64_t crystal_ = 1'000'000;
  std::uint8_t ratio_ = 24;
};

}  // namespace

Habits Habits::of_seed(unsigned seed) {
  return {(seed & 1) == 0, (seed & 2) != 0, (seed & 4) != 0, (seed & 8) != 0, (seed & 16) != 0};
}

Simulation simulate(unsigned seed, const Habits& habits, std::size_t instructions) {
  return Processor{seed, habits}.run(instructions);
}

}  // namespace hodo::pt::test
