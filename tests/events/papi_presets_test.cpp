// Our presets beside PAPI's own definitions.
#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "base/text/text.hpp"
#include "events/described_machine.hpp"

namespace hodo::test {
namespace {

/// A factor for each raw code.
using RawSum = std::map<std::uint64_t, double>;

void add_scaled(RawSum& sum, const RawSum& part, double factor) {
  for (const auto& [code, times] : part) sum[code] += times * factor;
  std::erase_if(sum, [](const auto& term) { return term.second == 0; });
}

/// One event with several unit masks counts what the masks would, one by one.
RawSum by_single_masks(const RawSum& sum) {
  RawSum split;
  for (const auto& [code, factor] : sum) {
    const bool is_additive = (code & 0xff) == 0xc7 || (code & 0xff) == 0x03 || (code & 0xff) == 0x64;
    for (std::uint64_t mask = 0x100; mask <= 0x8000 && is_additive; mask <<= 1) {
      if ((code & mask) != 0) add_scaled(split, {{(code & ~0xff00ULL) | mask, 1}}, factor);
    }
    if (!is_additive) add_scaled(split, {{code, 1}}, factor);
  }
  return split;
}

RawSum raw_sum_of(const events::EncodedEvent& event) {
  RawSum sum;
  for (const auto& part : event.summands) sum[part.encodings.at(0).attr.config] += part.scale;
  if (!event.encodings.empty()) sum[event.encodings[0].attr.config] = 1;
  return sum;
}

/// `fields` are those of a line of papi_decode, without its quoted ones.
RawSum papis_sum(const std::vector<std::string_view>& fields, const events::Resolver& resolver) {
  const bool is_postfix = fields[1] == "DERIVED_POSTFIX";
  std::vector<RawSum> terms;
  for (const auto name : std::span{fields}.subspan(is_postfix ? 3 : 2))
    terms.push_back(raw_sum_of(resolver.resolve(name)));
  if (!is_postfix) {
    for (const RawSum& term : std::span{terms}.subspan(1))
      add_scaled(terms[0], term, fields[1] == "DERIVED_SUB" ? -1 : 1);
    return terms[0];
  }
  std::vector<RawSum> stack;  // A number is a factor of code 0.
  for (const auto word : split(fields[2], "|")) {
    if (word[0] == 'N' || parse_double(word)) {
      stack.push_back(word[0] == 'N' ? terms.at(*parse_unsigned(word.substr(1))) : RawSum{{0, *parse_double(word)}});
      continue;
    }
    RawSum right = std::move(stack.back());
    stack.pop_back();
    if (word == "*" && !right.contains(0)) std::swap(right, stack.back());
    if (word == "*") add_scaled(stack.back(), RawSum{stack.back()}, right.at(0) - 1);
    if (word != "*") add_scaled(stack.back(), right, word == "-" ? -1 : 1);
  }
  return stack.at(0);
}

TEST(PapiPresets, HavePapisEncodings) {
  const std::string decode = source_path("build/papi/bin/papi_decode");
  if (::access(decode.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
  const std::tuple<std::string_view, std::string_view, std::string_view> cpus[] = {
      // PAPI adds an event to itself for these, under two names.
      {skylake_x, "skx", "PAPI_L2_DCW PAPI_L2_TCW "},
      {"GenuineIntel-6-6A-6", "icx", ""},
      {sapphire_rapids, "spr", ""},
      {"AuthenticAMD-23-31-0", "amd64_fam17h_zen2", ""},
      {zen_3, "amd64_fam19h_zen3", ""},
      {"AuthenticAMD-25-11-1", "amd64_fam19h_zen4", ""}};
  for (const auto& [id, pmu, expected] : cpus) {
    const NamedMachine cpu{id};
    const std::string lines =
        shell(fmt::format(R"(LIBPFM_FORCE_PMU={} {} -a | sed -E '1d; s/"[^"]*"//g')", pmu, decode)).out;
    std::string differing;
    EXPECT_GE(split(lines, "\n").size(), 15U) << pmu;
    for (const auto line : split(lines, "\n")) {
      const auto fields = split(line, ",");
      const auto ours = cpu.resolver.resolve(fields[0]);
      if (ours.hardware_id || fields.size() == 2) continue;  // The kernel chooses the encoding, or PAPI has none.
      RawSum theirs;
      const std::string failure = error_of([&] { theirs = papis_sum(fields, cpu.resolver); });
      if (by_single_masks(raw_sum_of(ours)) != by_single_masks(theirs))
        differing += fmt::format("{} {}", fields[0], failure);
    }
    EXPECT_EQ(differing, expected) << pmu;
  }
}

}  // namespace
}  // namespace hodo::test
