#pragma once

#include <string>

namespace hodo::cli {

/// hodo.1, and hodo-NAME.1 for each command.
void write_manual_pages(const std::string& folder);

}  // namespace hodo::cli
