// The tables of `hodo query`, which docs/queries.md lists.
#pragma once

#include "perfdata/tracepoint_field.hpp"
#include "sql/table.hpp"
#include "store/sample_table.hpp"

namespace hodo::sql {

/// A table of samples, and what the columns need besides.
struct Contents {
  Contents(store::SampleTable tabulated, Bytes tracing_data);

  store::SampleTable table;
  std::vector<store::FrameId> hosts;  ///< By stack: the function whose self value a sample there is.
  std::vector<std::string> event_names;
  std::vector<Warning> warnings;
  /// Each thread under its last name.
  struct Thread {
    Pid pid;
    Tid tid;
    std::string_view comm;
    const store::ThreadTime* times;
  };
  std::vector<Thread> threads;
  perfdata::TracepointFormats formats;
  std::vector<std::vector<perfdata::TracepointField>> fields_by_event;
  struct Field {
    std::uint32_t payload;
    std::uint32_t number;
  };
  std::vector<Field> fields;
};

/// The tables call `fill` before they read `contents`.
[[nodiscard]] std::vector<Table> make_tables(const std::optional<Contents>& contents,
                                             const std::function<void()>& fill);

}  // namespace hodo::sql
