#pragma once

#include "base/text/json_writer.hpp"
#include "output/html/html.hpp"

namespace hodo::output {

/// Writes the keys "tables", "sources" and "changes" of a recording's page, each within a fixed size.
void write_page_extras(JsonWriter& json, const profile::Profile& profile, const PageExtras& extras);

}  // namespace hodo::output
