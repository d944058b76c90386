#include "profile/annotation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "profile/listing.hpp"
#include "replay/scan/session.hpp"
#include "symbols/names.hpp"

namespace hodo::profile {
namespace {

class InstructionSink final : public replay::SampleSink {
 public:
  explicit InstructionSink(replay::Filter filter) : filter_{std::move(filter)} {}

  void add(const replay::Sample& sample) override {
    if (filter_.accepts(sample)) weights[{sample.event->id, sample.leaf.location}] += {1, sample.period};
  }

  absl::flat_hash_map<std::pair<replay::EventId, const replay::Location*>, Weight> weights;

 private:
  replay::Filter filter_;
};

/// Adds each event's total to `events`, and gives the functions, heaviest first.
std::vector<SampledFunction> sample_functions(replay::Session& session, const replay::FilterOptions& filter,
                                              std::vector<AnnotatedEvent>& events) {
  std::vector<InstructionSink> sinks(session.workers(), InstructionSink{replay::Filter{filter, session.recording()}});
  std::vector<replay::SampleSink*> pointers;
  pointers.reserve(sinks.size());
  for (auto& sink : sinks) pointers.push_back(&sink);
  session.for_each_sample(pointers);
  for (const auto* event : session.events()) events.push_back({event->name});

  std::vector<SampledFunction> functions;
  absl::flat_hash_map<std::pair<replay::EventId, const symbols::Symbol*>, std::size_t> indexes;
  for (const auto& sink : sinks) {
    for (const auto& [key, weight] : sink.weights) {
      const auto [event, location] = key;
      events[raw(event)].weight += weight;
      if (location->symbol == nullptr) continue;
      const auto [index, is_new] = indexes.try_emplace({event, location->symbol}, functions.size());
      if (is_new) functions.push_back({event, location->function, location->symbol});
      functions[index->second].weight += weight;
      functions[index->second].by_offset[location->offset_in_function] += weight;
    }
  }
  const auto order = [](const SampledFunction& one) {
    return std::tuple{one.event, ~one.weight.period, one.symbol->name, std::string_view{one.function->module->path},
                      one.symbol->start};
  };
  std::sort(functions.begin(), functions.end(),
            [&](const auto& left, const auto& right) { return order(left) < order(right); });
  return functions;
}

Error no_such_function(const std::vector<SampledFunction>& functions, const std::string& name) {
  if (functions.empty())
    return {"nothing to annotate", "no sample fell in a function with a name", "'hodo check' tells why"};
  std::set<std::string> distinct;
  const bool is_qualified = name.find("::") != std::string::npos;
  for (const auto& sampled : functions) {
    const auto bare = symbols::bare_name(sampled.function->name);
    distinct.insert(is_qualified ? bare : bare.substr(bare.rfind(':') + 1));
  }
  const auto close = closest_names(name, std::vector(distinct.begin(), distinct.end()));
  return {fmt::format("cannot annotate '{}'", name), "no sample fell in a function of that name",
          close.empty() ? "'hodo report' lists the functions; for one that was inlined, name its caller"
                        : fmt::format("did you mean '{}'?", fmt::join(close, "' or '"))};
}

/// By the whole name if there is such a function, and else without its namespace or class.
std::vector<const SampledFunction*> choose_functions(const std::vector<SampledFunction>& functions,
                                                     const std::string& name) {
  std::vector<const SampledFunction*> chosen;
  const auto choose = [&](auto is_wanted) {
    for (const auto& sampled : functions) {
      if (is_wanted(sampled)) chosen.push_back(&sampled);
    }
  };
  choose([&](const SampledFunction& sampled) {
    return name.empty() ? sampled.symbol == functions[0].symbol : symbols::is_named(sampled.symbol->name, name);
  });
  if (chosen.empty()) {
    choose([tail = "::" + name](const SampledFunction& sampled) {
      return symbols::bare_name(sampled.function->name).ends_with(tail);
    });
  }
  if (chosen.empty()) throw no_such_function(functions, name);
  return chosen;
}

}  // namespace

Annotation annotate(replay::Session& session, const replay::FilterOptions& filter, const std::string& name) {
  Annotation annotation;
  const auto functions = sample_functions(session, filter, annotation.events);
  Lister lister{session};
  for (const auto* sampled : choose_functions(functions, name))
    annotation.events[raw(sampled->event)].functions.push_back(lister.list(*sampled));
  annotation.ledger = session.ledger();
  return annotation;
}

}  // namespace hodo::profile
