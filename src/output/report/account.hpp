#pragma once

#include "base/io/output.hpp"
#include "perfdata/recording.hpp"
#include "store/account.hpp"

// What `hodo check` prints.

namespace hodo::output {

void write_account_text(Output& out, const perfdata::Recording& recording, const store::Account& account);
void write_account_json(Output& out, const perfdata::Recording& recording, const store::Account& account);
void write_account_csv(Output& out, const perfdata::Recording& recording, const store::Account& account);

}  // namespace hodo::output
