#include "toy/toy_tracer.hpp"

#include <array>
#include <memory>
#include <stdexcept>

namespace hodo::test {

void ToyTracer::write(pt_packet_type type, decltype(pt_packet::payload) payload) {
  std::array<std::uint8_t, 32> buffer{};
  pt_config config;
  pt_config_init(&config);
  config.begin = buffer.data();
  config.end = buffer.data() + buffer.size();
  const std::unique_ptr<pt_encoder, void (*)(pt_encoder*)> encoder{pt_alloc_encoder(&config), pt_free_encoder};
  const pt_packet encoded{type, 0, payload};
  const int size = pt_enc_next(encoder.get(), &encoded);
  if (size < 0) throw std::logic_error{pt_errstr(pt_errcode(size))};
  bytes_.append(buffer.begin(), buffer.begin() + size);
}

void ToyTracer::packet(pt_packet_type type, decltype(pt_packet::payload) payload) {
  flush();
  write(type, payload);
}

void ToyTracer::cycles(std::uint64_t until) {
  if (cycle_accurate_ && last_cycle_ != 0 && until > last_cycle_) write(ppt_cyc, {.cyc = {until - last_cycle_}});
  last_cycle_ = until;
}

void ToyTracer::flush() {
  if (outcomes_.bit_size != 0) write(ppt_tnt_8, {.tnt = outcomes_});
  outcomes_ = {};
}

void ToyTracer::advance(std::uint64_t ticks) {
  constexpr std::uint64_t interval = tsc_per_crystal << mtc_period;
  for (auto count = now_ / interval + 1; timed_ && count * interval <= now_ + ticks; ++count) {
    flush();
    cycles(count * interval);
    write(ppt_mtc, {.mtc = {static_cast<std::uint8_t>(count)}});
  }
  now_ += ticks;
}

void ToyTracer::psb(std::uint64_t next, bool in_transaction) {
  flush();
  last_psb_ = bytes_.size();
  last_ip_ = 0;
  forget_calls();
  write(ppt_psb);
  cycles(now_);
  if (timed_) {
    write(ppt_tsc, {.tsc = {now_}});
    write(ppt_tma, {.tma = {static_cast<std::uint16_t>(now_ / tsc_per_crystal),
                            static_cast<std::uint16_t>(now_ % tsc_per_crystal)}});
  }
  write(ppt_cbr, {.cbr = {ratio_}});
  if (in_transaction) write(ppt_mode, {.mode = {pt_mol_tsx, {.tsx = {1, 0}}}});
  write(ppt_mode, {.mode = {pt_mol_exec, {.exec = pt_set_exec_mode(ptem_64bit)}}});
  if (next != 0) address(ppt_fup, next);
  write(ppt_psbend);
}

void ToyTracer::outcome(bool taken) {
  if (outcomes_.bit_size == 0) cycles(now_);
  outcomes_.payload = outcomes_.payload << 1 | (taken ? 1 : 0);
  if (++outcomes_.bit_size == 6) flush();
}

void ToyTracer::address(pt_packet_type type, std::uint64_t ip) {
  flush();
  if (type != ppt_fup) cycles(now_);
  if (ip == 0) return write(type, {.ip = {pt_ipc_suppressed, 0}});
  const std::uint64_t changed = ip ^ last_ip_;
  const auto compression = changed >> 32 ? pt_ipc_sext_48 : changed >> 16 ? pt_ipc_update_32 : pt_ipc_update_16;
  write(type, {.ip = {compression, ip}});
  last_ip_ = ip;
}

void ToyTracer::ret(std::uint64_t target) {
  if (!returns_.empty() && returns_.back() == target) {
    returns_.pop_back();
    return outcome(true);
  }
  forget_calls();
  address(ppt_tip, target);
}

void ToyTracer::set_ratio(std::uint8_t ratio) {
  ratio_ = ratio;
  packet(ppt_cbr, {.cbr = {ratio}});
}

void ToyTracer::overflow(std::uint64_t resume) {
  packet(ppt_ovf);
  forget_calls();
  write(ppt_fup, {.ip = {pt_ipc_sext_48, resume}});
  last_ip_ = resume;
}

}  // namespace hodo::test
