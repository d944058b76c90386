#include "compat/papi/events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "base/core/error.hpp"
#include "compat/papi/set_counts.hpp"
#include "compat/papi/status.hpp"
#include "events/catalog.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::papi {
namespace {

constexpr std::string_view preset_names[] = {
#include "embedded/papi_presets.inc"
};

Part part_for(const events::EncodedEvent& event, long long factor) {
  const bool has_modes = event.kind == events::EventKind::hardware || event.kind == events::EventKind::software;
  return {event.name, factor,
          has_modes && !event.explicit_privilege && !kernel::happens_only_in_kernel(event.encodings.at(0).attr),
          event.encodings.size() == 1};
}

class Catalog {
 public:
  static auto with(const auto& action) {
    const std::lock_guard lock{of_process().mutex_};
    return action(of_process());
  }

  int code_of(std::string_view name) {
    if (const auto* preset = std::ranges::find(preset_names, name); preset != std::end(preset_names))
      return PAPI_PRESET_MASK + static_cast<int>(preset - preset_names);
    const std::size_t component_end = name.find(":::");
    if (component_end != std::string_view::npos) {
      require(name.starts_with("perf_event"), PAPI_ENOCMP);
      name.remove_prefix(component_end + 3);
    }
    if (!native_codes_.contains(name)) (void)resolve(name);
    return add_native(name);
  }

  [[nodiscard]] std::string name_of(int code) const {
    const auto index = static_cast<std::size_t>(code & PAPI_UE_AND_MASK);
    require(IS_PRESET(code) ? index < std::size(preset_names) : IS_NATIVE(code) && index < natives_.size(),
            PAPI_ENOEVNT);
    return IS_PRESET(code) ? std::string{preset_names[index]} : natives_[index];
  }

  const std::vector<Part>& parts_of(int code) {
    if (const auto known = parts_.find(code); known != parts_.end()) return known->second;
    const events::EncodedEvent event = resolve(name_of(code));
    std::vector<Part> parts;
    for (const auto& summand : event.summands)
      parts.push_back(part_for(summand, static_cast<long long>(summand.scale)));
    if (!event.encodings.empty()) parts.push_back(part_for(event, 1));
    return parts_[code] = parts;
  }

  /// The events that the machine can count, hardware first.
  const std::vector<int>& listed() {
    using enum events::Section;
    if (!descriptions_.empty()) return listed_;
    for (const events::Section section : {hardware, cache, vendor, software}) {
      for (const auto& event : events::list_events(resolver_, {section}, events::NameFilter{{}}, false)) {
        const bool is_preset = event.name.starts_with("PAPI_");
        const bool can_count = event.unavailable.empty() && event.encoding && event.scope == events::Scope::task &&
                               (section == software || !machine_.core_pmus().empty());
        if (!is_preset && !can_count) continue;
        // Programs tell the kernel's events by this word.
        const auto text =
            section == software ? "PERF_COUNT_SW: " + event.description : event.description.substr(is_preset ? 6 : 0);
        const int code = is_preset ? code_of(event.name) : add_native(event.name);
        if (descriptions_.try_emplace(code, text).second && !is_preset) listed_.push_back(code);
      }
    }
    return listed_;
  }

  std::string description_of(int code) {
    listed();
    return descriptions_.contains(code) ? descriptions_[code] : name_of(code);
  }

 private:
  static Catalog& of_process() {
    static auto& catalog = *new Catalog;  // Exit handlers may still use it.
    return catalog;
  }

  [[nodiscard]] events::EncodedEvent resolve(std::string_view name) const try {
    return resolver_.resolve(name);
  } catch (const Error&) {
    throw Failure{PAPI_ENOEVNT};
  }

  int add_native(std::string_view name) {
    const auto [entry, is_new] = native_codes_.emplace(name, PAPI_NATIVE_MASK + static_cast<int>(natives_.size()));
    if (is_new) natives_.emplace_back(name);
    return entry->second;
  }

