#include "probes/probe_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/text.hpp"
#include "recorder/system_calls.hpp"

namespace hodo::probes {
namespace {

UsageError bad_probe(std::string_view text, const std::string& cause) {
  return {fmt::format("bad probe '{}'", text), cause,
          "write FUNCTION, FUNCTION@BINARY, sdt:PROVIDER:BEGIN,END, syscalls or syscalls:NAMES"};
}

/// DTrace's "query-start" is stored as "query__start".
std::string stored_sdt_name(std::string_view typed) { return fmt::format("{}", fmt::join(split(typed, "-"), "__")); }

/// Reports show some of a library's functions with their versions, as "fopen@@GLIBC_2.2.5". All versions are probed.
std::string without_version(std::string text) {
  const std::size_t at = text.find('@');
  const std::size_t start = text.find_first_not_of('@', at);
  if (start == std::string::npos) return text;
  const std::string version = text.substr(start, text.find('@', start) - start);
  const bool is_version = version.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.") == std::string::npos &&
                          version.find('_') != std::string::npos &&
                          (version.find('.') != std::string::npos || version.ends_with("_PRIVATE") || start > at + 1);
  return is_version ? text.erase(at, start + version.size() - at) : text;
}

class Planner {
 public:
  explicit Planner(Images& images) : images_{images} {}

  void add(const std::string& text) {
    if (text == "syscalls" || text.starts_with("syscalls:")) return add_system_calls(text);
    const std::size_t at = text.find('@');
    const std::string name{trim(std::string_view{text}.substr(0, at))};
    if (name.empty() || at + 1 == text.size()) throw bad_probe(text, "a name is missing");
    const Image* image = at == std::string::npos ? nullptr : &images_.named(text.substr(at + 1));
    name.starts_with("sdt:") ? add_pair(name, image) : add_function(name, image);
  }

  ProbePlan finish() && {
    auto& sites = plan_.sites;
    const auto add_catch = [&](const Image& image) {
      for (const symbols::Symbol* symbol : image.binary->symbols_named("__cxa_begin_catch")) {
        if (const auto offset = image.binary->offset_of(ElfAddress{symbol->start}))
          sites.push_back({&image, *offset, Role::caught});
      }
      return false;
    };
    if (std::ranges::any_of(sites, &Site::enters_frame))
      static_cast<void>(images_.find(add_catch, /*only_libraries_of_cpp=*/true));
    const auto key = [](const Site& site) {
      return std::tuple{site.image->file.get(), site.offset, site.role, site.region};
    };
    std::ranges::sort(sites, {}, key);
    sites.erase(std::ranges::unique(sites, {}, key).begin(), sites.end());
    if (!wants_all_system_calls_) plan_.system_call_filter = fmt::format("{}", fmt::join(conditions_, " || "));
    return std::move(plan_);
  }

 private:
  /// With no `image`, the first in which `add` finds something.
  const Image* search(const Image* image, const std::function<bool(const Image&)>& add) {
    return image == nullptr ? images_.find(add) : add(*image) ? image : nullptr;
  }

  static std::string place_text(const Image* image) {
    return image != nullptr ? fmt::format("'{}'", image->path) : "the program or its libraries";
  }

  void add_system_calls(std::string_view text) {
    const auto names =
        split(text.substr(text.find_first_of(':') == std::string_view::npos ? text.size() : text.find(':')), ":, ");
    plan_.has_system_calls = true;
    wants_all_system_calls_ |= names.empty();
    for (const std::string_view name : names) {
      const auto number = recorder::system_call_number(to_lower(name));
      if (!number) throw bad_probe(text, fmt::format("there is no system call '{}'", name));
      conditions_.push_back(fmt::format("id == {}", *number));
    }
  }

