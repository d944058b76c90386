#include "output/script/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::output::script {
namespace {

struct FieldInfo {
  std::string_view name;
  Field field;
  std::uint64_t needs = 0;  ///< Any of these sample fields.
};

constexpr FieldInfo field_table[] = {
    {"comm", Field::comm},
    {"pid", Field::pid, PERF_SAMPLE_TID},
    {"tid", Field::tid, PERF_SAMPLE_TID},
    {"cpu", Field::cpu, PERF_SAMPLE_CPU},
    {"misc", Field::misc},
    {"time", Field::time, PERF_SAMPLE_TIME},
    {"period", Field::period},
    {"event", Field::event},
    {"trace", Field::trace},
    {"addr", Field::addr, PERF_SAMPLE_ADDR},
    {"data_src", Field::data_src, PERF_SAMPLE_DATA_SRC},
    {"weight", Field::weight, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT},
    {"ins_lat", Field::ins_lat, PERF_SAMPLE_WEIGHT_STRUCT},
    {"retire_lat", Field::retire_lat, PERF_SAMPLE_WEIGHT_STRUCT},
    {"ip", Field::ip, PERF_SAMPLE_IP},
    {"sym", Field::sym},
    {"symoff", Field::symoff},
    {"dso", Field::dso},
    {"dsoff", Field::dsoff},
    {"srcline", Field::srcline},
    {"iregs", Field::iregs, PERF_SAMPLE_REGS_INTR},
    {"uregs", Field::uregs, PERF_SAMPLE_REGS_USER},
    {"brstack", Field::brstack, PERF_SAMPLE_BRANCH_STACK},
    {"brstacksym", Field::brstacksym, PERF_SAMPLE_BRANCH_STACK},
    {"phys_addr", Field::phys_addr, PERF_SAMPLE_PHYS_ADDR},
    {"data_page_size", Field::data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE},
    {"code_page_size", Field::code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE},
    {"flags", Field::flags},
    {"callindent", Field::callindent},
    {"insn", Field::insn},
    {"insnlen", Field::insnlen},
    {"disasm", Field::disasm},
    {"synth", Field::synth},
    {"ipc", Field::ipc},
};

constexpr std::pair<std::string_view, std::uint32_t> event_kinds[] = {
    {"hw", PERF_TYPE_HARDWARE}, {"sw", PERF_TYPE_SOFTWARE},      {"trace", PERF_TYPE_TRACEPOINT},
    {"raw", PERF_TYPE_RAW},     {"break", PERF_TYPE_BREAKPOINT}, {"synth", perfdata::synthesized_type}};

Field field_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& info : field_table) {
    if (equal_ignoring_case(info.name, name)) return info.field;
    names.push_back(info.name);
  }
  throw UsageError{fmt::format("unknown field '{}'", name), "", fmt::format("choose from {}", fmt::join(names, ", "))};
}

FieldSet default_fields(const perfdata::Event& event) {
  FieldSet fields{Field::comm, Field::tid, Field::cpu, Field::time, Field::event};
  const auto type = event.attr.type;
  const bool located = type != PERF_TYPE_TRACEPOINT || event.has_stacks();
  for (const Field field : {Field::ip, Field::sym, Field::symoff, Field::dso}) fields.set(field, located);
  fields.set(Field::period, type != PERF_TYPE_TRACEPOINT && type != perfdata::synthesized_type);
  fields.set(Field::trace, type == PERF_TYPE_TRACEPOINT);
  fields.set(Field::synth, type == perfdata::synthesized_type);
  for (const Field field : {Field::addr, Field::data_src, Field::weight, Field::ins_lat, Field::retire_lat,
                            Field::phys_addr, Field::data_page_size, Field::code_page_size}) {
    fields.set(field, type == PERF_TYPE_RAW);
  }
  return fields;
}

}  // namespace

void FieldChoice::add(std::string_view text) {
  Change change;
  if (const auto colon = text.find(':'); colon != std::string_view::npos) {
    const auto* kind = std::find_if(std::begin(event_kinds), std::end(event_kinds),
                                    [&](const auto& entry) { return entry.first == text.substr(0, colon); });
    if (kind == std::end(event_kinds)) {
      throw UsageError{fmt::format("unknown kind of event '{}'", text.substr(0, colon)), "",
                       "use hw, sw, trace, raw, break or synth"};
    }
    change.event_type = kind->second;
    text.remove_prefix(colon + 1);
  }
  const auto names = split(text, ", ");
  const auto is_signed = [](std::string_view name) { return name[0] == '+' || name[0] == '-'; };
  change.replaces = std::none_of(names.begin(), names.end(), is_signed);
  if (!change.replaces && !std::all_of(names.begin(), names.end(), is_signed)) {
    throw UsageError{fmt::format("bad fields '{}'", text), "some have a + or - and some do not",
                     "list all the fields, or only changes to the default"};
  }
  for (const auto name : names) {
    change.fields.emplace_back(field_named(name.substr(change.replaces ? 0 : 1)), name[0] != '-');
  }
  changes_.push_back(std::move(change));
}

FieldSet FieldChoice::for_event(const perfdata::Event& event) const {
  FieldSet fields = default_fields(event);
  bool as_default = true;
  for (const auto& change : changes_) {
    if (change.event_type && change.event_type != event.attr.type) continue;
    if (change.replaces) fields = {};
    for (const auto& [field, on] : change.fields) fields.set(field, on);
    as_default &= !change.replaces && std::all_of(change.fields.begin(), change.fields.end(),
                                                  [](auto& entry) { return entry.first == Field::flags; });
  }
  // As in perf, any change but that of the flags leaves a branch's target out unless it is asked for.
  if (as_default && event.is_of_branches()) fields.set(Field::addr, true);
  for (const auto& info : field_table) {
    if (info.needs != 0 && !event.has(info.needs)) fields.set(info.field, false);
  }
  if (event.attr.type != PERF_TYPE_TRACEPOINT) fields.set(Field::trace, false);
  return fields;
}

bool FieldChoice::shows(std::span<const perfdata::Event* const> events, FieldSet wanted) const {
  return std::ranges::any_of(events, [&](const perfdata::Event* event) { return for_event(*event).has_any(wanted); });
}

void FieldChoice::require_recorded(std::span<const perfdata::Event* const> events, bool as_perf) const {
  for (const auto& change : changes_) {
    for (const auto& info : field_table) {
      const bool asked = std::count(change.fields.begin(), change.fields.end(), std::pair{info.field, true}) > 0;
      const auto has_it = [&](const perfdata::Event* event) { return event->has(info.needs); };
      if (!asked || !change.replaces || info.needs == 0 || std::any_of(events.begin(), events.end(), has_it)) continue;
      // perf2bolt always asks for addresses, and goes on without them only if the error matches its pattern.
      throw Error{fmt::format("cannot print the field '{}'", info.name),
                  as_perf && info.field == Field::addr
                      ? "Samples for 'each' event do not have ADDR attribute set. Cannot print 'addr' field."
                      : "no event in the recording has it",
                  "leave it out of -F, or record it"};
    }
  }
}

}  // namespace hodo::output::script
