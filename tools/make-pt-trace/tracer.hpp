// The simulated processor, which turns a run into packets.
#pragma once

#include <intel-pt.h>

#include <memory>
#include <ostream>

#include "code.hpp"

namespace generator {

// The core and the TSC both tick at 3 GHz, off a 24 MHz crystal.
constexpr u64 bus_ratio = 30;
constexpr u64 tsc_per_crystal = 125;
constexpr u64 mtc_period = 3;  // an MTC every 2^3 crystal ticks
constexpr u64 tsc_per_mtc = tsc_per_crystal << mtc_period;
constexpr u64 first_tsc = 3'000'000'000'123;
constexpr u64 syscall_cycles = 1500;
constexpr u64 time_shift = 31, time_mult = (1ULL << time_shift) / 3;

constexpr u64 nanoseconds(u64 tsc) { return static_cast<__uint128_t>(tsc) * time_mult >> time_shift; }

// A piece of the trace that becomes one AUXTRACE record.
struct Chunk {
  u64 offset, size, end_tsc;
};

class Tracer {
 public:
  Tracer(std::ostream& out, bool cyc) : out_(out), cyc_(cyc) {
    pt_config config;
    pt_config_init(&config);
    config.begin = buffer_.data();
    config.end = buffer_.data() + buffer_.size();
    encoder_.reset(pt_alloc_encoder(&config));
    if (!encoder_) fail("cannot create a packet encoder");
    emit_psb(0);
    emit_cyc(now_);
    emit_mode();
  }

  // Starts a run of the program at its first instruction.
  void enter(u64 address) {
    return_stack_.clear();
    emit_ip(ppt_tip_pge, address);
  }

  // Executes a block that is followed by `next`, or by the end of the run if that is 0.
  void execute(const Block& block, u64 next) {
    advance((block.instructions.size() + 2) / 3 + (next != block.fallthrough));
    switch (block.branch) {
      case Branch::conditional: add_tnt(next != block.fallthrough); break;
      case Branch::jump: break;
      case Branch::call:
        if (next != block.fallthrough) push_return(block.fallthrough);
        break;
      case Branch::indirect_call: push_return(block.fallthrough); [[fallthrough]];
      case Branch::indirect_jump: emit_ip(ppt_tip, next); break;
      case Branch::ret: emit_return(next); break;
      case Branch::syscall:
        emit_ip(ppt_tip_pgd, 0);
        advance(syscall_cycles);
        if (next) emit_ip(ppt_tip_pge, next);
        break;
    }
    if (since_psb_ >= psb_bytes) emit_psb(next);
  }

  std::vector<Chunk> finish() {
    end_chunk();
    return chunks_;
  }

 private:
  static constexpr std::size_t psb_bytes = 4096, chunk_bytes = 2 << 20, return_stack_depth = 64;

  void emit(pt_packet_type type, decltype(pt_packet::payload) payload = {}) {
    const pt_packet packet{type, 0, payload};
    const int size = pt_enc_next(encoder_.get(), &packet);
    if (size < 0) fail(std::string("cannot encode a packet: ") + pt_errstr(pt_errcode(size)));
    used_ += size;
    since_psb_ += size;
  }

  void emit_cyc(u64 time) {
    if (!cyc_ || time == last_cyc_) return;
    emit(ppt_cyc, {.cyc = {time - last_cyc_}});
    last_cyc_ = time;
  }

  void emit_mode() { emit(ppt_mode, {.mode = {pt_mol_exec, {.exec = pt_set_exec_mode(ptem_64bit)}}}); }

  void add_tnt(bool taken) {
    if (tnt_.bit_size == 0) tnt_time_ = now_;
    tnt_.payload = tnt_.payload << 1 | taken;
    if (++tnt_.bit_size == 6) flush_tnt();
  }

  void flush_tnt() {
    if (tnt_.bit_size == 0) return;
    emit_cyc(tnt_time_);
    emit(ppt_tnt_8, {.tnt = tnt_});
    tnt_ = {};
  }

  // An address of 0 is sent as a suppressed IP.
  void emit_ip(pt_packet_type type, u64 address) {
    flush_tnt();
    emit_cyc(now_);
    if (address == 0) return emit(type, {.ip = {pt_ipc_suppressed, 0}});
    const u64 changed = address ^ last_ip_;
    const pt_ip_compression compression = changed >> 32   ? pt_ipc_sext_48
                                          : changed >> 16 ? pt_ipc_update_32
                                                          : pt_ipc_update_16;
    emit(type, {.ip = {compression, address}});
    last_ip_ = address;
  }

  void push_return(u64 address) {
    if (return_stack_.size() == return_stack_depth) return_stack_.pop_front();
    return_stack_.push_back(address);
  }

  void emit_return(u64 address) {
    if (!return_stack_.empty() && return_stack_.back() == address) {
      return_stack_.pop_back();
      return add_tnt(true);
    }
    // Forgetting the older calls keeps the trace right whether or not a decoder pops here.
    return_stack_.clear();
    emit_ip(ppt_tip, address);
  }

  void advance(u64 cycles) {
    now_ += cycles;
    for (; next_mtc_ <= now_; next_mtc_ += tsc_per_mtc) {
      flush_tnt();
      emit_cyc(next_mtc_);
      emit(ppt_mtc, {.mtc = {static_cast<std::uint8_t>(next_mtc_ / tsc_per_mtc)}});
    }
  }

  // `address` is the next instruction, or 0 while tracing is off.
  void emit_psb(u64 address) {
    flush_tnt();
    if (used_ >= chunk_bytes) end_chunk();
    since_psb_ = 0;
    last_ip_ = 0;
    return_stack_.clear();
    emit(ppt_psb);
    emit_cyc(now_);
    emit(ppt_tsc, {.tsc = {now_}});
    emit(ppt_tma, {.tma = {static_cast<u16>(now_ / tsc_per_crystal), static_cast<u16>(now_ % tsc_per_crystal)}});
    emit(ppt_cbr, {.cbr = {bus_ratio}});
    if (address) {
      emit_mode();
      emit_ip(ppt_fup, address);
    }
    emit(ppt_psbend);
  }

  void end_chunk() {
    while (used_ % 8 != 0) emit(ppt_pad);
    out_.write(reinterpret_cast<const char*>(buffer_.data()), used_);
    chunks_.push_back({written_, used_, now_});
    written_ += used_;
    used_ = 0;
    pt_enc_sync_set(encoder_.get(), 0);
  }

  std::ostream& out_;
  const bool cyc_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(chunk_bytes + 2 * psb_bytes);
  std::unique_ptr<pt_encoder, void (*)(pt_encoder*)> encoder_{nullptr, pt_free_encoder};
  std::vector<Chunk> chunks_;
  u64 used_ = 0, written_ = 0, since_psb_ = 0;

  u64 last_ip_ = 0;
  pt_packet_tnt tnt_{};
  std::deque<u64> return_stack_;
  u64 now_ = first_tsc, last_cyc_ = first_tsc, tnt_time_ = 0;
  u64 next_mtc_ = (first_tsc / tsc_per_mtc + 1) * tsc_per_mtc;
};

}  // namespace generator
