#pragma once

#include <intel-pt.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hodo::test {

/// The Intel PT unit of a simulated processor, writing through libipt's encoder.
class ToyTracer {
 public:
  static constexpr std::uint64_t nominal_ratio = 30;
  static constexpr std::uint64_t tsc_per_crystal = 125;
  static constexpr std::uint64_t mtc_period = 3;

  ToyTracer(bool timed, bool cycle_accurate, std::size_t psb_bytes)
      : timed_{timed}, cycle_accurate_{cycle_accurate}, psb_bytes_{psb_bytes} {}

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t now() const { return now_; }
  [[nodiscard]] bool psb_due() const { return bytes_.size() - last_psb_ >= psb_bytes_; }

  /// Time passes with the unit on, or off.
  void advance(std::uint64_t ticks);
  void sleep_until(std::uint64_t tsc) { now_ = tsc; }

  /// `next` is the next instruction, or 0 while tracing is disabled.
  void psb(std::uint64_t next, bool in_transaction = false);
  void outcome(bool taken);
  /// An address of 0 is sent as suppressed.
  void address(pt_packet_type type, std::uint64_t ip);
  void call(std::uint64_t return_address) { returns_.push_back(return_address); }
  void ret(std::uint64_t target);
  void forget_calls() { returns_.clear(); }
  void set_ratio(std::uint8_t ratio);
  void overflow(std::uint64_t resume);
  void packet(pt_packet_type type, decltype(pt_packet::payload) payload = {});
  void flush();
  void lose(std::size_t last_bytes) { bytes_.resize(bytes_.size() - last_bytes); }

 private:
  void write(pt_packet_type type, decltype(pt_packet::payload) payload = {});
  void cycles(std::uint64_t until);

  bool timed_;
  bool cycle_accurate_;
  std::size_t psb_bytes_;
  std::string bytes_;
  std::size_t last_psb_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t last_cycle_ = 0;
  std::uint64_t last_ip_ = 0;
  std::uint8_t ratio_ = nominal_ratio;
  pt_packet_tnt outcomes_{};
  std::vector<std::uint64_t> returns_;
};

}  // namespace hodo::test
