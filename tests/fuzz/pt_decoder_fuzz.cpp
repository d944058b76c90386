// The first byte picks the settings, the next 64 are the code, and the rest is the trace.

#include <cstdint>
#include <cstdlib>

#include "trace/flow/summarize.hpp"
#include "trace/summary/dump.hpp"

namespace {

using namespace hodo;

/// The same code in every page, so that most addresses lead somewhere.
class CodeEverywhere final : public pt::CodeSource {
 public:
  explicit CodeEverywhere(Bytes code) : code_{code} {}

  [[nodiscard]] std::optional<pt::CodeRegion> region_at(pt::Address address) const override {
    return pt::CodeRegion{0, address & ~pt::Address{0xfff}, code_};
  }
  [[nodiscard]] pt::FunctionName function_at(pt::Address address) const override {
    return {"", "code", address & ~pt::Address{15}, address & 0x30};
  }

 private:
  Bytes code_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t code_size = 64;
  if (size <= 1 + code_size) return 0;
  const Bytes input = std::as_bytes(std::span{data, size});
  const CodeEverywhere code{input.subspan(1, code_size)};
  const unsigned settings = data[0];
  const pt::Config config{.timing = {true, 100, 3, static_cast<std::uint8_t>(settings & 8 ? 10 : 3), 24},
                          .detail = static_cast<pt::Detail>((settings >> 4) % 3),
                          .branches = (settings & 1) == 0,
                          .return_compression = (settings & 2) == 0,
                          .resume_at_targets = (settings & 4) == 0};
  const pt::Trace trace{.config = config, .streams = {{.pieces = {input.subspan(1 + code_size)}}}};

  // The profile walks the graph of blocks, and the list of addresses goes by paths.
  const trace::BareTrace bare{trace, code};
  const trace::Summary summary = trace::summarize(bare, {.segment_size = 32});
  const trace::Summary listed = trace::summarize(
      bare, {.detail = trace::SummaryOptions::Detail::addresses, .segment_size = 32, .write = [](std::string_view) {}});
  if (listed.instructions != summary.instructions || listed.errors != summary.errors) std::abort();
  Ledger ledger;
  summary.add_warnings(ledger);
  trace::dump_packets(trace, 1, [](std::string_view) {}, ledger);
  return 0;
}
