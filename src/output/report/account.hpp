#pragma once

#include "base/io/output.hpp"

namespace hodo::replay {
class Session;
struct Account;
}  // namespace hodo::replay

// What `hodo check` prints.

namespace hodo::output {

void write_account_text(Output& out, const replay::Session& session, const replay::Account& account);
void write_account_json(Output& out, const replay::Session& session, const replay::Account& account);
void write_account_csv(Output& out, const replay::Session& session, const replay::Account& account);

}  // namespace hodo::output
