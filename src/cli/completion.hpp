#pragma once

#include "base/io/output.hpp"

namespace hodo::cli {

void write_bash_completion(Output& out);
void write_zsh_completion(Output& out);

}  // namespace hodo::cli
