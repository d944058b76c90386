#pragma once

#include "base/io/output.hpp"
#include "output/script/printer.hpp"
#include "replay/scan/options.hpp"

namespace hodo::output::script {

/// Turns on as much detail as these fields need, and no more.
void fit_detail(const FieldChoice& fields, const perfdata::EventList& events, replay::Options& options);

/// Prints every sample in time order. Returns how many passed the filter.
std::uint64_t write_script(Output& out, replay::Session& session, const ScriptOptions& options);

}  // namespace hodo::output::script
