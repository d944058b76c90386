#include "recorder/aux_plan.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"
#include "perfdata/format.hpp"

namespace hodo::recorder {
namespace {

/// A term, the capability that it needs, and the capability whose bits are its valid values.
struct TraceTerm {
  std::string_view name;
  std::string_view capability{};
  std::string_view valid_values{};
  std::uint64_t preferred = 0;
};

constexpr std::array trace_terms{
    TraceTerm{"pt", "", "", 1},
    TraceTerm{"branch", "", "", 1},
    TraceTerm{"tsc", "", "", 1},
    TraceTerm{"mtc", "mtc", "", 1},
    TraceTerm{"mtc_period", "mtc", "mtc_periods", 3},
    TraceTerm{"psb_period", "psb_cyc", "psb_periods", 3},
    TraceTerm{"cyc", "psb_cyc"},
    TraceTerm{"cyc_thresh", "psb_cyc", "cycle_thresholds"},
    TraceTerm{"ptw", "ptwrite"},
    TraceTerm{"fup_on_ptw", "ptwrite"},
    TraceTerm{"pwr_evt", "power_event_trace"},
    TraceTerm{"event", "event_trace"},
    TraceTerm{"notnt", "tnt_disable"},
};

std::uint64_t trace_capability(const events::Pmu& pmu, std::string_view name) {
  return parse_hex(pmu.attribute(fmt::format("caps/{}", name)).value_or("")).value_or(0);
}

std::uint64_t trace_attribute(const events::Pmu& pmu, std::string_view name) {
  return parse_unsigned(pmu.attribute(name).value_or("")).value_or(0);
}

std::uint64_t term_mask(const events::Pmu& pmu, std::string_view term) {
  return pmu.format(term).value_or(events::FormatField{}).mask;
}

/// The highest valid value up to `preferred`, or else the lowest.
std::uint64_t nearest_valid(std::uint64_t valid, std::uint64_t preferred) {
  const std::uint64_t up_to_it = valid & ((std::uint64_t{2} << preferred) - 1);
  if (up_to_it != 0) return static_cast<std::uint64_t>(std::bit_width(up_to_it)) - 1;
  return valid != 0 ? static_cast<std::uint64_t>(std::countr_zero(valid)) : 0;
}

std::string values_text(std::uint64_t valid) {
  std::vector<int> values;
  for (; valid != 0; valid &= valid - 1) values.push_back(std::countr_zero(valid));
  return fmt::format("{}", fmt::join(values, ", "));
}

void settle_term(const TraceTerm& term, const events::Pmu& pmu, const events::EncodedEvent& event,
                 perf_event_attr& attr) {
  const auto field = pmu.format(term.name);
  if (!field) return;
  const bool available = term.capability.empty() || trace_capability(pmu, term.capability) != 0;
  const std::uint64_t valid = term.valid_values.empty() ? 3 : trace_capability(pmu, term.valid_values);
  if ((event.encodings[0].typed_config_bits & field->mask) == 0) {
    if (available && term.preferred != 0) field->store(nearest_valid(valid, term.preferred), attr);
    return;
  }
  const std::uint64_t value = field->load(attr);
  if (value == 0 || (available && value < 64 && (valid >> value & 1) != 0)) return;
  const auto failure = fmt::format("cannot record '{}'", event.name);
  if (!available) throw Error{failure, fmt::format("this processor's Intel PT has no '{}'", term.name), "leave it out"};
  throw Error{failure, fmt::format("this processor has no {}={}", term.name, value),
              "use one of " + values_text(valid)};
}

std::string filter_in_numbers(const events::Pmu& pmu, const std::string& text, const Settings& settings) {
  const auto filters = pt::parse_filters(text, settings.trace.filter_symbols);
  const auto failure = fmt::format("cannot use the address filter '{}'", text);
  if (const auto most = trace_attribute(pmu, "nr_addr_filters"); filters.size() > most) {
    throw Error{failure, fmt::format("it has {} ranges, and this processor has {}", filters.size(), most),
                "join neighbouring functions, as in 'filter FIRST / LAST @ FILE'"};
  }
  std::vector<pt::AddressFilter> absolute = filters;
  for (pt::AddressFilter& filter : absolute) {
    if (filter.file.empty()) continue;
    if (settings.scope.is_system_wide()) {
      throw Error{failure, "the kernel filters by file only for a process", "record a command or -p, not -a or -C"};
    }
    const std::unique_ptr<char, void (*)(void*)> path{::realpath(filter.file.c_str(), nullptr), std::free};
    if (!path) throw system_error(fmt::format("cannot filter by '{}'", filter.file), errno);
    filter.file = path.get();
  }
  return pt::format_filters(absolute);
}

std::pair<std::uint32_t, std::uint32_t> crystal_ratio(const events::Pmu& pmu) {
  const std::string text = pmu.attribute("tsc_art_ratio").value_or("");
  const auto parts = split(text, ":");
  if (parts.size() != 2) return {};
  return {parse_unsigned(parts[0]).value_or(0), parse_unsigned(parts[1]).value_or(0)};
}

/// The kernel changes the page under a sequence lock.
perf_event_mmap_page steady_copy(const perf_event_mmap_page& page) {
  for (;;) {
    const std::uint32_t sequence = __atomic_load_n(&page.lock, __ATOMIC_ACQUIRE);
    const perf_event_mmap_page copy = page;
    std::atomic_signal_fence(std::memory_order_acquire);
    if (sequence % 2 == 0 && __atomic_load_n(&page.lock, __ATOMIC_ACQUIRE) == sequence) return copy;
  }
}

/// A quarter of the area that locked memory should allow. The kernel's default of a half leaves little time to empty
/// it.
std::uint32_t aux_watermark(const Settings& settings) {
  const auto locked = kernel::lock_allowance();
  const std::uint64_t a_cpu = (locked.per_user_bytes + locked.per_process_bytes) / kernel::online_cpus().size();
  const std::uint64_t bytes = settings.trace.aux_pages ? *settings.trace.aux_pages * kernel::page_size()
                              : locked.unlimited
                                  ? preferred_aux_bytes
                                  : std::min<std::uint64_t>(preferred_aux_bytes, std::bit_floor(a_cpu / 2));
  return static_cast<std::uint32_t>(std::max<std::uint64_t>(bytes / 4, kernel::page_size()));
}

}  // namespace

AuxPlan plan_trace(const events::Pmu& pmu, const events::EncodedEvent& event, const std::string& filter,
                   const Settings& settings, perf_event_attr& attr) {
  for (const TraceTerm& term : trace_terms) settle_term(term, pmu, event, attr);
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.freq = attr.exclude_callchain_user = 0;
  attr.sample_period = 1;
  if (!settings.trace.snapshots) attr.aux_watermark = aux_watermark(settings);
  attr.sample_regs_intr = attr.sample_regs_user = attr.sample_stack_user = attr.sample_max_stack = 0;
  return {pmu, filter_in_numbers(pmu, filter, settings), settings.trace.snapshots, settings.scope.is_system_wide()};
}

void put_trace_description(perfdata::ByteBuilder& out, const AuxPlan& plan, const perf_event_mmap_page& clock) {
  constexpr std::uint32_t intel_pt_kind = 1;
  constexpr std::uint64_t per_task_switches = 2;
  constexpr std::uint64_t cpu_wide_switches = 3;
  const perf_event_mmap_page page = steady_copy(clock);
  const events::Pmu& pmu = plan.pmu;
  const auto put_words = [&](std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) out.u64(word);
  };

