// What LIKWID says of the machine, and its calls that pin threads and place memory.
#include <fmt/format.h>
#include <hodo-compat/likwid.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "compat/likwid/groups.hpp"
#include "compat/machine/host.hpp"
#include "kernel/cpu_expression.hpp"
#include "kernel/system.hpp"

CpuInfo cpuid_info;
CpuTopology cpuid_topology;
NumaTopology numa_info;

namespace hodo::likwid {
namespace {

std::uint32_t count(const auto& list) { return static_cast<std::uint32_t>(list.size()); }
std::uint32_t word(int number) { return static_cast<std::uint32_t>(number); }

/// Owns what LIKWID's structures point to.
class Description {
 public:
  Description() {
    describe_cpu();
    describe_topology();
    for (events::MemoryNode& node : host_.parts.nodes) {
      nodes_.push_back({word(node.id), node.total_bytes >> 10, node.free_bytes >> 10, count(node.cpus),
                        reinterpret_cast<std::uint32_t*>(node.cpus.data()), count(node.distances),
                        reinterpret_cast<std::uint32_t*>(node.distances.data())});
    }
    numa_info = {count(nodes_), nodes_.data()};
    describe_domains();
  }

  AffinityDomains domains{};

 private:
  void describe_cpu() {
    const events::CpuId& cpu = host_.cpu;
    char* title = (host_.core_title.empty() ? host_.name : host_.core_title).data();
    cpuid_info = {.family = cpu.family,
                  .model = cpu.model,
                  .stepping = cpu.stepping,
                  .vendor = cpu.is_arm() ? cpu.family : 0,
                  .part = cpu.is_arm() ? cpu.model : 0,
                  .clock = timer_getCpuClock(),
                  .osname = host_.name.data(),
                  .name = title,
                  .short_name = title,
                  .features = &host_.name[host_.name.size()],
                  .isIntel = cpu.is_intel() ? 1 : 0,
                  .perf_num_ctr = word(compat::general_counter_count()),
                  .perf_num_fixed_ctr = events::fixed_counter_count().value_or(0)};
    if (utsname system{}; ::uname(&system) == 0)
      std::string_view{system.machine}.copy(cpuid_info.architecture, sizeof cpuid_info.architecture - 1);
  }

  void describe_topology() {
    const events::Topology& topology = host_.topology;
    std::map<std::tuple<int, int, int>, std::uint32_t> threads_of_core;
    std::set<std::pair<int, int>> dies;
    for (const auto& [cpu, core, die, socket] : topology.cpus) {
      threads_.push_back({threads_of_core[{socket, die, core}]++, word(core), word(socket), word(cpu), word(die),
                          is_allowed(cpu) ? 1U : 0U});
      dies.insert({socket, die});
    }
    for (const events::Cache& cache : host_.parts.caches) {
      if (cache.holds == events::Cache::Holds::instructions) continue;
      const auto bytes = static_cast<std::uint32_t>(cache.bytes);
      caches_.push_back({word(cache.level), cache.holds == events::Cache::Holds::data ? DATACACHE : UNIFIEDCACHE,
                         word(cache.ways), bytes / word(std::max(cache.ways * cache.line_bytes, 1)),
                         word(cache.line_bytes), bytes, count(cache.sharers.front())});
    }
    cpuid_topology = {count(threads_),
                      count(allowed_),
                      word(topology.sockets),
                      count(dies),
                      word(topology.cores / topology.sockets),
                      word(topology.threads_per_core),
                      count(caches_),
                      threads_.data(),
                      caches_.data()};
  }

  [[nodiscard]] bool is_allowed(int cpu) const { return std::ranges::count(allowed_, cpu) != 0; }

  /// A core's CPUs are neighbours in its list.
  void add_domain(std::string name, const auto& holds) {
    DomainText& text = texts_.emplace_back(DomainText{std::move(name)});
    std::uint32_t cores = 0;
    for (const events::Socket& socket : host_.parts.sockets) {
      for (const std::vector<int>& core : socket.cores) {
        const std::size_t before = text.cpus.size();
        std::ranges::copy_if(core, std::back_inserter(text.cpus),
                             [&](int cpu) { return is_allowed(cpu) && holds(socket.id, cpu); });
        cores += text.cpus.size() != before ? 1U : 0U;
      }
    }
    text.tag = {-1, static_cast<int>(text.name.size()), reinterpret_cast<unsigned char*>(text.name.data())};
    domains_.push_back({&text.tag, count(text.cpus), cores, text.cpus.data()});
  }

  void describe_domains() {
    const auto among = [](const std::vector<int>& cpus) {
      return [&](int, int cpu) { return std::ranges::count(cpus, cpu) != 0; };
    };
    const auto& [sockets, caches, nodes] = host_.parts;
    const auto last_level = caches.empty() ? std::vector<std::vector<int>>{} : caches.back().sharers;
    add_domain("N", among(allowed_));
    for (const events::Socket& socket : sockets)
      add_domain(fmt::format("S{}", socket.id), [&](int id, int) { return id == socket.id; });
    for (std::size_t index = 0; index < last_level.size(); ++index)
      add_domain(fmt::format("C{}", index), among(last_level[index]));
    for (const events::MemoryNode& node : nodes) add_domain(fmt::format("M{}", node.id), among(node.cpus));
    const std::uint32_t per_cache = last_level.empty() ? 0 : count(last_level.front());
    domains = {count(sockets),
               count(nodes),
               count(threads_) / cpuid_topology.numSockets,
               count(last_level),
               per_cache / cpuid_topology.numThreadsPerCore,
               per_cache,
               count(domains_),
               domains_.data()};
  }

