#include "events/encoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::events {
namespace {

std::optional<FormatField> field_for(const Pmu* pmu, const std::string& term) {
  if (term == "config" || term == "config1" || term == "config2") return FormatField::parse(term + ":0-63");
  if (pmu == nullptr) return std::nullopt;
  if (const auto field = pmu->format(term)) return field;
  // Uncore PMUs have other words for these two.
  if (term == "cmask") return pmu->format("thresh");
  if (term == "filter_opc") return pmu->format("filter_opc0");
  return std::nullopt;
}

/// The kernel's names for them: event 0 with the unit mask 4 is `slots`, and with 0x80 to 0x87 a top-down metric.
TopdownRole intel_topdown_role(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE) return TopdownRole::none;
  constexpr std::uint64_t any_thread = 1 << 21;
  if ((attr.config & ~any_thread) == 0x400) return TopdownRole::slots;
  return (attr.config & ~std::uint64_t{0x700}) == 0x8000 ? TopdownRole::metric : TopdownRole::none;
}

EventKind kind_of(const Pmu& pmu) {
  if (pmu.is_core) return EventKind::hardware;
  if (pmu.is_shared) return EventKind::uncore;
  if (pmu.type == PERF_TYPE_SOFTWARE) return EventKind::software;
  if (pmu.type == PERF_TYPE_TRACEPOINT) return EventKind::tracepoint;
  return pmu.type == PERF_TYPE_BREAKPOINT ? EventKind::breakpoint : EventKind::other;
}

}  // namespace

std::vector<const Pmu*> pmus_of_table(const Machine& machine, std::string_view pmu) {
  auto pmus = machine.pmus_matching(pmu);
  // With its efficiency cores turned off, a hybrid CPU has one PMU of the usual name.
  return pmus.empty() && pmu == "cpu_core" && !machine.is_hybrid() ? machine.core_pmus() : pmus;
}

std::string missing_pmu_reason(const Machine& machine, std::string_view pmu) {
  if (pmu.starts_with("cpu") && machine.core_pmus().empty()) {
    return "this machine offers no hardware counters (virtual machines often have none)";
  }
  return fmt::format("this machine has no PMU '{}'", pmu);
}

Encoder::Encoder(const Machine& machine, std::string_view typed, std::span<const std::string> caller_terms)
    : machine_{machine}, typed_{typed}, caller_terms_{caller_terms}, event_{.name = typed_} {}

void Encoder::add(const Pmu* pmu, Encoding encoding) {
  encoding.attr.size = sizeof encoding.attr;
  if (pmu != nullptr) {
    event_.kind = kind_of(*pmu);
    if (pmu->is_shared) event_.scope = pmu->name.ends_with("_core") ? Scope::core : Scope::socket;
    encoding.pmu = pmu->name;
    encoding.hybrid = pmu->is_core && machine_.is_hybrid();
    if (!pmu->is_core || encoding.hybrid) encoding.cpus = pmu->cpus;
    if (pmu->is_shared && pmu->cpus.empty()) refuse(fmt::format("no online CPU can read the PMU '{}'", pmu->name));
  }
  event_.encodings.push_back(std::move(encoding));
  drafts_.push_back({.pmu = pmu});
}

void Encoder::add_kernel_event(EventKind kind, const perf_event_attr& attr, std::string_view pmu_name) {
  event_.kind = kind;
  add(nullptr, {.attr = attr, .pmu = std::string{pmu_name}});
}

