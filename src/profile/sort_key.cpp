#include "profile/sort_key.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "replay/scan/session.hpp"

namespace hodo::profile {
namespace {

using replay::Branch;
using replay::Sample;
using replay::Session;

template <class Id>
std::uint64_t key_number(Id id) {
  return static_cast<std::uint64_t>(raw(id));
}

std::string describe_number(const Session& /*session*/, std::uint64_t number) {
  return std::to_string(static_cast<std::int64_t>(number));
}
std::string describe_comm(const Session& session, std::uint64_t id) {
  return session.history().comm(id_at<replay::CommId>(id)).name;
}
std::string describe_module(const Session& session, std::uint64_t id) {
  return session.history().modules().all()[id].name;
}
std::string describe_function(const Session& session, std::uint64_t id) {
  return session.names().function(id_at<replay::FunctionId>(id)).name;
}

std::string describe_region(const Session& session, std::uint64_t number) {
  const auto names = session.recording().header().region_names();
  return std::string{number < names.size() ? names[number] : "[unknown]"};
}

std::uint64_t own_process(const replay::History& history, const Sample& sample) {
  return key_number(history.processes().at(sample.pid, sample.time));
}
std::uint64_t parent_process(const replay::History& history, const Sample& sample) {
  return key_number(history.processes()[history.processes().at(sample.pid, sample.time)].parent);
}
std::string describe_command(const Session& session, std::uint64_t id) {
  return session.history().processes()[id_at<replay::ProcessId>(id)].command();
}
std::string describe_step(const Session& session, std::uint64_t id) {
  return session.history().processes()[id_at<replay::ProcessId>(id)].step();
}

enum class Prediction : std::uint8_t { unknown, right, wrong };

std::uint64_t prediction_of(const Branch& branch) {
  return key_number(branch.entry.mispred     ? Prediction::wrong
                    : branch.entry.predicted ? Prediction::right
                                             : Prediction::unknown);
}
std::string describe_prediction(const Session& /*session*/, std::uint64_t number) {
  return number == key_number(Prediction::wrong) ? "Y" : number == key_number(Prediction::right) ? "N" : "N/A";
}

constexpr SortKey key_table[] = {
    {.name = "comm",
     .title = "Command",
     .of_sample = [](const Sample& s) { return key_number(s.comm->id); },
     .describe = describe_comm},
    {.name = "pid",
     .title = "Pid",
     .of_sample = [](const Sample& s) { return key_number(s.pid); },
     .describe = describe_number,
     .is_number = true},
    {.name = "tid",
     .title = "Tid",
     .of_sample = [](const Sample& s) { return key_number(s.tid); },
     .describe = describe_number,
     .is_number = true},
    {.name = "cpu",
     .title = "CPU",
     .of_sample = [](const Sample& s) { return key_number(s.cpu); },
     .describe = describe_number,
     .is_number = true},
    {.name = "region",
     .title = "Region",
     .of_sample = [](const Sample& s) -> std::uint64_t { return s.fields != nullptr ? s.fields->region : 0; },
     .describe = describe_region},
    {.name = "cmdline", .title = "Command line", .of_process = own_process, .describe = describe_command},
    {.name = "step", .title = "Step", .of_process = own_process, .describe = describe_step},
    {.name = "parent", .title = "Parent", .of_process = parent_process, .describe = describe_step},

    {.name = "set",
     .title = "Set",
     .of_sample = [](const Sample& s) { return key_number(s.event->id); },
     .describe = [](const Session& session, std::uint64_t id) { return std::to_string(event_roles(session)[id].set); },
     .is_number = true},
    {.name = "tag",
     .title = "Tag",
     .of_sample = [](const Sample& s) { return key_number(s.event->id); },
     .describe = [](const Session& session, std::uint64_t id) { return std::to_string(event_roles(session)[id].tag); },
     .is_number = true},

    {.name = "dso", .title = "Binary", .of_frame = [](const Profile& p, const Frame& f) { return p[f.binary].name; }},
    {.name = "symbol",
     .alias = "sym",
     .title = "Symbol",
     .of_frame = [](const Profile&, const Frame& f) { return f.name; },
     .names_function = true},
    {.name = "srcline",
     .title = "Source line",
     .of_frame = [](const Profile&, const Frame& f) { return f.file_line; },
     .innermost = true},
    {.name = "srcfile",
     .title = "Source file",
     .of_frame = [](const Profile&, const Frame& f) { return f.file_name; },
     .innermost = true},

    {.name = "dso_from",
     .title = "From binary",
     .of_branch = [](const Branch& b) { return key_number(b.from.location->module().id); },
     .describe = describe_module},
    {.name = "dso_to",
     .title = "To binary",
     .of_branch = [](const Branch& b) { return key_number(b.to.location->module().id); },
     .describe = describe_module},
    {.name = "symbol_from",
     .alias = "sym_from",
     .title = "From symbol",
     .of_branch = [](const Branch& b) { return key_number(b.from.location->function->id); },
     .describe = describe_function,
     .names_function = true},
    {.name = "symbol_to",
     .alias = "sym_to",
     .title = "To symbol",
     .of_branch = [](const Branch& b) { return key_number(b.to.location->function->id); },
     .describe = describe_function,
     .names_function = true},
    {.name = "mispredict", .title = "Mispredicted", .of_branch = prediction_of, .describe = describe_prediction},
};

}  // namespace

const SortKey* sort_key(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& key : key_table) {
    if (equal_ignoring_case(name, key.name) || (!key.alias.empty() && equal_ignoring_case(name, key.alias)))
      return &key;
    names.push_back(key.name);
  }
  throw UsageError{fmt::format("unknown sort key '{}'", name), "",
                   fmt::format("use any of {}", fmt::join(names, ", "))};
}

SortKeys parse_sort_keys(std::string_view list) {
  auto names = split(list, ", \t");
  if (names.empty()) names.push_back(list);
  SortKeys keys;
  for (const auto name : names) {
    if (const auto* key = sort_key(name); std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
  }
  return keys;
}

}  // namespace hodo::profile
