#include "analysis/key_readers.hpp"

#include <algorithm>

#include "perfdata/data_source.hpp"
#include "store/event_roles.hpp"

namespace hodo::analysis {
namespace {

using replay::History;
using replay::Session;
using store::Sample;

template <class Id>
std::uint64_t key_number(Id id) {
  return static_cast<std::uint64_t>(raw(id));
}

template <auto column>
std::uint64_t column_of(const History& /*history*/, const Sample& sample) {
  return static_cast<std::uint64_t>(sample.*column);
}
std::string describe_number(const Session& /*session*/, std::uint64_t number) {
  return std::to_string(static_cast<std::int64_t>(number));
}

std::uint64_t comm_of(const History& /*history*/, const Sample& sample) { return key_number(sample.comm->id); }
std::string describe_comm(const Session& session, std::uint64_t id) {
  return session.history().comm(id_at<store::CommId>(id)).name;
}

std::string describe_region(const Session& session, std::uint64_t number) {
  const auto names = session.recording().header().region_names();
  return std::string{number < names.size() ? names[number] : store::unknown_region_name};
}

std::uint64_t process_of(const History& history, const Sample& sample) {
  return key_number(history.processes().at(sample.pid, sample.time));
}
std::uint64_t parent_of(const History& history, const Sample& sample) {
  return key_number(history.processes()[history.processes().at(sample.pid, sample.time)].parent);
}
std::string describe_command(const Session& session, std::uint64_t id) {
  return session.history().processes()[id_at<replay::ProcessId>(id)].command();
}
std::string describe_step(const Session& session, std::uint64_t id) {
  return session.history().processes()[id_at<replay::ProcessId>(id)].step();
}

std::uint64_t event_of(const History& /*history*/, const Sample& sample) { return key_number(sample.event->id); }
template <auto part>
std::string describe_role(const Session& session, std::uint64_t event) {
  return std::to_string(store::event_roles(session.events(), session.recording().header())[event].*part);
}

template <auto end>
std::uint64_t module_at(const History& /*history*/, const Sample& sample) {
  return key_number((sample.branches.front().*end).location->module().id);
}
std::string describe_module(const Session& session, std::uint64_t id) {
  return session.history().modules().all()[id].name;
}

template <auto end>
std::uint64_t function_at(const History& /*history*/, const Sample& sample) {
  return key_number((sample.branches.front().*end).location->function->id);
}
std::string describe_function(const Session& session, std::uint64_t id) {
  return session.names().function(id_at<store::FunctionId>(id)).name;
}

std::uint64_t source_of(const History& /*history*/, const Sample& sample) {
  return sample.fields != nullptr ? sample.fields->data_source : 0;
}
template <perfdata::SourcePart part>
std::string describe_source(const Session& /*session*/, std::uint64_t source) {
  TextBuffer text;
  perfdata::append_source_part(text, part, source);
  return std::string{text.view()};
}

std::uint64_t variable_of(const History& /*history*/, const Sample& sample) {
  return sample.data != nullptr ? key_number(sample.data->function->id) + 1 : 0;
}
std::string describe_variable(const Session& session, std::uint64_t number) {
  return number != 0 ? describe_function(session, number - 1) : "[unknown]";
}
std::uint64_t data_module_of(const History& history, const Sample& sample) {
  return key_number((sample.data != nullptr ? sample.data->module() : history.modules().unknown()).id);
}

std::uint64_t quantum_of(const History& /*history*/, const Sample& sample) {
  return raw(sample.time) / profile::time_quantum_ns;
}

std::string describe_quantum(const Session& /*session*/, std::uint64_t quantum) {
  const std::uint64_t time_us = quantum * profile::time_quantum_ns / 1000;
  return fmt::format("{}.{:06}", time_us / 1'000'000, time_us % 1'000'000);
}

enum class Prediction : std::uint8_t { unknown, right, wrong };

std::uint64_t prediction_of(const History& /*history*/, const Sample& sample) {
  const perf_branch_entry& entry = sample.branches.front().entry;
  return key_number(entry.mispred ? Prediction::wrong : entry.predicted ? Prediction::right : Prediction::unknown);
}
std::string describe_prediction(const Session& /*session*/, std::uint64_t number) {
  return number == key_number(Prediction::wrong) ? "Y" : number == key_number(Prediction::right) ? "N" : "N/A";
}

constexpr KeyReader key_readers[] = {
    {"comm", comm_of, describe_comm},
    {"pid", column_of<&Sample::pid>, describe_number, true},
    {"tid", column_of<&Sample::tid>, describe_number, true},
    {"cpu", column_of<&Sample::cpu>, describe_number, true},
    {"time", quantum_of, describe_quantum, true},
    {"region", column_of<&Sample::region>, describe_region, true},
    {"cmdline", process_of, describe_command, true},
    {"step", process_of, describe_step, true},
    {"parent", parent_of, describe_step, true},
    {"set", event_of, describe_role<&store::EventRole::set>},
    {"tag", event_of, describe_role<&store::EventRole::tag>},
    {"mem", source_of, describe_source<perfdata::SourcePart::level>, true},
    {"tlb", source_of, describe_source<perfdata::SourcePart::tlb>, true},
    {"snoop", source_of, describe_source<perfdata::SourcePart::snoop>, true},
    {"symbol_daddr", variable_of, describe_variable, true, true},
    {"dso_daddr", data_module_of, describe_module, true, true},
    {"dso_from", module_at<&store::Branch::from>, describe_module},
    {"dso_to", module_at<&store::Branch::to>, describe_module},
    {"symbol_from", function_at<&store::Branch::from>, describe_function},
    {"symbol_to", function_at<&store::Branch::to>, describe_function},
    {"mispredict", prediction_of, describe_prediction},
};

}  // namespace

const KeyReader& reader_of(const profile::SortKey& key) {
  const auto* found = std::ranges::find(key_readers, key.name, &KeyReader::name);
  if (found == std::end(key_readers)) throw std::logic_error{"a sort key has no reader"};
  return *found;
}

}  // namespace hodo::analysis
