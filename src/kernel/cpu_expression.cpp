#include "kernel/cpu_expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

class CpuExpression {
 public:
  explicit CpuExpression(std::string_view text) : text_{text} {}

  std::vector<int> parse() && {
    require(!text_.empty() && !text_.ends_with('@'), "a part is empty");
    for (const std::string_view part : split(text_, "@")) add(split(part, ":"));
    return std::move(cpus_);
  }

 private:
  void require(bool holds, const std::string& cause) const {
    if (!holds)
      throw UsageError{fmt::format("bad CPUs '{}'", text_), cause,
                       fmt::format("choose among {}, or write N:0-1, S0:0-1 or E:N:2", fmt::join(allowed_, ","))};
  }

  [[nodiscard]] std::vector<int> sharers_of_last_cache(std::uint64_t number) const {
    std::set<std::vector<int>> caches;
    for (const int cpu : allowed_) {
      std::vector<int> last{cpu};
      for (int index = 0; const auto sharers = read_cpu_list(
                              fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}/shared_cpu_list", cpu, index));
           ++index)
        last = *sharers;
      caches.insert(last);
    }
    return number < caches.size() ? *std::next(caches.begin(), static_cast<std::ptrdiff_t>(number))
                                  : std::vector<int>{};
  }

  /// One CPU of each domain of a kind in turn.
  void scatter(std::string_view name) {
    std::vector<std::vector<int>> domains;
    const bool is_one = name == "N" || name.size() > 1;
    constexpr std::size_t most_domains = 256;
    for (std::size_t number = 0, seen = 0; number < (is_one ? 1 : most_domains) && seen < allowed_.size(); ++number)
      seen += domains
                  .emplace_back(
                      domain(is_one ? std::string{name} : fmt::format("{}{}", name, number), /*is_by_core=*/false))
                  .size();
    const std::size_t before = cpus_.size();
    for (std::size_t place = 0; place < allowed_.size(); ++place) {
      for (const auto& cpus : domains) {
        if (place < cpus.size()) cpus_.push_back(cpus[place]);
      }
    }
    require(cpus_.size() > before, "the domain has no CPUs");
  }

  [[nodiscard]] std::vector<int> domain(std::string_view name, bool is_by_core) const {
    const auto number = parse_unsigned(name.substr(1));
    require(name == "N" || (number && (name[0] == 'S' || name[0] == 'M' || name[0] == 'C')),
            fmt::format("there is no domain '{}'", name));
    const auto members = name[0] == 'C'
                             ? sharers_of_last_cache(*number)
                             : read_cpu_list(fmt::format("/sys/devices/system/node/node{}/cpulist", number.value_or(0)))
                                   .value_or(std::vector<int>{});
    std::map<std::tuple<int, int, int>, int> seen_in_core;
    std::vector<std::tuple<int, std::tuple<int, int, int>, int>> ranked;
    for (const int cpu : allowed_) {
      const auto [socket, die, core] = locate_cpu(cpu);
      if (name[0] == 'S' ? static_cast<std::uint64_t>(socket) != number
                         : name[0] != 'N' && std::ranges::count(members, cpu) == 0)
        continue;
      ranked.emplace_back(is_by_core ? 0 : seen_in_core[{socket, die, core}]++, std::tuple{socket, die, core}, cpu);
    }
    std::ranges::sort(ranked);
    std::vector<int> cpus(ranked.size());
    std::ranges::transform(ranked, cpus.begin(), [](const auto& entry) { return std::get<2>(entry); });
    return cpus;
  }

  void add_from(const std::vector<int>& cpus, std::uint64_t place) {
    require(place < cpus.size(), fmt::format("the domain has only {} CPUs", cpus.size()));
    cpus_.push_back(cpus[place]);
  }

  void add(std::vector<std::string_view> words) {
    // "Logical" numbers are places in a domain, as all here are.
    if (words.size() == 2 && words[0] == "L") words[0] = "N";
    if (words.size() == 3 && words[0] == "L") words.erase(words.begin());
    if (words.size() == 2 && words[1] == "scatter") return scatter(words[0]);
    if ((words.size() == 3 || words.size() == 5) && words[0] == "E") {
      const auto number = [&](std::size_t index) {
        return index < words.size() ? std::min<std::uint64_t>(parse_unsigned(words[index]).value_or(0), 1 << 16) : 1;
      };
      require(number(2) != 0 && number(3) != 0 && number(4) >= number(3),
              "its numbers must be above 0, and the stride no less than the chunk");
      const auto cpus = domain(words[1], /*is_by_core=*/true);
      for (std::uint64_t index = 0; index < number(2); ++index)
        add_from(cpus, index / number(3) * number(4) + index % number(3));
      return;
    }
    const auto numbers = words.size() == 1 || words.size() == 2 ? parse_number_list(words.back()) : std::nullopt;
    require(numbers && !numbers->empty(), "it has no list of numbers");
    const auto cpus = words.size() == 2 ? domain(words[0], /*is_by_core=*/false) : allowed_;
    for (const int number : *numbers) {
      require(words.size() == 2 || std::ranges::count(cpus, number) != 0,
              fmt::format("CPU {} is absent, offline or not allowed", number));
      words.size() == 2 ? add_from(cpus, static_cast<std::uint64_t>(number)) : cpus_.push_back(number);
    }
  }

  std::string_view text_;
  std::vector<int> allowed_ = allowed_cpus();
  std::vector<int> cpus_;
};

}  // namespace

std::vector<int> parse_cpu_expression(std::string_view text) { return CpuExpression{text}.parse(); }

}  // namespace hodo::kernel