  struct DomainText {
    std::string name;
    std::vector<int> cpus;
    tagbstring tag;
  };

  compat::Host host_ = compat::host();
  std::vector<int> allowed_ = kernel::allowed_cpus();
  std::vector<HWThread> threads_;
  std::vector<CacheLevel> caches_;
  std::vector<NumaNode> nodes_;
  std::deque<DomainText> texts_;
  std::vector<AffinityDomain> domains_;
};

Description* description() {
  return or_else<Description*>(nullptr, [] {
    static auto* made = new Description;
    return made;
  });
}

bool pin_to(std::span<const int> cpus) {
  return or_else(false, [&] {
    cpu_set_t set{};
    for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &set);
    if (::sched_setaffinity(0, sizeof set, &set) != 0)
      throw system_error(fmt::format("cannot pin to CPU {}", fmt::join(cpus, ",")), errno);
    return true;
  });
}

using NodeMask = std::array<unsigned long, 16>;
constexpr std::size_t mask_bits = sizeof(NodeMask) * 8;

NodeMask nodes_where(const auto& holds) {
  NodeMask mask{};
  for (const events::MemoryNode& node : compat::host().parts.nodes) {
    if (holds(node)) mask.at(static_cast<std::size_t>(node.id) / 64) |= 1UL << node.id % 64;
  }
  return mask;
}

void set_memory_policy(int mode, const int* cpus, int size) {
  or_else(0, [&] {
    const NodeMask mask = nodes_where([&](const auto& node) {
      return std::find_first_of(cpus, cpus + size, node.cpus.begin(), node.cpus.end()) != cpus + size;
    });
    if (::syscall(SYS_set_mempolicy, mode, mask.data(), mask_bits) != 0)
      throw system_error("cannot place memory", errno);
    return 0;
  });
}

int fill_numbers(const std::vector<int>& numbers, int* out, int room) {
  const int filled = std::clamp(static_cast<int>(numbers.size()), 0, std::max(room, 0));
  std::copy_n(numbers.begin(), filled, out);
  return filled;
}

int fill_ids(const char* text, const auto& known, const char* noun, int* out, int room) {
  return or_else(-EINVAL, [&] {
    const auto numbers = parse_number_list(text);
    if (!numbers) throw Error{fmt::format("'{}' is no list of numbers", text), ""};
    for (const int id : *numbers) {
      if (std::ranges::none_of(known, [&](const auto& one) { return one.id == id; })) refuse_number(id, noun);
    }
    return fill_numbers(*numbers, out, room);
  });
}

}  // namespace
}  // namespace hodo::likwid

using namespace hodo::likwid;

int topology_init() { return description() != nullptr ? 0 : -EIO; }
int numa_init() { return topology_init(); }
void affinity_init() { topology_init(); }
void topology_finalize() {}
void numa_finalize() {}
void affinity_finalize() {}

CpuInfo_t get_cpuInfo() { return description() != nullptr ? &cpuid_info : nullptr; }
CpuTopology_t get_cpuTopology() { return description() != nullptr ? &cpuid_topology : nullptr; }
NumaTopology_t get_numaTopology() { return description() != nullptr ? &numa_info : nullptr; }
AffinityDomains_t get_affinityDomains() { return description() != nullptr ? &description()->domains : nullptr; }
int likwid_getNumberOfNodes() { return description() != nullptr ? static_cast<int>(numa_info.numberOfNodes) : 0; }

int likwid_pinThread(int cpu) { return pin_to({&cpu, 1}) ? 1 : 0; }
int likwid_pinProcess(int cpu) { return likwid_pinThread(cpu); }
void affinity_pinThread(int cpu) { likwid_pinThread(cpu); }
void affinity_pinProcess(int cpu) { likwid_pinThread(cpu); }
void affinity_pinProcesses(int count, const int* cpus) { pin_to({cpus, static_cast<std::size_t>(std::max(count, 0))}); }
int likwid_getProcessorId() { return ::sched_getcpu(); }
int affinity_threadGetProcessorId() { return ::sched_getcpu(); }
int affinity_processGetProcessorId() { return ::sched_getcpu(); }

void numa_setInterleaved(const int* cpus, int count) { set_memory_policy(MPOL_INTERLEAVE, cpus, count); }
void numa_setMembind(const int* cpus, int count) { set_memory_policy(MPOL_BIND, cpus, count); }

void numa_membind(void* memory, size_t size, int node) {
  or_else(0, [&] {
    const NodeMask mask = nodes_where([&](const auto& one) { return one.id == node; });
    if (::syscall(SYS_mbind, memory, size, MPOL_BIND, mask.data(), mask_bits, 0) != 0)
      throw hodo::system_error("cannot place memory", errno);
    return 0;
  });
}

int cpustr_to_cpulist(const char* text, int* cpus, int room) {
  return or_else(-EINVAL, [&] { return fill_numbers(hodo::kernel::parse_cpu_expression(text), cpus, room); });
}

int nodestr_to_nodelist(const char* text, int* nodes, int room) {
  return fill_ids(text, hodo::compat::host().parts.nodes, "memory node", nodes, room);
}

int sockstr_to_socklist(const char* text, int* sockets, int room) {
  return fill_ids(text, hodo::compat::host().parts.sockets, "socket", sockets, room);
}