void Encoder::add_generic(const GenericEvent& generic, const Pmu* core) {
  event_.kind = generic.kind;
  event_.unit = generic.unit;
  if (generic.type == PERF_TYPE_HARDWARE) event_.hardware_id = static_cast<std::uint32_t>(generic.config);
  perf_event_attr attr{};
  attr.type = generic.type;
  attr.config = generic.config;
  if (generic.kind == EventKind::software) add_kernel_event(generic.kind, attr, "software");
  if (generic.kind != EventKind::hardware) return;
  if (machine_.core_pmus().empty()) add_kernel_event(generic.kind, attr, "cpu");
  for (const Pmu* pmu : machine_.core_pmus()) {
    if (core != nullptr && pmu != core) continue;
    // On Arm, Linux 6.1 takes this for PC_WRITE_RETIRED, which Neoverse cores lack. Later kernels choose as we do.
    const bool is_branches = generic.type == PERF_TYPE_HARDWARE && generic.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
    if (const auto alias = is_branches && pmu->name != "cpu" ? pmu->alias("br_retired") : std::nullopt) {
      add_alias(*pmu, *alias);
      continue;
    }
    if (machine_.is_hybrid() && generic.type == PERF_TYPE_RAW) {
      attr.type = pmu->type;
    } else if (machine_.is_hybrid()) {
      attr.config = generic.config | std::uint64_t{pmu->type} << PERF_PMU_TYPE_SHIFT;
    }
    add(pmu, {.attr = attr});
  }
}

void Encoder::add_blank(const Pmu& pmu) {
  Encoding encoding;
  encoding.attr.type = pmu.type;
  add(&pmu, std::move(encoding));
}

void Encoder::add_alias(const Pmu& pmu, const PmuAlias& alias) {
  add_blank(pmu);
  event_.scale = alias.scale;
  event_.unit = alias.unit;
  event_.gauge = alias.snapshot;
  if (alias.per_package && pmu.is_shared) event_.scope = Scope::socket;
  apply_definition(alias.terms);
}

void Encoder::add_table_event(const Pmu& pmu, const TableEvent& entry) {
  if (!entry.unsupported.empty()) return refuse(entry.unsupported);
  if (entry.terms.find('=') == std::string::npos) {
    if (const auto alias = pmu.alias(entry.terms)) return add_alias(pmu, *alias);
    return refuse(fmt::format("the kernel does not offer {}/{}/ on this machine", pmu.name, entry.terms));
  }
  add_blank(pmu);
  apply_definition(entry.terms);
  event_.default_period = entry.default_period;
  event_.encodings.back().counters.taken_alone = entry.taken_alone;
}

void Encoder::refuse(std::string reason) {
  if (event_.is_supported()) event_.unsupported = std::move(reason);
}

void Encoder::apply_definition(std::string_view terms) {
  auto& draft = drafts_.back();
  for (const auto& term : parse_terms(terms, typed_)) {
    if (term.value == "?") {
      draft.open_parameters.push_back(term.name);
    } else if (term.name == "period") {
      event_.default_period = number_of(term);
    } else if (const auto field = field_for(draft.pmu, term.name); field && number_of(term) <= field->max_value()) {
      apply_field(drafts_.size() - 1, term);
    } else {
      // Leaving the term out would count some other event.
      refuse(fmt::format("it needs {}={}, which this kernel's PMU '{}' does not take", term.name,
                         term.value.value_or("1"), draft.pmu->name));
    }
  }
}

std::uint64_t Encoder::number_of(const Term& term) const {
  const auto number = parse_unsigned(term.value.value_or("1"));
  if (!number) {
    throw bad_event(typed_, fmt::format("the value of '{}' is '{}', which is no 64-bit number", term.name, *term.value),
                    "write it in decimal, or in hex after 0x");
  }
  return *number;
}

bool Encoder::apply_field(std::size_t index, const Term& term) {
  const auto name = to_lower(term.name);
  const auto field = field_for(drafts_[index].pmu, name);
  if (!field) return false;
  const auto value = number_of(term);
  if (value > field->max_value()) {
    throw bad_event(typed_, fmt::format("{} is too large for '{}'", *term.value, term.name),
                    fmt::format("the largest value is {:#x}", field->max_value()));
  }
  auto& encoding = event_.encodings[index];
  field->store(value, encoding.attr);
  if (field->word == 0) encoding.typed_config_bits |= field->mask;
  std::erase(drafts_[index].open_parameters, name);
  return true;
}

