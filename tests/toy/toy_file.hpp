#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "toy/toy_machine.hpp"

namespace hodo::test {

/// Lays a simulated run out as `perf record` would.
class ToyFile {
 public:
  /// Who ran where, and when.
  struct Moment {
    std::int32_t pid;
    std::int32_t tid;
    std::uint32_t cpu;
    std::uint64_t tsc;
  };

  explicit ToyFile(const Scenario& scenario) : scenario_{scenario} {}

  void name(Moment at, const std::string& name);
  void map(Moment at, std::uint64_t address, const std::string& path);
  void map_kernel(std::uint64_t address);
  void patch_kernel(std::uint64_t address, char before, char after);
  void add_kernel_code(std::uint64_t address, std::string code);
  void name_region(const std::string& name);
  void add_region_call(Moment start, std::uint64_t end_tsc);
  void start_trace(Moment at);
  void switch_out(Moment at, Moment next);
  void switch_in(Moment at, Moment previous);
  void exit(Moment at);
  void truncation(Moment at, std::uint64_t trace_size);
  void sample(Moment at, std::uint64_t ip, std::string trace);
  void trace(Moment at, std::uint32_t buffer, std::uint64_t offset, std::string bytes);
  void set_filter(std::string text) { filter_ = std::move(text); }

  [[nodiscard]] std::string bytes() const;

 private:
  struct Event;
  [[nodiscard]] bool per_cpu() const { return scenario_.switches != trace::SwitchSource::none; }
  [[nodiscard]] std::vector<Event> events() const;
  [[nodiscard]] std::string trace_info() const;
  [[nodiscard]] std::string pipe_bytes() const;
  [[nodiscard]] std::string fields(Moment at) const;
  void add(std::uint32_t type, std::uint16_t misc, const std::string& body, Moment at);

  Scenario scenario_;
  std::string filter_;
  std::string records_;
  std::vector<std::uint64_t> trace_offsets_;
};

}  // namespace hodo::test
