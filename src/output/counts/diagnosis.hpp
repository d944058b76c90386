#pragma once

#include "base/io/output.hpp"
#include "counting/diagnosis.hpp"

namespace hodo::output {

void write_diagnosis_text(Output& out, const counting::Diagnosis& diagnosis);
void write_diagnosis_json(Output& out, const counting::Diagnosis& diagnosis);
void write_diagnosis_csv(Output& out, const counting::Diagnosis& diagnosis);

}  // namespace hodo::output
