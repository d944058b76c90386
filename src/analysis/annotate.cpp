#include "analysis/annotate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/aggregate.hpp"
#include "analysis/listing.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "symbols/names.hpp"

namespace hodo::analysis {
namespace {

/// The heaviest first. Each frame of `profile` is one instruction.
std::vector<SampledFunction> sampled_functions(const profile::Profile& profile, const Aggregation& aggregation) {
  std::vector<SampledFunction> functions;
  for (std::size_t event = 0; event < profile.events.size(); ++event) {
    HashMap<const symbols::Symbol*, std::size_t> indexes;
    for (const auto& [frame, weight] : profile.self_weights(event)) {
      const store::Location& location = *aggregation.origin(frame).location;
      if (location.symbol == nullptr) continue;
      const auto [index, is_new] = indexes.try_emplace(location.symbol, functions.size());
      if (is_new) functions.push_back({event, location.function, location.symbol});
      functions[index->second].weight += weight;
      functions[index->second].by_offset[location.offset_in_function] += weight;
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
    return name.empty() ? sampled.symbol == functions[0].symbol
                        : symbols::is_named_or_clone(sampled.symbol->name, name);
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

Annotator::Annotator(replay::Session& session, const replay::Query& wanted, pt::Syntax syntax)
    : session_{session}, lister_{session, syntax} {
  Aggregation aggregation{session,
                          {{{.stacks = false, .offsets = true, .unsampled = wanted.columns.unsampled}, wanted.filter}},
                          session.workers()};
  const profile::Profile profile = aggregation.finish(session.scan(aggregation.query(), {aggregation.sinks()}));
  for (const auto& event : profile.events) events_.push_back({event.name, event.selected});
  functions_ = sampled_functions(profile, aggregation);
}

profile::Annotation Annotator::list(const std::vector<const SampledFunction*>& chosen) {
  profile::Annotation annotation{events_};
  for (const auto* sampled : chosen) annotation.events[sampled->event].functions.push_back(lister_.list(*sampled));
  return annotation;
}

profile::Annotation Annotator::annotate(const std::string& name) {
  profile::Annotation annotation = list(choose_functions(functions_, name));
  annotation.ledger = session_.account().ledger;
  return annotation;
}

profile::Annotation Annotator::annotate_exactly(std::string_view event, std::string_view name,
                                                std::string_view binary) {
  std::vector<const SampledFunction*> chosen;
  for (const SampledFunction& sampled : functions_) {
    const store::Function& function = *sampled.function;
    if (function.name == name && events_[sampled.event].name == event &&
        (binary.empty() || function.module->name == binary))
      chosen.push_back(&sampled);
  }
  return list(chosen);
}

profile::Annotation Annotator::annotate_heaviest(std::size_t most) {
  std::vector<const SampledFunction*> chosen;
  std::vector<std::size_t> counts(events_.size());
  for (const SampledFunction& sampled : functions_) {
    if (counts[sampled.event]++ < most) chosen.push_back(&sampled);
  }
  profile::Annotation annotation = list(chosen);
  if (const Finding* changed = session_.notes().find("source-changed")) annotation.ledger.add(*changed);
  return annotation;
}

}  // namespace hodo::analysis
