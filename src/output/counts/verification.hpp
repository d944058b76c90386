#pragma once

#include "base/io/output.hpp"
#include "counting/verification.hpp"

namespace hodo::output {

void write_verification_text(Output& out, const counting::Verification& verification);
void write_verification_json(Output& out, const counting::Verification& verification);
void write_verification_csv(Output& out, const counting::Verification& verification);

}  // namespace hodo::output