  std::mutex mutex_;
  const events::Machine machine_ = events::Machine::host();
  const events::Resolver resolver_{machine_};
  std::vector<std::string> natives_;
  std::map<std::string, int, std::less<>> native_codes_;
  std::map<int, std::vector<Part>> parts_;
  std::map<int, std::string> descriptions_;
  std::vector<int> listed_;
};

std::string name_of(int code) {
  return Catalog::with([&](Catalog& catalog) { return catalog.name_of(code); });
}

unsigned kinds_of_preset(std::string_view name) {
  constexpr std::pair<std::string_view, unsigned> signs[] = {{"_L1_", PAPI_PRESET_BIT_CACH | PAPI_PRESET_BIT_L1},
                                                             {"_L2_", PAPI_PRESET_BIT_CACH | PAPI_PRESET_BIT_L2},
                                                             {"_L3_", PAPI_PRESET_BIT_CACH | PAPI_PRESET_BIT_L3},
                                                             {"_CA_", PAPI_PRESET_BIT_CACH},
                                                             {"_TLB_", PAPI_PRESET_BIT_TLB},
                                                             {"_BR", PAPI_PRESET_BIT_BR},
                                                             {"_CSR_", PAPI_PRESET_BIT_CND | PAPI_PRESET_BIT_MEM},
                                                             {"_MEM_", PAPI_PRESET_BIT_MEM},
                                                             {"_INS", PAPI_PRESET_BIT_INS},
                                                             {"_IDL", PAPI_PRESET_BIT_IDL},
                                                             {"_FP", PAPI_PRESET_BIT_FP},
                                                             {"P_OPS", PAPI_PRESET_BIT_FP},
                                                             {"_VEC_", PAPI_PRESET_BIT_FP}};
  unsigned kinds = 0;
  for (const auto& [sign, bits] : signs) kinds |= name.find(sign) != std::string_view::npos ? bits : 0;
  return kinds != 0 ? kinds : PAPI_PRESET_BIT_MSC;
}

void describe_parts(const std::vector<Part>& parts, PAPI_event_info_t& info) {
  std::string postfix;
  for (const Part& part : parts) {
    if (info.count == PAPI_MAX_INFO_TERMS) break;
    postfix += fmt::format("N{}|{}|*|{}", info.count, part.factor, info.count != 0 ? "+|" : "");
    info.code[info.count] = static_cast<unsigned>(code_of(part.name.c_str()));
    fill(info.name[info.count++], part.name);
  }
  if (parts.size() == 1) return;
  fill(info.derived, "DERIVED_POSTFIX");
  fill(info.postfix, postfix);
}

int next_preset(int code, int modifier) {
  const bool is_by_kind = modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP;
  for (code = modifier == PAPI_ENUM_FIRST ? PAPI_PRESET_MASK : code + 1; code < PAPI_END; ++code) {
    if (is_by_kind ? (kinds_of_preset(name_of(code)) >> modifier & 1) != 0
                   : modifier != PAPI_PRESET_ENUM_AVAIL || is_countable(code))
      return code;
  }
  return 0;
}

/// Each unit mask is listed as an event of its own, so an event has no list of them.
int next_native(int code, int modifier) {
  return Catalog::with([&](Catalog& catalog) {
    const std::vector<int>& listed = catalog.listed();
    if (modifier == PAPI_ENUM_FIRST) return listed.empty() ? 0 : listed.front();
    const auto place = std::ranges::find(listed, code);
    return modifier == PAPI_ENUM_EVENTS && listed.end() - place > 1 ? place[1] : 0;
  });
}

}  // namespace

std::string Part::name_in(int domain) const {
  if (!takes_domain) return name;
  return fmt::format("{}{}{}{}", name, name.ends_with('/') ? "" : ":", (domain & PAPI_DOM_USER) != 0 ? "u" : "",
                     (domain & PAPI_DOM_KERNEL) != 0 ? "k" : "");
}

int code_of(const char* name) {
  const std::string_view text{given(name), ::strnlen(name, PAPI_HUGE_STR_LEN)};
  require(text.size() < PAPI_HUGE_STR_LEN, PAPI_ENOEVNT);
  return Catalog::with([&](Catalog& catalog) { return catalog.code_of(text); });
}

std::vector<Part> parts_of(int code) {
  auto parts = Catalog::with([&](Catalog& catalog) { return catalog.parts_of(code); });
  require(!parts.empty(), PAPI_ENOEVNT);
  return parts;
}

bool is_countable(int code) {
  std::vector<std::string> names;
  for (const Part& part : Catalog::with([&](Catalog& catalog) { return catalog.parts_of(code); }))
    names.push_back(part.name_in(PAPI_DOM_USER));
  return !names.empty() && SetCounts::try_out(names) == PAPI_OK;
}

int native_event_count() {
  return Catalog::with([](Catalog& catalog) { return static_cast<int>(catalog.listed().size()); });
}

}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_event_name_to_code(const char* name, int* code) {
  return guarded([&] { *given(code) = code_of(name); });
}

int PAPI_event_code_to_name(int code, char* name) {
  return guarded([&] { std::snprintf(given(name), PAPI_MAX_STR_LEN, "%s", name_of(code).c_str()); });
}

int PAPI_query_event(int code) {
  return guarded([&] { return is_countable(code) ? PAPI_OK : PAPI_ENOEVNT; });
}

int PAPI_query_named_event(const char* name) {
  return guarded([&] { return PAPI_query_event(code_of(name)); });
}

int PAPI_get_event_component(int code) {
  return guarded([&] { (void)name_of(code); });
}

int PAPI_get_event_info(int code, PAPI_event_info_t* info) {
  return guarded([&] {
    const std::string name = name_of(code);
    *given(info) = {.event_code = static_cast<unsigned>(code)};
    fill(info->symbol, name);
    fill(info->long_descr, Catalog::with([&](Catalog& catalog) { return catalog.description_of(code); }));
    fill(info->short_descr, info->long_descr);
    fill(info->derived, "NOT_DERIVED");
    if (!IS_PRESET(code)) return;
    info->event_type = kinds_of_preset(name);
    if (is_countable(code)) describe_parts(parts_of(code), *info);
  });
}

int PAPI_enum_cmp_event(int* code, int modifier, int component) {
  return guarded([&] {
    require(component == 0, PAPI_ENOCMP);
    const int next = IS_PRESET(*given(code)) ? next_preset(*code, modifier)
                     : IS_NATIVE(*code)      ? next_native(*code, modifier)
                                             : 0;
    if (next != 0) *code = next;
    return next != 0 ? PAPI_OK : PAPI_ENOEVNT;
  });
}

int PAPI_enum_event(int* code, int modifier) { return PAPI_enum_cmp_event(code, modifier, 0); }
