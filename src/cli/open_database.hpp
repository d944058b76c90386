#pragma once

#include "analysis/tabulate.hpp"
#include "sql/database.hpp"

namespace hodo::cli {

/// It scans the session when a statement first needs a row, and only for what that reads.
[[nodiscard]] inline sql::Database open_database(replay::Session& session, const replay::Query& wanted) {
  const auto tabulate = [&session, wanted](const sql::Needs& needs) {
    replay::Query query = wanted;
    query.columns.stacks = query.columns.lines = needs.stacks;
    store::SampleTable table =
        analysis::tabulate(session, query, {needs.waits, needs.calls, needs.fields, nullptr, needs.only_sums});
    note_if_nothing_matched(query, table.account);
    return table;
  };
  return {tabulate, session.recording().header().feature(perfdata::feature::tracing_data)};
}

}  // namespace hodo::cli
