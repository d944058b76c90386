// The C interface, on top of hodo::Sampler.

#include <fmt/format.h>
#include <hodo/sampler.h>

#include <algorithm>
#include <hodo/sampler.hpp>
#include <string>
#include <vector>

#include "base/core/c_interface.hpp"

struct hodo_sampler {
  hodo::Sampler sampler;
  std::vector<hodo_sample> taken{};
  std::vector<hodo::Warning> warnings{};
  std::vector<hodo_warning> warning_views{};
  std::string warning_text{};
};

namespace {

using hodo::c_options;
using hodo::c_status;
using hodo::not_null;

/// Of the structures within the options, as the calling program was built.
struct SamplerOptionSizes {
  std::size_t set;
  std::size_t counter;
  std::size_t companion;
};

hodo_sample to_c(const hodo::Sample& sample) noexcept {
  return {sample.ip,
          sample.data_address,
          sample.time_ns,
          sample.period,
          sample.tag,
          sample.pid,
          sample.tid,
          sample.cpu,
          sample.set,
          sample.counter,
          sample.companions.data(),
          sample.companions.size(),
          sample.call_chain.data(),
          sample.call_chain.size()};
}

std::vector<hodo_sample> to_c(std::span<const hodo::Sample> samples) {
  std::vector<hodo_sample> converted;
  converted.reserve(samples.size());
  for (const auto& sample : samples) converted.push_back(to_c(sample));
  return converted;
}

hodo::SamplingCounter from_c(const hodo_sampling_counter& counter, const SamplerOptionSizes& sizes) {
  hodo::SamplingCounter converted{not_null(counter.event, "event"),
                                  counter.period,
                                  counter.first_period,
                                  counter.long_period,
                                  counter.random_mask,
                                  counter.seed,
                                  counter.tag,
                                  counter.switch_after,
                                  counter.notify != 0};
  for (const auto& companion : c_options(counter.companions, counter.companion_count, sizes.companion, "companions")) {
    converted.companions.push_back({not_null(companion.event, "event"), companion.cumulative != 0});
  }
  return converted;
}

hodo::SamplerOptions from_c(const hodo_sampler_options& options, const SamplerOptionSizes& sizes) {
  hodo::SamplerOptions converted;
  for (const auto& set : c_options(options.sets, options.set_count, sizes.set, "sets")) {
    auto& added = converted.sets.emplace_back();
    added.timeout = std::chrono::nanoseconds{std::min<std::uint64_t>(set.timeout_ns, INT64_MAX)};
    for (const auto& counter : c_options(set.counters, set.counter_count, sizes.counter, "counters")) {
      added.counters.push_back(from_c(counter, sizes));
    }
  }
  if (options.buffer_samples != 0) converted.buffer_samples = options.buffer_samples;
  converted.call_chain_depth = options.call_chain_depth;
  converted.hold = options.hold != 0;
  if (options.output != nullptr) converted.output = options.output;
  if (options.on_overflow != nullptr) {
    converted.on_overflow = [options](const hodo::Sample& sample) {
      const auto shown = to_c(sample);
      options.on_overflow(&shown, options.context);
    };
  }
  if (options.on_batch != nullptr) {
    converted.on_batch = [options](std::span<const hodo::Sample> samples) {
      options.on_batch(to_c(samples).data(), samples.size(), options.context);
    };
  }
  return converted;
}

}  // namespace

hodo_sampler* hodo_sampler_create_sized(const hodo_sampler_options* options, size_t options_size, size_t set_size,
                                        size_t counter_size, size_t companion_size) {
  return hodo::c_pointer([&] {
    const hodo_sampler_options given = c_options(options, 1, options_size, "options").front();
    return new hodo_sampler{hodo::Sampler{from_c(given, {set_size, counter_size, companion_size})}};
  });
}

void hodo_sampler_destroy(hodo_sampler* sampler) { delete sampler; }

int hodo_sampler_add_thread(hodo_sampler* sampler, int32_t tid) {
  return c_status([&] { not_null(sampler, "sampler")->sampler.add_thread(tid); });
}

int hodo_sampler_remove_thread(hodo_sampler* sampler, int32_t tid) {
  return c_status([&] { not_null(sampler, "sampler")->sampler.remove_thread(tid); });
}

int hodo_sampler_start(hodo_sampler* sampler) {
  return c_status([&] { not_null(sampler, "sampler")->sampler.start(); });
}

int hodo_sampler_stop(hodo_sampler* sampler) {
  return c_status([&] { not_null(sampler, "sampler")->sampler.stop(); });
}

int hodo_sampler_wait(hodo_sampler* sampler, int timeout_ms) {
  return c_status([&] { return not_null(sampler, "sampler")->sampler.wait(std::chrono::milliseconds{timeout_ms}); });
}

int hodo_sampler_take(hodo_sampler* sampler, const hodo_sample** samples, size_t* sample_count) {
  return c_status([&] {
    *not_null(samples, "samples") = nullptr;
    *not_null(sample_count, "sample_count") = 0;
    sampler->taken = to_c(not_null(sampler, "sampler")->sampler.take());
    *samples = sampler->taken.data();
    *sample_count = sampler->taken.size();
  });
}

int hodo_sampler_restart(hodo_sampler* sampler) {
  return c_status([&] { not_null(sampler, "sampler")->sampler.restart(); });
}

int hodo_sampler_totals(const hodo_sampler* sampler, size_t set, size_t counter, hodo_sampling_totals* totals) {
  return c_status([&] {
    const auto sets = not_null(sampler, "sampler")->sampler.summary().sets;
    if (set >= sets.size() || counter >= sets[set].counters.size()) {
      throw hodo::Error{"cannot give totals", fmt::format("there is no counter {} in set {}", counter, set)};
    }
    const auto& figures = sets[set].counters[counter];
    *not_null(totals, "totals") = {figures.samples, figures.count,         figures.sampled,  figures.uncovered,
                                   figures.scaled,  sets[set].activations, sets[set].time_ns};
  });
}

int hodo_sampler_list_warnings(hodo_sampler* sampler, const hodo_warning** warnings, size_t* warning_count) {
  return c_status([&] {
    *not_null(warnings, "warnings") = nullptr;
    *not_null(warning_count, "warning_count") = 0;
    sampler->warnings = not_null(sampler, "sampler")->sampler.summary().warnings;
    sampler->warning_views = hodo::c_warnings(sampler->warnings);
    *warnings = sampler->warning_views.data();
    *warning_count = sampler->warning_views.size();
  });
}

const char* hodo_sampler_warnings(hodo_sampler* sampler) {
  return hodo::c_pointer([&] {
    const auto summary = not_null(sampler, "sampler")->sampler.summary();
    sampler->warning_text.clear();
    for (const auto& [code, message, remedy] : summary.warnings) {
      sampler->warning_text += fmt::format("{}\t{}\t{}\n", code, message, remedy);
    }
    return sampler->warning_text.c_str();
  });
}