  void add_pair(const std::string& text, const Image* image) {
    const auto parts = split(text, ":,");
    if (parts.size() != 4 || stored_sdt_name(parts[2]) == stored_sdt_name(parts[3]))
      throw bad_probe(text, "it needs a provider and two different probes");
    const RegionIndex region = plan_.regions.intern(text);
    std::set<std::string> known;
    const auto add_sites = [&](const Image& candidate) {
      std::vector<Site> sites;
      for (const SdtProbe& probe : sdt_probes(candidate)) {
        known.insert(fmt::format("{}:{}", probe.provider, probe.name));
        const auto offset = candidate.binary->offset_of(probe.address);
        const bool begins = probe.name == stored_sdt_name(parts[2]);
        if (!offset || probe.provider != parts[1] || !(begins || probe.name == stored_sdt_name(parts[3]))) continue;
        const auto semaphore = raw(probe.semaphore) != 0 ? candidate.binary->offset_of(probe.semaphore) : std::nullopt;
        sites.push_back(
            {&candidate, *offset, begins ? Role::begin : Role::end, region, semaphore.value_or(FileOffset{})});
      }
      if (std::ranges::all_of(sites, &Site::starts_call) || std::ranges::none_of(sites, &Site::starts_call))
        return false;
      plan_.sites.insert(plan_.sites.end(), sites.begin(), sites.end());
      return true;
    };
    if (search(image, add_sites) != nullptr) return;
    const std::string missing = fmt::format(
        "{}:{}", parts[1],
        stored_sdt_name(parts[known.contains(fmt::format("{}:{}", parts[1], stored_sdt_name(parts[2]))) ? 3 : 2]));
    const auto near = closest_names(missing, std::vector<std::string>{known.begin(), known.end()});
    throw Error{fmt::format("cannot probe '{}'", text),
                fmt::format("there is no USDT probe '{}' in {}", missing, place_text(image)),
                near.empty() ? "'readelf -n BINARY' lists them; name the file as in sdt:PROVIDER:BEGIN,END@BINARY"
                             : fmt::format("did you mean {}?", fmt::join(near, " or "))};
  }

  void add_function(const std::string& name, const Image* image) {
    const RegionIndex region = plan_.regions.intern(name);
    const Image* first = nullptr;
    const Image* found = search(image, [&](const Image& candidate) {
      if (first == nullptr) first = &candidate;
      const auto sites = function_sites(candidate, name, region);
      plan_.sites.insert(plan_.sites.end(), sites.begin(), sites.end());
      return !sites.empty();
    });
    const Image* home = found != nullptr ? found : first;
    const std::uint64_t inlined = home != nullptr ? home->binary->count_inlined(name) : 0;
    const auto failure = fmt::format("cannot probe '{}'", name);
    if (found == nullptr && inlined != 0)
      throw Error{failure, "it was inlined wherever it is called",
                  "probe a function that calls it, or mark it noinline"};
    if (found == nullptr) {
      throw Error{failure, fmt::format("there is no such function in {}", place_text(image)),
                  "use a name that 'hodo report' shows; for a file that is loaded later or run by a script, write "
                  "FUNCTION@BINARY"};
    }
    if (inlined == 0) return;
    plan_.ledger.add({"probe-inlined",
                      "'{subject}' was inlined in {count:place}, where its calls are not seen",
                      "probe a function that calls it, or mark it noinline",
                      {.subject = name, .count = inlined}});
  }

  Images& images_;
  ProbePlan plan_;
  std::vector<std::string> conditions_;
  bool wants_all_system_calls_ = false;
};

}  // namespace

ProbePlan ProbePlan::of(std::span<const std::string> probes, Images& images) {
  Planner planner{images};
  for (const std::string& text : probes) planner.add(without_version(text));
  return std::move(planner).finish();
}

std::vector<std::span<const Site>> ProbePlan::places() const {
  std::vector<std::span<const Site>> places;
  for (auto first = sites.begin(); first != sites.end();) {
    const auto last = std::find_if_not(first, sites.end(), [&](const Site& site) { return site.is_at(*first); });
    places.emplace_back(first, last);
    first = last;
  }
  return places;
}

void ProbePlan::fit_to_breakpoints(std::size_t most) {
  const std::size_t needed = places().size();
  const auto fits_without = [&](auto is_left_out) {
    if (places().size() > most) std::erase_if(sites, is_left_out);
    return places().size() <= most;
  };
  if (fits_without([](const Site& site) { return site.role == Role::caught; }) ||
      fits_without([](const Site& site) { return site.role == Role::after_call; }))
    return;
  constexpr auto remedy = "probe less, or run as root, who has no such limit";
  // Only its exits tell the calls of a function that begins with a loop from that loop's rounds.
  if (!fits_without([](const Site& site) { return !site.starts_call(); }) ||
      std::ranges::count(sites, Role::enter_or_loop, &Site::role) != 0)
    throw Error{"cannot set the probes",
                fmt::format("they need {} breakpoints, and the processor has {}", needed, most), remedy};
  for (Site& site : sites) site.role = Role::pass;
  ledger.add(
      {"probe-breakpoints",
       "calls are counted but not timed: their ends would need {count} breakpoints, and the processor has {total}",
       remedy,
       {.count = needed, .total = most}});
}

}  // namespace hodo::probes
