#include "regions/arena/description.hpp"

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/json_value.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::regions {

void Description::store_in(RegionPlan& plan) const {
  TextBuffer text;
  JsonWriter json{text, 0};
  json.begin_object().begin_array("events");
  for (const auto& [blank, counted_as, is_time, socket_event] : events) {
    json.begin_object().field("name", blank.event).field("group", blank.group).field("unit", blank.unit);
    json.field("scale", blank.scale).field("reason", blank.reason).field("as", counted_as).field("time", is_time);
    json.field("socket", socket_event).end();
  }
  json.end().begin_array("metrics");
  for (const auto& [metric, group] : metrics) {
    json.begin_object().field("name", metric.name).field("group", group).field("unit", metric.unit);
    json.field("formula", metric.formula.text()).field("share", metric.is_share).end();
  }
  json.end().warnings(ledger).end();
  if (text.size() > plan.description.size()) {
    throw UsageError{"cannot measure regions", "the names and formulas take more than the limit of 64 KiB",
                     "ask for fewer in one run"};
  }
  plan.description_size = static_cast<std::uint32_t>(text.view().copy(plan.description.data(), text.size()));
}

Description Description::of(const RegionPlan& plan) {
  const auto json = JsonValue::parse({plan.description.data(), plan.description_size}, "the program's list of events");
  Description description;
  for (const JsonValue& event : json["events"].items()) {
    description.events.push_back({{.event = event["name"].text(),
                                   .group = event["group"].text(),
                                   .unit = event["unit"].text(),
                                   .scale = event["scale"].to_double().value_or(1),
                                   .status = results::Status::unsupported,
                                   .reason = event["reason"].text()},
                                  event["as"].to_uint(),
                                  event["time"].to_bool() == true,
                                  event["socket"].to_uint()});
    if (description.events.size() > max_named_events)
      throw Error{"cannot read the program's list of events", "it is too long"};
  }
  for (const JsonValue& metric : json["metrics"].items()) {
    description.metrics.push_back(
        {{metric["name"].text(), metric["unit"].text(), "", metrics::Formula::parse(metric["formula"].text()),
          metric["share"].to_bool() == true},
         metric["group"].text()});
  }
  for (const JsonValue& warning : json["warnings"].items()) {
    description.ledger.add(Finding::from_json(warning));
  }
  return description;
}

std::vector<std::optional<std::size_t>> Description::columns_in_turn(const RegionPlan& plan, std::size_t turn) const {
  const auto column_of = [&](const NamedEvent& event) -> std::optional<std::size_t> {
    for (const CounterPlan& counter : std::span{plan.counters}.first(plan.counter_count)) {
      if (counter.turn == turn && counter.event == event.counted_as) return counter.column;
    }
    return event.is_time ? std::optional<std::size_t>{0} : std::nullopt;
  };
  std::vector<std::optional<std::size_t>> columns;
  for (const NamedEvent& event : events) {
    const auto is_elsewhere = [&](const NamedEvent& other) {
      return other.blank.group == event.blank.group && other.counted_as && !column_of(other);
    };
    if (event.blank.group.empty() || std::ranges::none_of(events, is_elsewhere)) columns.push_back(column_of(event));
  }
  return columns;
}

}  // namespace hodo::regions