bool Encoder::apply_event_term(const Term& term) {
  const auto name = to_lower(term.name);
  if (name == "name") {
    if (!term.value) throw bad_event(typed_, "'name' has no value", "write name=NAME");
    event_.name = *term.value;
  } else if (name == "period" || name == "freq") {
    if (!term.value || number_of(term) == 0) throw bad_event(typed_, fmt::format("'{}' needs a value above 0", name));
    (name == "period" ? event_.period : event_.frequency) = number_of(term);
    if (event_.period && event_.frequency) throw bad_event(typed_, "it has both a period and a frequency", "give one");
  } else if (name == "metric-id") {
    return true;  // It is perf's own label for an operand.
  } else if (std::find(caller_terms_.begin(), caller_terms_.end(), name) != caller_terms_.end()) {
    event_.caller_terms[name] = term.value.value_or("1");
  } else {
    return false;
  }
  return true;
}

UsageError Encoder::unknown_term(const Term& term, const Pmu* pmu) const {
  std::vector<std::string> known = pmu != nullptr ? pmu->format_terms() : std::vector<std::string>{};
  known.insert(known.end(), {"config", "config1", "config2", "name", "period", "freq"});
  known.insert(known.end(), caller_terms_.begin(), caller_terms_.end());
  auto all_terms = fmt::format("the terms are {}", fmt::join(known, ", "));
  if (pmu == nullptr)
    return bad_event(typed_, fmt::format("it has no term '{}'", term.name), suggestion(term.name, known, all_terms));
  for (auto& alias : pmu->alias_names()) known.push_back(std::move(alias));
  if (term.name.find('.') != std::string::npos) all_terms = "vendors' names need 'hodo tables' or --event-path";
  if (term.name == "percore") all_terms = "use 'hodo stat -a --per-core'";
  return bad_event(typed_, fmt::format("the PMU '{}' has no term or event '{}'", pmu->name, term.name),
                   suggestion(term.name, known, all_terms));
}

void Encoder::apply(std::span<const Term> terms) {
  // A whole word goes first, so that the fields within it are kept wherever they were typed.
  std::vector<Term> ordered{terms.begin(), terms.end()};
  std::stable_partition(ordered.begin(), ordered.end(),
                        [](const Term& term) { return term.name.starts_with("config"); });
  for (const auto& term : ordered) {
    std::optional<std::size_t> refusing;
    for (std::size_t index = 0; index < drafts_.size(); ++index) {
      if (!apply_field(index, term)) refusing = index;
    }
    if (!drafts_.empty() && !refusing) continue;
    // Without its PMU there is no telling which terms an event has.
    if (apply_event_term(term) || !event_.is_supported()) continue;
    throw unknown_term(term, refusing ? drafts_[*refusing].pmu : nullptr);
  }
}

void Encoder::raise_threshold() {
  for (std::size_t index = 0; index < drafts_.size(); ++index) {
    const auto field = field_for(drafts_[index].pmu, "cmask");
    auto& attr = event_.encodings[index].attr;
    if (field && field->load(attr) == 0) field->store(1, attr);
  }
}

EncodedEvent Encoder::finish() && {
  if (!event_.is_supported()) {
    event_.encodings.clear();
    return std::move(event_);
  }
  for (std::size_t index = 0; index < drafts_.size(); ++index) {
    const auto& draft = drafts_[index];
    if (!draft.open_parameters.empty()) {
      throw bad_event(typed_, fmt::format("it needs a value for '{}'", draft.open_parameters.front()),
                      fmt::format("add {}=VALUE between the slashes", draft.open_parameters.front()));
    }
    if (draft.pmu == nullptr || !draft.pmu->is_core || !machine_.cpu_id().is_intel()) continue;
    auto& counters = event_.encodings[index].counters;
    counters.topdown = intel_topdown_role(event_.encodings[index].attr);
    if (counters.topdown == TopdownRole::metric) counters.taken_alone = false;
  }
  return std::move(event_);
}

}  // namespace hodo::events
