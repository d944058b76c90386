#include "events/name_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "events/assumed_pmu.hpp"
#include "events/breakpoint.hpp"
#include "events/libpfm.hpp"
#include "events/tracepoints.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

using Words = std::span<const std::string>;

std::string joined(Words words) { return fmt::format("{}", fmt::join(words.begin(), words.end(), ":")); }

/// Also takes libpfm4's names for the kernel's events, such as PERF_COUNT_SW_TASK_CLOCK.
std::optional<GenericEvent> find_generic_spelling(std::string_view name) {
  if (auto generic = find_generic_event(name)) return generic;
  auto lower = to_lower(name);
  if (!lower.starts_with("perf_count_hw_") && !lower.starts_with("perf_count_sw_")) return std::nullopt;
  lower.erase(0, std::string_view{"perf_count_hw_"}.size());
  std::replace(lower.begin(), lower.end(), '_', '-');
  if (lower == "page-faults-min") return find_generic_event("minor-faults");
  if (lower == "page-faults-maj") return find_generic_event("major-faults");
  return find_generic_event(lower == "ref-cpu-cycles" ? "ref-cycles" : lower);
}

/// Tries each kind of name in turn, the cheapest first, so that tables load only for names that need them.
class NameLookup {
 public:
  NameLookup(const EventSyntax& syntax, const Modifiers& inherited, const Machine& machine, const Tables& tables,
             Words caller_terms)
      : syntax_{syntax},
        machine_{machine},
        tables_{tables},
        caller_terms_{caller_terms},
        words_{syntax.head},
        terms_{syntax.terms.value_or(std::vector<Term>{})},
        options_{.modifiers = inherited},
        encoder_{machine, syntax.text, caller_terms} {}

  std::vector<EncodedEvent> run() && {
    for (const auto word : split(syntax_.modifiers, ":")) require_option(word);
    const bool has_table_prefix = words_.size() > 1 && syntax_.text.starts_with(words_[0] + "::");
    if (has_table_prefix) take_table_prefix();
    if (equal_ignoring_case(words_[0], "mem") && words_.size() > 1) {
      encoder_.add_kernel_event(EventKind::breakpoint, encode_breakpoint(syntax_, options_), "breakpoint");
    } else if (encoder_.empty() && !try_generic() && !try_pmu()) {
      if (auto events = has_table_prefix ? std::vector<EncodedEvent>{} : tracepoints(); !events.empty()) return events;
      if (!try_alias() && !try_tables() && !try_libpfm()) give_up();
    }
    EncodedEvent event = finish(std::move(encoder_));
    event.summands = std::move(summands_);
    return {std::move(event)};
  }

 private:
  [[nodiscard]] UsageError bad_modifier(std::string_view word) const {
    return bad_event(syntax_.text, fmt::format("'{}' is not a modifier", word),
                     "the modifiers are u, k, h, G, H, I, p (up to three), P, S, D, W and e");
  }

  /// Takes `words` as options, or returns false and takes none.
  bool take_options(Words words, bool on_vendor_event) {
    Options next = options_;
    for (const auto& word : words) {
      if (!next.add(word, on_vendor_event)) return false;
    }
    options_ = std::move(next);
    return true;
  }

  void require_option(std::string_view word) {
    if (!options_.add(word, false)) throw bad_modifier(word);
  }

  void require_options(Words words) {
    for (const auto& word : words) require_option(word);
  }

  EncodedEvent finish(Encoder encoder) const {
    encoder.apply(options_.terms);
    encoder.apply(terms_);
    if (options_.implies_threshold) encoder.raise_threshold();
    auto event = std::move(encoder).finish();
    auto modifiers = options_.modifiers;
    // LIKWID counts user mode only, unless told otherwise. The kernel's own events would mostly read 0 that way.
    const bool on_likwid_counter = options_.counter && options_.counter->is_core && event.kind == EventKind::hardware;
    if (options_.adds_kernel) modifiers.kernel = modifiers.user = true;
    if (on_likwid_counter && !modifiers.kernel && !modifiers.hypervisor) modifiers.user = true;
    modifiers.apply(event);
    if (options_.one_unit && event.encodings.size() > 1) event.encodings.resize(1);
    return event;
  }

