#include "sampling/own_plan.hpp"

#include <fmt/format.h>

#include <ctime>

#include "base/core/error.hpp"
#include "events/resolver.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::sampling {
namespace {

Member own_event(const events::EncodedEvent& event, const SamplerOptions& options) {
  const auto failure = fmt::format("cannot sample '{}'", event.name);
  if (!event.is_supported()) throw Error{failure, event.unsupported, "'hodo list' shows what this machine has"};
  if (event.encodings.size() != 1 || event.scope != events::Scope::task) {
    throw UsageError{failure, "it is not one counter that follows a thread",
                     "on a hybrid CPU name one kind of core, as in cpu_core/cycles/"};
  }
  auto attr = event.encodings[0].attr;
  if (attr.type == PERF_TYPE_TRACEPOINT && !options.output.empty()) {
    throw UsageError{failure, "the library's files hold no tracepoints", "use 'hodo record', or take the samples"};
  }
  if (!event.explicit_privilege && !kernel::happens_only_in_kernel(attr)) attr.exclude_kernel = attr.exclude_hv = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  if (options.call_chain_depth != 0) {
    attr.sample_type = PERF_SAMPLE_CALLCHAIN;
    attr.sample_max_stack = options.call_chain_depth;
    attr.exclude_callchain_kernel = 1;
  }
  return {event.name, attr};
}

}  // namespace

ThreadPlan plan_own_sampling(const SamplerOptions& options) {
  constexpr std::size_t max_buffer_samples = 1 << 24;
  if (options.buffer_samples == 0 || options.buffer_samples > max_buffer_samples) {
    throw UsageError{"cannot sample", fmt::format("buffer_samples is {}", options.buffer_samples),
                     fmt::format("give a number from 1 to {}", max_buffer_samples)};
  }
  const auto machine = events::Machine::host();
  const events::Resolver resolver{machine};
  return make_plan(options.sets, [&](const std::string& name) { return own_event(resolver.resolve(name), options); });
}

}  // namespace hodo::sampling