  if (page.cap_user_time_zero) {
    const auto start = out.begin_record(perfdata::record_type::time_conv);
    put_words({page.time_shift, page.time_mult, page.time_zero, 0, 0, 1});
    out.end_record(start);
  }
  const auto start = out.begin_record(perfdata::record_type::auxtrace_info);
  const auto [numerator, denominator] = crystal_ratio(pmu);
  out.u32(intel_pt_kind);
  out.u32(0);
  put_words({pmu.type, page.time_shift, page.time_mult, page.time_zero, page.cap_user_time_zero});
  put_words({term_mask(pmu, "tsc"), term_mask(pmu, "noretcomp")});
  put_words({plan.system_wide ? cpu_wide_switches : per_task_switches, plan.snapshots, /*per CPU=*/true});
  put_words({term_mask(pmu, "mtc"), term_mask(pmu, "mtc_period"), numerator, denominator, term_mask(pmu, "cyc")});
  put_words({trace_attribute(pmu, "max_nonturbo_ratio"), plan.filter.size()});
  if (!plan.filter.empty()) out.padded(plan.filter);
  out.u64(trace_capability(pmu, "event_trace"));
  out.end_record(start);
}

pt::Timing timing_of(const AuxPlan& plan, const perf_event_attr& attr) {
  const auto [numerator, denominator] = crystal_ratio(plan.pmu);
  const std::uint64_t period = plan.pmu.format("mtc_period").value_or(events::FormatField{}).load(attr);
  return {true, numerator, denominator, static_cast<std::uint8_t>(period % 16),
          static_cast<std::uint32_t>(trace_attribute(plan.pmu, "max_nonturbo_ratio"))};
}

}  // namespace hodo::recorder