  /// libpfm4's "skx::" or "skx_unc_imc3::".
  void take_table_prefix() {
    const auto table = to_lower(words_[0]);
    words_ = words_.subspan(1);
    if (table == "perf" || table == "perf_raw" || table == "ix86arch") return;
    std::vector<std::string> names;
    for (auto& pmu : libpfm::pmus()) names.push_back(std::move(pmu.name));
    if (std::find(names.begin(), names.end(), table) == names.end()) {
      throw bad_event(syntax_.text, fmt::format("libpfm4 has no PMU '{}'", table),
                      suggestion(table, names, "leave out the part before '::'"));
    }
    if (!tables_.has_libpfm_pmu(table)) encoder_.refuse(fmt::format("'{}' is the table of another CPU", table));
    if (table.find("_unc_") != std::string::npos)
      unit_ = parse_unsigned(table.substr(table.find_last_not_of("0123456789") + 1));
  }

  bool try_generic() {
    const auto generic = find_generic_spelling(words_[0]);
    if (!generic) return false;
    require_options(words_.subspan(1));
    encoder_.add_generic(*generic);
    if (!options_.terms.empty() && generic->kind == EventKind::hardware && machine_.core_pmus().empty()) {
      encoder_.refuse(missing_pmu_reason(machine_, "cpu"));
    } else if (!options_.terms.empty() && generic->type != PERF_TYPE_RAW) {
      const auto is_field = [](const Term& term) { return term.name != "period" && term.name != "freq"; };
      if (std::any_of(options_.terms.begin(), options_.terms.end(), is_field)) {
        throw bad_event(syntax_.text, "a generic event has no fields to set", "use the vendor's name for the event");
      }
    }
    return true;
  }

  bool try_pmu() {
    if (!syntax_.terms || words_.size() != 1) return false;
    const auto pmus = machine_.pmus_matching(words_[0]);
    if (pmus.empty() && !is_well_known_pmu(words_[0])) return false;
    if (pmus.empty()) {
      encoder_.refuse(missing_pmu_reason(machine_, to_lower(words_[0])));
      return true;
    }
    for (auto term = terms_.begin(); term != terms_.end(); ++term) {
      // perf takes "event=NAME" too.
      const bool names_event = term->name == "event" && term->value && !parse_unsigned(*term->value);
      const auto& name = names_event ? *term->value : term->name;
      if (!names_event && (term->value || pmus.front()->format(to_lower(name)))) continue;
      if (std::find(caller_terms_.begin(), caller_terms_.end(), name) != caller_terms_.end()) continue;
      if (!add_named_event(pmus, name)) continue;
      terms_.erase(term);
      return true;
    }
    for (const Pmu* pmu : pmus) encoder_.add_blank(*pmu);
    return true;
  }

  /// The NAME of "pmu/NAME/".
  bool add_named_event(const std::vector<const Pmu*>& pmus, const std::string& name) {
    for (const Pmu* pmu : pmus) {
      if (const auto alias = pmu->alias(name)) encoder_.add_alias(*pmu, *alias);
    }
    if (!encoder_.empty()) return true;
    if (const auto generic = find_generic_event(name); generic && generic->kind == EventKind::hardware) {
      for (const Pmu* pmu : pmus) {
        if (generic->type == PERF_TYPE_RAW) {
          encoder_.add_table_event(*pmu, {.terms = fmt::format("config={:#x}", generic->config)});
        } else if (pmu->is_core) {
          encoder_.add_generic(*generic, pmu);
        }
      }
      return !encoder_.empty();
    }
    const auto entries = tables_.find(name);
    for (const auto& entry : entries) {
      if (!entry.summands.empty()) encoder_.refuse(entry.unsupported);
      for (const Pmu* pmu : entry.summands.empty() ? pmus_for(entry) : std::vector<const Pmu*>{}) {
        if (std::find(pmus.begin(), pmus.end(), pmu) != pmus.end()) encoder_.add_table_event(*pmu, entry);
      }
    }
    if (encoder_.empty() && !entries.empty()) encoder_.refuse(fmt::format("the PMU '{}' does not count it", words_[0]));
    return !encoder_.empty();
  }

  [[nodiscard]] bool could_be_tracepoint() const {
    // Vendor events with options are spared the search of tracefs.
    return words_.size() > 1 && words_[0].find('.') == std::string::npos && !CounterName::parse(words_[1]) &&
           !Modifiers{}.add(words_[1]);
  }

