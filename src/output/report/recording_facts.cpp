#include "output/report/recording_facts.hpp"

#include <fmt/format.h>

#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::output {
namespace {

std::string sampling_text(const perfdata::Event& event) {
  const auto& attr = event.attr;
  auto text = fmt::format("{}: type {}, config {:#x}, {} {}", event.name, attr.type, attr.config,
                          attr.freq ? "frequency" : "period", attr.sample_period);
  if (event.has(PERF_SAMPLE_CALLCHAIN)) text += ", call chains";
  if (event.has(PERF_SAMPLE_STACK_USER)) text += fmt::format(", {} bytes of stack", attr.sample_stack_user);
  if (event.has(PERF_SAMPLE_BRANCH_STACK)) text += ", branch stacks";
  if (attr.exclude_kernel) text += ", no kernel";
  if (attr.exclude_user) text += ", no user mode";
  return text;
}

std::string seconds_text(Timestamp time) {
  return fmt::format("{}.{:09}", raw(time) / 1'000'000'000, raw(time) % 1'000'000'000);
}

/// How often and how long each set of a programmed recording ran, and what its counters counted.
void add_sampling_totals(const perfdata::Header& header, Facts& facts) {
  std::size_t counter = 0;
  for (const auto& [key, value] : header.metadata) {
    const auto parts = split(value, "\t");
    const auto number = [&](std::size_t part) { return parse_unsigned(parts[part]).value_or(0); };
    if (key == "set_total" && parts.size() >= 3) {
      facts.emplace_back(fmt::format("set_{}", number(0)), fmt::format("{}, {}", counted(number(1), "turn"),
                                                                       duration_text(static_cast<double>(number(2)))));
    } else if (key == "counter_total" && parts.size() >= 6) {
      facts.emplace_back(
          fmt::format("counter_{}", counter++),
          fmt::format("{} in set {}: counted {}, sampled {}, uncovered {}, scaled {}", parts[1], number(0),
                      with_commas(number(2)), with_commas(number(3)), with_commas(number(4)), with_commas(number(5))));
    }
  }
}

}  // namespace

Facts recording_facts(const perfdata::Recording& recording) {
  const auto& header = recording.header();
  Facts facts;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) facts.emplace_back(name, value);
  };
  add("file", recording.name());
  add("format", fmt::format("{} mode, {}-endian{}", header.pipe_mode ? "pipe" : "file",
                            header.big_endian ? "big" : "little", header.compressed ? ", compressed" : ""));
  add("recorder_version", header.tool_version);
  add("command_line", fmt::format("{}", fmt::join(header.command_line, " ")));
  add("hostname", header.host_name);
  add("os_release", header.os_release);
  add("arch", header.arch);
  add("cpu", header.cpu_description);
  add("cpuid", header.cpu_id);
  if (header.cpus_online > 0) add("cpus", fmt::format("{} online of {}", header.cpus_online, header.cpus_available));
  if (header.memory_kib > 0) add("memory", size_text(header.memory_kib * 1024));
  for (const auto& event : recording.events().all()) add(fmt::format("event_{}", raw(event.id)), sampling_text(event));
  add_sampling_totals(header, facts);
  if (const auto& index = recording.index(); index.first_sample_time < index.last_sample_time) {
    add("first_sample", seconds_text(index.first_sample_time));
    add("last_sample", seconds_text(index.last_sample_time));
    add("duration", duration_text(static_cast<double>(index.last_sample_time - index.first_sample_time)));
  }
  return facts;
}

Facts facts_as_perfs(const perfdata::Recording& recording) {
  const auto& header = recording.header();
  Facts facts{{"hostname ", header.host_name},
              {"os release ", header.os_release},
              {"perf version ", header.tool_version},
              {"arch ", header.arch},
              {"nrcpus online ", std::to_string(header.cpus_online)},
              {"nrcpus avail ", std::to_string(header.cpus_available)},
              {"cpudesc ", header.cpu_description},
              {"cpuid ", header.cpu_id},
              {"total memory ", fmt::format("{} kB", header.memory_kib)},
              {"cmdline ", fmt::format("{} ", fmt::join(header.command_line, " "))}};
  std::erase_if(
      facts, [](const auto& fact) { return trim(fact.second).empty() || fact.second == "0" || fact.second == "0 kB"; });
  for (const auto& event : recording.events().all()) {
    facts.emplace_back(
        "event ",
        fmt::format("name = {}, type = {}, config = {:#x}, {{ sample_period, sample_freq }} = {}, freq = {}",
                    event.name, event.attr.type, event.attr.config, event.attr.sample_period, event.attr.freq + 0));
  }
  const auto& index = recording.index();
  const auto microseconds = [](Timestamp time) {
    return fmt::format("{}.{:06}", raw(time) / 1'000'000'000, raw(time) % 1'000'000'000 / 1000);
  };
  facts.emplace_back("time of first sample ", microseconds(index.first_sample_time));
  facts.emplace_back("time of last sample ", microseconds(index.last_sample_time));
  facts.emplace_back(
      "sample duration ",
      fmt::format("{:10.3f} ms", static_cast<double>(index.last_sample_time - index.first_sample_time) / 1e6));
  return facts;
}

}  // namespace hodo::output
