#pragma once

#include <functional>
#include <string_view>

#include "base/io/output.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {

/// The viewer around its data. `write_data` adds the page's own key to the open JSON object (main.js, PageData).
void write_html_page(Output& out, std::string_view title, std::string_view subtitle, const Ledger& ledger,
                     const std::function<void(JsonWriter&)>& write_data);

}  // namespace hodo::output
