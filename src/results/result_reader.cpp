#include <fmt/core.h>

#include <climits>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/json_value.hpp"
#include "results/result_json.hpp"

namespace hodo::results {
namespace {

/// A ledger compares each new warning with all the others.
constexpr std::size_t max_saved_warnings = 10'000;

/// Thrown where the file's name is not at hand.
struct Malformed {
  std::string cause;
};

std::optional<std::uint64_t> optional_whole(const JsonValue& object, std::string_view key) {
  const JsonValue& value = object[key];
  if (!value.is_null() && !value.to_uint()) throw Malformed{fmt::format("\"{}\" is not a whole number", key)};
  return value.to_uint();
}

std::uint64_t whole(const JsonValue& object, std::string_view key) { return optional_whole(object, key).value_or(0); }

std::optional<int> optional_id(const JsonValue& object, std::string_view key) {
  const auto number = optional_whole(object, key);
  if (number > INT_MAX) throw Malformed{fmt::format("\"{}\" is too large", key)};
  return number ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

std::optional<double> optional_number(const JsonValue& object, std::string_view key) {
  const JsonValue& value = object[key];
  if (!value.is_null() && !value.to_double()) throw Malformed{fmt::format("\"{}\" is not a number", key)};
  return value.to_double();
}

bool flag(const JsonValue& object, std::string_view key) {
  const JsonValue& value = object[key];
  if (!value.is_null() && !value.to_bool()) throw Malformed{fmt::format("\"{}\" is not true or false", key)};
  return value.to_bool().value_or(false);
}

const std::string& required_text(const JsonValue& object, std::string_view key) {
  if (object[key].kind() != JsonValue::Kind::string) throw Malformed{fmt::format("an entry has no \"{}\"", key)};
  return object[key].text();
}

template <class Read>
auto read_list(const JsonValue& object, std::string_view key, Read read) {
  const JsonValue& list = object[key];
  if (!list.is_null() && !list.is_array()) throw Malformed{fmt::format("\"{}\" is not a list", key)};
  std::vector<decltype(read(list))> items;
  for (const JsonValue& item : list.items()) items.push_back(read(item));
  return items;
}

std::string read_text(const JsonValue& json) { return json.text(); }

std::vector<Spread> read_spreads(const JsonValue& object, std::string_view prefix = {}) {
  std::vector<Spread> spreads;
  for (const Over over : {Over::rows, Over::runs, Over::ranks}) {
    const JsonValue& json = object[fmt::format("{}over_{}", prefix, over_name(over))];
    const std::uint64_t count = whole(json, "count");
    if (count == 0) continue;
    const auto number = [&](std::string_view key) { return optional_number(json, key).value_or(0); };
    spreads.push_back({over, count, number("sum"), number("min"), number("max"), whole(json, "min_at"),
                       whole(json, "max_at"), number("stddev") * number("stddev") * static_cast<double>(count - 1)});
  }
  return spreads;
}

Status read_status(const JsonValue& json) {
  const std::string& name = required_text(json, "status");
  for (const Status status : {Status::counted, Status::estimated, Status::not_scheduled, Status::unsupported}) {
    if (name == status_name(status)) return status;
  }
  throw Malformed{fmt::format("\"{}\" is not a status", name)};
}

Amount read_amount(const JsonValue& json, std::string_view estimate_key) {
  return {whole(json, "raw"), whole(json, estimate_key), whole(json, "time_enabled_ns"),
          whole(json, "time_running_ns")};
}

Count read_count(const JsonValue& json) {
  const double scale = optional_number(json, "scale").value_or(1);
  Count count{.event = required_text(json, "event"),
              .group = json["group"].text(),
              .unit = json["unit"].text(),
              .scale = scale,
              .status = read_status(json),
              .amount = read_amount(json, scale == 1 ? "value" : "estimate"),
              .reason = json["reason"].text(),
              .socket_wide = flag(json, "socket_wide"),
              .user_only = flag(json, "user_only"),
              .parts = read_list(json, "parts",
                                 [](const JsonValue& part) {
                                   return CountPart{required_text(part, "pmu"), read_amount(part, "estimate")};
                                 }),
              .spreads = read_spreads(json)};
  if (count.has_value() && json["value"].is_null()) throw Malformed{fmt::format("'{}' has no value", count.event)};
  return count;
}

MetricValue read_metric(const JsonValue& json) {
  return {.name = required_text(json, "name"),
          .group = json["group"].text(),
          .unit = json["unit"].text(),
          .value = optional_number(json, "value"),
          .reason = json["reason"].text(),
          .coverage = optional_number(json, "coverage").value_or(1),
          .out_of_range = flag(json, "out_of_range"),
          .spreads = read_spreads(json)};
}

Values read_values(const JsonValue& json) {
  return {read_list(json, "counts", read_count), read_list(json, "metrics", read_metric)};
}

Row read_row(const JsonValue& json) {
  return {
      json["label"].text(),        optional_id(json, "thread"),  optional_id(json, "cpu"), optional_id(json, "core"),
      optional_id(json, "socket"), optional_whole(json, "rank"), whole(json, "cpus"),      read_values(json)};
}

Run read_run(const JsonValue& json) { return {whole(json, "elapsed_ns"), read_values(json)}; }

Distribution read_distribution(const JsonValue& json) {
  const auto read_bucket = [](const JsonValue& bucket) {
    return Distribution::Bucket{whole(bucket, "low"), whole(bucket, "high"), whole(bucket, "calls")};
  };
  return {
      required_text(json, "event"), json["unit"].text(), whole(json, "min"), whole(json, "p50"),
      whole(json, "p90"),           whole(json, "p99"),  whole(json, "max"), read_list(json, "buckets", read_bucket),
      optional_whole(json, "p999")};
}

RegionTurn read_region_turn(const JsonValue& json) {
  return {whole(json, "calls"), whole(json, "items"), whole(json, "time_ns"), read_list(json, "events", read_text)};
}

Region read_region(const JsonValue& json) {
  return {.name = required_text(json, "name"),
          .thread = optional_id(json, "thread"),
          .pid = optional_id(json, "pid"),
          .thread_name = json["thread_name"].text(),
          .calls = whole(json, "calls"),
          .items = whole(json, "items"),
          .time_ns = whole(json, "time_ns"),
          .exclusive_time_ns = whole(json, "exclusive_time_ns"),
          .time_spreads = read_spreads(json, "time_"),
          .values = read_values(json),
          .exclusive_counts = read_list(json, "exclusive_counts", read_count),
          .distributions = read_list(json, "distributions", read_distribution),
          .thread_number = optional_whole(json, "thread_number"),
          .idle_calls = whole(json, "idle_calls"),
          .idle_time_ns = whole(json, "idle_time_ns"),
          .idle_counts = read_list(json, "idle_counts", read_count),
          .turns = read_list(json, "turns", read_region_turn),
          .first_ns = optional_whole(json, "first_ns"),
          .run = optional_whole(json, "run"),
          .wall_ns = optional_whole(json, "wall_ns"),
          .untimed_calls = whole(json, "untimed_calls")};
}

Interval read_interval(const JsonValue& json) {
  return {whole(json, "end_ns"), whole(json, "duration_ns"), read_values(json), read_list(json, "rows", read_row),
          read_list(json, "regions", read_region)};
}

MetricRecipe read_recipe(const JsonValue& json) {
  return {required_text(json, "name"), json["group"].text(), required_text(json, "formula"), flag(json, "is_share")};
}

MergeSummary read_merge_summary(const JsonValue& json) {
  const auto read_member = [](const JsonValue& member) {
    return MergeSummary::Member{whole(member, "rank"), member["host"].text(), member["file"].text(),
                                whole(member, "elapsed_ns")};
  };
  return {read_list(json, "ranks", read_member),
          read_list(json, "missing_ranks", [](const JsonValue& rank) { return rank.to_uint().value_or(0); }),
          read_list(json, "damaged_files", read_text)};
}

StatResult read_whole_result(const JsonValue& json) {
  const auto version = json["format_version"].to_uint();
  if (!version || !json["counts"].is_array()) throw Malformed{R"(it lacks "format_version" or "counts")"};
  if (*version > json_format_version) throw Malformed{fmt::format("its format, {}, is newer than ours", *version)};

  StatResult result{.command = read_list(json, "command", read_text),
                    .cgroup = json["cgroup"].text(),
                    .target = json["target"].text(),
                    .host_wide = flag(json, "host_wide"),
                    .job = {json["host"].text(), optional_whole(json, "rank"), optional_whole(json, "local_rank"),
                            optional_whole(json, "job_size")},
                    .exit_status = optional_id(json, "exit_status"),
                    .elapsed_ns = whole(json, "elapsed_ns"),
                    .elapsed_spreads = read_spreads(json, "elapsed_"),
                    .user_ns = optional_whole(json, "user_ns"),
                    .system_ns = optional_whole(json, "system_ns"),
                    .max_resident_bytes = optional_whole(json, "max_resident_bytes"),
                    .values = read_values(json),
                    .rows = read_list(json, "rows", read_row),
                    .intervals = read_list(json, "intervals", read_interval),
                    .runs = read_list(json, "runs", read_run),
                    .recipes = read_list(json, "recipes", read_recipe)};
  if (!json["regions"].is_null()) result.regions = read_list(json, "regions", read_region);
  if (const JsonValue& empty = json["empty_region"]; empty.is_object()) {
    result.empty_region = {optional_number(empty, "pair_ns").value_or(0),
                           optional_number(empty, "inside_ns").value_or(0)};
  }
  result.was_cut_short = flag(json, "cut_short");
  result.still_measuring = flag(json, "still_measuring");
  if (!json["ranks"].is_null()) result.merged = read_merge_summary(json);
  if (json["warnings"].items().size() > max_saved_warnings) {
    throw Malformed{fmt::format("it has more than the limit of {} warnings", with_commas(max_saved_warnings))};
  }
  for (const JsonValue& warning : json["warnings"].items()) {
    static_cast<void>(required_text(warning, "code"));
    result.ledger.add(Finding::from_json(warning));
  }
  return result;
}

}  // namespace

bool looks_like_result(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '{';
}

StatResult parse_result(std::string_view text, std::string_view file_name) {
  try {
    if (!looks_like_result(text)) throw Malformed{text.empty() ? "it is empty" : "it is not JSON in UTF-8"};
    return read_whole_result(JsonValue::parse(text, file_name));
  } catch (const Malformed& malformed) {
    throw Error{fmt::format("'{}' is not a usable result of 'hodo stat'", file_name), malformed.cause,
                "save one with 'hodo stat --format json -o FILE'"};
  }
}

StatResult read_result(const std::string& path) { return parse_result(read_file(path), path); }

}  // namespace hodo::results
