// What the views of waits and of slow calls share.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "output/or_null.hpp"
#include "output/report/waits.hpp"
#include "perfdata/wait_causes.hpp"
#include "symbols/names.hpp"

namespace hodo::output {

[[nodiscard]] inline std::string time_text(auto nanoseconds) {
  const auto value = static_cast<double>(nanoseconds);
  return value < 0 ? "-" + duration_text(-value) : duration_text(value);
}

/// In seconds, as `script` prints it and `--time` takes it.
[[nodiscard]] inline std::string moment_text(Timestamp time) {
  return fmt::format("{}.{:06}", raw(time) / 1'000'000'000, raw(time) % 1'000'000'000 / 1000);
}

[[nodiscard]] inline std::string shown_name(const std::string& name, const WaitsStyle& style) {
  return style.full_names ? name : symbols::shorten(name);
}

/// "unlock_table in worker"
[[nodiscard]] inline std::string waker_text(const profile::Waker& waker, const WaitsStyle& style) {
  if (waker.comm.empty()) return waker.symbol;
  return waker.symbol == "[unknown]" ? waker.comm
                                     : fmt::format("{} in {}", shown_name(waker.symbol, style), waker.comm);
}

/// The first, with its share unless that is nearly all.
[[nodiscard]] inline std::string wakers_text(std::span<const profile::Waker> wakers, std::uint64_t total_ns,
                                             const WaitsStyle& style) {
  if (wakers.empty()) return "";
  const std::uint64_t percent = wakers[0].total_ns / std::max<std::uint64_t>(total_ns / 100, 1);
  return waker_text(wakers[0], style) + (percent < 95 ? fmt::format(" ({}%)", percent) : "");
}

[[nodiscard]] std::string_view cause_name(const auto& spent) {
  return spent.kind == profile::Spent::blocked ? perfdata::name_of(spent.cause) : "";
}

/// "blocked (lock)"
[[nodiscard]] std::string state_text(const auto& spent) {
  if (spent.kind == profile::Spent::blocked) return fmt::format("blocked ({})", cause_name(spent));
  return spent.kind == profile::Spent::runnable ? "runnable" : spent.symbol.empty() ? "no samples" : "on CPU";
}

template <class Row>
[[nodiscard]] std::span<const Row> first_rows(const std::vector<Row>& rows, const WaitsStyle& style) {
  return std::span{rows}.first(style.most_rows == 0 ? rows.size() : std::min(style.most_rows, rows.size()));
}

inline void write_stack_json(JsonWriter& json, const profile::NamedStack& stack) {
  json.begin_array("stack");
  for (const std::string& name : stack) json.value(name);
  json.end();
}

/// Leaves its object open.
inline void begin_waker_json(JsonWriter& json, const profile::Waker& waker) {
  json.begin_object().field("symbol", waker.symbol).field("comm", text_or_null(waker.comm));
  write_stack_json(json, waker.stack);
}

inline void write_wakers_json(JsonWriter& json, std::span<const profile::Waker> wakers) {
  json.begin_array("wakers");
  for (const profile::Waker& waker : wakers) {
    begin_waker_json(json, waker);
    json.field("count", waker.count).field("total_ns", waker.total_ns).end();
  }
  json.end();
}

}  // namespace hodo::output
