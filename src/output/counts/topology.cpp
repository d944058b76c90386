#include "output/counts/topology.hpp"

#include <fmt/format.h>

#include "base/io/procfs.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/ranges.hpp"

namespace hodo::output {
namespace {

using CpuSets = std::vector<std::vector<int>>;

std::string cache_name(const events::Cache& cache) {
  using enum events::Cache::Holds;
  return fmt::format("L{}{}", cache.level, cache.holds == data ? "d" : cache.holds == instructions ? "i" : "");
}

std::string cpu_ranges(const std::vector<int>& cpus) { return fmt::format("{}", fmt::join(ranges_of(cpus), ",")); }

void write_part(Output& out, const std::string& heading, const CpuSets& sets) {
  std::string text;
  for (const auto& cpus : sets) text += fmt::format("({}) ", cpu_ranges(cpus));
  out.print("{}\n  CPUs ", heading);
  append_wrapped(out, text, 7, out.terminal_width());
  out.append('\n');
}

void write_numbers(JsonWriter& json, const std::vector<int>& numbers) {
  json.begin_array();
  for (const int number : numbers) json.value(number);
  json.end();
}

void write_cpu_sets(JsonWriter& json, std::string_view name, const CpuSets& sets) {
  json.begin_array(name);
  for (const auto& cpus : sets) write_numbers(json, cpus);
  json.end();
}

}  // namespace

void write_topology_text(Output& out, const events::Machine& machine, const events::MachineParts& parts) {
  const events::Topology& topology = machine.topology();
  const std::string name = cpu_model_name();
  out.print("{}{}{}\n{}, {}, {}\n\n", printable(name), name.empty() ? "" : ", ", machine.cpu_id().text(),
            counted(parts.sockets.size(), "socket"), counted(static_cast<std::uint64_t>(topology.cores), "core"),
            counted(topology.cpus.size(), "CPU"));
  for (const auto& [id, cores] : parts.sockets)
    write_part(out, fmt::format("Socket S{}: {}", id, counted(cores.size(), "core")), cores);
  for (const events::Cache& cache : parts.caches) {
    write_part(
        out,
        fmt::format("Cache {}: {} of {}, {}, lines of {} B", cache_name(cache), cache.sharers.size(),
                    size_text(cache.bytes), counted(static_cast<std::uint64_t>(cache.ways), "way"), cache.line_bytes),
        cache.sharers);
  }
  for (const events::MemoryNode& node : parts.nodes) {
    write_part(out,
               fmt::format("Memory M{}: {}, {} free, distances {}", node.id, size_text(node.total_bytes),
                           size_text(node.free_bytes), fmt::join(node.distances, " ")),
               {node.cpus});
  }
}

void write_topology_json(Output& out, const events::Machine& machine, const events::MachineParts& parts) {
  JsonWriter json{out};
  json.begin_result().field("cpu", machine.cpu_id().text()).field("name", cpu_model_name()).begin_array("sockets");
  for (const auto& [id, cores] : parts.sockets) {
    write_cpu_sets(json.begin_object().field("id", id), "cores", cores);
    json.end();
  }
  json.end().begin_array("caches");
  for (const events::Cache& cache : parts.caches) {
    json.begin_object().field("name", cache_name(cache)).field("level", cache.level).field("bytes", cache.bytes);
    write_cpu_sets(json.field("ways", cache.ways).field("line_bytes", cache.line_bytes), "cpus", cache.sharers);
    json.end();
  }
  json.end().begin_array("nodes");
  for (const events::MemoryNode& node : parts.nodes) {
    json.begin_object().field("id", node.id).field("bytes", node.total_bytes).field("free_bytes", node.free_bytes);
    write_numbers(json.key("cpus"), node.cpus);
    write_numbers(json.key("distances"), node.distances);
    json.end();
  }
  json.end().end_result({});
}

void write_topology_csv(Output& out, const events::MachineParts& parts) {
  Table table{{{"kind"}, {"name"}, {"bytes"}, {"cpus"}}};
  for (const auto& [id, cores] : parts.sockets) {
    for (const auto& cpus : cores) table.add_row({"core", fmt::format("S{}", id), "", cpu_ranges(cpus)});
  }
  for (const events::Cache& cache : parts.caches) {
    for (const auto& cpus : cache.sharers)
      table.add_row({"cache", cache_name(cache), std::to_string(cache.bytes), cpu_ranges(cpus)});
  }
  for (const events::MemoryNode& node : parts.nodes)
    table.add_row({"memory", fmt::format("M{}", node.id), std::to_string(node.total_bytes), cpu_ranges(node.cpus)});
  table.write_csv(out);
}

}  // namespace hodo::output