  std::vector<EncodedEvent> tracepoints() {
    std::vector<EncodedEvent> events;
    if (!could_be_tracepoint()) return events;
    const auto matches = find_tracepoints(machine_, words_[0], words_[1]);
    if (!matches.empty()) require_options(words_.subspan(2));
    const bool is_pattern = has_wildcard(words_[0]) || has_wildcard(words_[1]);
    const auto suffix = syntax_.text.substr(syntax_.text.find(words_[1], words_[0].size()) + words_[1].size());
    for (const auto& tracepoint : matches) {
      Encoder encoder{machine_, is_pattern ? tracepoint.name() + suffix : syntax_.text, caller_terms_};
      perf_event_attr attr{};
      attr.type = PERF_TYPE_TRACEPOINT;
      const auto id = tracepoint.id(machine_);
      attr.config = id.value_or(0);
      encoder.add_kernel_event(EventKind::tracepoint, attr, "tracepoint");
      if (!id) encoder.refuse("this user may not read its id in tracefs");
      events.push_back(finish(std::move(encoder)));
    }
    return events;
  }

  /// A name that the kernel advertises, on every PMU of the first kind that has it.
  bool try_alias() {
    std::string_view kind;
    std::vector<std::pair<const Pmu*, PmuAlias>> matches;
    for (const auto& name : machine_.pmu_names()) {
      const Pmu* pmu = machine_.pmu(name);
      auto alias = pmu != nullptr ? pmu->alias(words_[0]) : std::nullopt;
      if (!alias) continue;
      const auto its_kind =
          pmu->is_core ? "cpu" : std::string_view{name}.substr(0, name.find_last_not_of("0123456789") + 1);
      if (matches.empty() || (its_kind == "cpu" && kind != "cpu")) {
        matches.clear();
        kind = its_kind;
      }
      if (its_kind == kind) matches.emplace_back(pmu, std::move(*alias));
    }
    if (matches.empty() || !take_options(words_.subspan(1), false)) return false;
    for (const auto& [pmu, alias] : matches) encoder_.add_alias(*pmu, alias);
    return true;
  }

  [[nodiscard]] std::vector<const Pmu*> pmus_for(const TableEvent& entry) const {
    const auto unit = options_.counter && options_.counter->unit ? *options_.counter->unit : unit_;
    if (unit && entry.pmu.starts_with("uncore_")) {
      if (const Pmu* numbered = machine_.pmu(fmt::format("{}_{}", entry.pmu, *unit))) return {numbered};
      const Pmu* only = unit == 0U ? machine_.pmu(entry.pmu) : nullptr;
      return only != nullptr ? std::vector{only} : std::vector<const Pmu*>{};
    }
    return pmus_of_table(machine_, entry.pmu);
  }

  void add_summands(const TableEvent& entry) {
    for (const Pmu* pmu : pmus_for(entry)) {
      for (const auto& [factor, terms] :
           entry.summands.empty() ? std::vector{std::pair{1, entry.terms}} : entry.summands) {
        Encoder encoder{machine_, fmt::format("{}/{}/", pmu->name, terms)};
        encoder.add_table_event(*pmu, {.terms = terms});
        summands_.emplace_back(finish(std::move(encoder))).scale = factor;
      }
    }
  }

  void add_entries(const std::vector<TableEvent>& entries) {
    const auto sum = std::ranges::find_if(entries, [](const TableEvent& entry) { return !entry.summands.empty(); });
    if (sum != entries.end()) {
      for (const auto& entry : entries) add_summands(entry);
      return encoder_.refuse(summands_.empty() ? missing_pmu_reason(machine_, sum->pmu) : sum->unsupported);
    }
    for (const auto& entry : entries) {
      if (!entry.unsupported.empty()) return encoder_.refuse(entry.unsupported);
      if (entry.pmu.empty()) return encoder_.add_generic(find_generic_event(entry.terms).value());
      for (const Pmu* pmu : pmus_for(entry)) encoder_.add_table_event(*pmu, entry);
    }
    if (!encoder_.empty()) return;
    const auto unit = options_.counter ? options_.counter->unit : std::nullopt;
    encoder_.refuse(missing_pmu_reason(machine_, entries.front().pmu + (unit ? fmt::format("_{}", *unit) : "")));
  }

  /// LIKWID leaves out the UNC_M_ of Intel's names, since the counter says as much.
  [[nodiscard]] std::vector<TableEvent> find_entries(const std::string& name) const {
    auto entries = tables_.find(name);
    if (!entries.empty() && !(options_.counter && !options_.counter->is_core && entries[0].pmu.starts_with("cpu"))) {
      return entries;
    }
    for (const auto prefix : split(options_.counter ? options_.counter->event_prefixes : "M CHA C UPI", " ")) {
      if (auto uncore = tables_.find(fmt::format("UNC_{}_{}", prefix, name)); !uncore.empty()) return uncore;
    }
    return entries;
  }

