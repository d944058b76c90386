#pragma once

#include "base/io/output.hpp"
#include "base/text/json_writer.hpp"
#include "profile/waits.hpp"

namespace hodo::output {

struct WaitsStyle {
  std::size_t most_rows = 0;  ///< 0 is no limit.
  bool full_names = false;
};

/// The rows alone.
void write_wait_rows_text(Output& out, const profile::Waits& waits, const WaitsStyle& style);
void write_wait_rows_json(JsonWriter& json, std::string_view key, const profile::Waits& waits, const WaitsStyle& style);

void write_waits_text(Output& out, const profile::Waits& waits, const WaitsStyle& style);
void write_waits_json(Output& out, const profile::Waits& waits, const WaitsStyle& style);
void write_waits_csv(Output& out, const profile::Waits& waits, const WaitsStyle& style);

void write_slow_text(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style);
void write_slow_json(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style);
void write_slow_csv(Output& out, const profile::SlowCalls& slow, const WaitsStyle& style);

}  // namespace hodo::output
