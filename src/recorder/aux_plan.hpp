#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>

#include "events/event.hpp"
#include "events/pmu.hpp"
#include "perfdata/write/byte_builder.hpp"
#include "pt/config.hpp"
#include "recorder/settings.hpp"

namespace hodo::recorder {

inline constexpr std::size_t preferred_aux_bytes = 4 << 20;
inline constexpr std::string_view intel_pt_pmu = "intel_pt";

/// How an Intel PT event is recorded, and what a decoder must know of the processor.
struct AuxPlan {
  events::Pmu pmu;
  std::string filter;  ///< In numbers, as the kernel takes it.
  bool snapshots = false;
  bool system_wide = false;
};

/// Makes `attr` trace: gives the terms that were not typed perf's defaults, as far as the processor has them, and
/// takes away all that belongs to sampling. Throws an Error for a term or a filter that the processor lacks.
[[nodiscard]] AuxPlan plan_trace(const events::Pmu& pmu, const events::EncodedEvent& event, const std::string& filter,
                                 const Settings& settings, perf_event_attr& attr);

/// The TIME_CONV and AUXTRACE_INFO records. `clock` is the control page of any of the rings.
void put_trace_description(perfdata::ByteBuilder& out, const AuxPlan& plan, const perf_event_mmap_page& clock);

/// What turns the trace's timing packets into ticks.
[[nodiscard]] pt::Timing timing_of(const AuxPlan& plan, const perf_event_attr& attr);

}  // namespace hodo::recorder