  /// The longest run of words that is a name, where all the rest are options.
  bool try_tables() {
    for (std::size_t length = std::min(words_.size(), longest_name); length > 0; --length) {
      const Options before = options_;
      if (!take_options(words_.subspan(length), true)) break;
      if (const auto entries = find_entries(joined(words_.first(length))); !entries.empty()) {
        add_entries(entries);
        return true;
      }
      options_ = before;
    }
    return false;
  }

  bool try_libpfm() {
    Options next = options_;
    std::vector<std::string> specification{words_[0]};
    for (const auto& word : words_.subspan(1)) {
      if (!next.add(word, true)) specification.push_back(word);
    }
    const auto entries = tables_.compose(joined(specification));
    if (entries.empty()) return false;
    options_ = std::move(next);
    add_entries(entries);
    return true;
  }

  [[nodiscard]] std::vector<std::string> known_names() const {
    std::vector<std::string> names = tables_.names();
    for (auto& generic : generic_events()) names.push_back(std::move(generic.name));
    for (const auto& name : machine_.pmu_names()) {
      if (syntax_.terms) names.push_back(name);
      const Pmu* pmu = machine_.pmu(name);
      for (auto& alias : pmu != nullptr ? pmu->alias_names() : std::vector<std::string>{})
        names.push_back(std::move(alias));
    }
    if (could_be_tracepoint()) {
      for (const auto& tracepoint : find_tracepoints(machine_, "*", "*")) names.push_back(tracepoint.name());
    }
    return names;
  }

  void give_up() {
    auto name = words_;
    while (name.size() > 1 && Options{}.add(name.back(), true)) name = name.first(name.size() - 1);
    const auto names = known_names();
    auto hint = suggestion(joined(name), names, "");
    if (hint.empty() && name.size() > 1) hint = suggestion(name[0], names, "");
    const auto starts_vendor_name = [stem = spelling_key(name[0]) + "_"](const std::string& known) {
      return known.find('.') == stem.size() - 1 && spelling_key(known).starts_with(stem);
    };
    if (name.size() == 2 && could_be_tracepoint() && machine_.tracefs_root().empty() && !machine_.is_only_named() &&
        name[0] == to_lower(name[0]) && hint.empty() && std::none_of(names.begin(), names.end(), starts_vendor_name)) {
      return encoder_.refuse("tracepoints are named in tracefs, which is not mounted or which only root may read");
    }
    throw no_such_event(name, hint);
  }

  [[nodiscard]] UsageError no_such_event(Words name, const std::string& hint) const {
    const std::string cause = has_wildcard(joined(name)) ? "no tracepoint matches it, and other names take no wildcards"
                              : syntax_.terms            ? "no PMU or event has that name"
                                                         : "no event has that name";
    // The error ends the command before its ledger is shown, so it must tell of a table that could not be used.
    const auto& faults = tables_.ledger().findings();
    std::optional<Finding> gap = hint.empty() ? tables_.missing_model_warning() : std::nullopt;
    if (!faults.empty()) gap = faults.front();
    if (gap)
      return bad_event(syntax_.text, fmt::format("{}, and {}", cause, gap->message()),
                       hint.empty() ? gap->remedy : hint);
    auto remedy = hint.empty() ? "run 'hodo list' to see this machine's events" : hint;
    if (machine_.cpu_id().is_intel() && tables_.intel_files().empty() && name[0].find('.') != std::string::npos) {
      remedy += " (all of Intel's names need 'hodo tables' or --event-path)";
    }
    return bad_event(syntax_.text, cause, remedy);
  }

  /// In words between colons, as in Intel's "OFFCORE_RESPONSE:request=A:response=B".
  static constexpr std::size_t longest_name = 8;

  const EventSyntax& syntax_;
  const Machine& machine_;
  const Tables& tables_;
  Words caller_terms_;
  Words words_;
  std::vector<Term> terms_;
  Options options_;
  std::optional<std::uint64_t> unit_;
  Encoder encoder_;
  std::vector<EncodedEvent> summands_;
};

}  // namespace

std::vector<EncodedEvent> look_up_event(const EventSyntax& syntax, const Modifiers& inherited, const Machine& machine,
                                        const Tables& tables, std::span<const std::string> caller_terms) {
  return NameLookup{syntax, inherited, machine, tables, caller_terms}.run();
}

}  // namespace hodo::events
