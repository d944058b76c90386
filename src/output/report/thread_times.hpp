#pragma once

#include <span>

#include "base/io/output.hpp"
#include "base/text/json_writer.hpp"
#include "store/thread_time.hpp"

// On-CPU and off-CPU time by thread. Both write nothing where there are no threads.

namespace hodo::output {

void write_thread_times_text(Output& out, std::span<const store::ThreadTime> threads, std::size_t most_rows);
void write_thread_times_json(JsonWriter& json, std::span<const store::ThreadTime> threads);

}  // namespace hodo::output
