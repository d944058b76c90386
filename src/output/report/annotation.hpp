#pragma once

#include "base/io/output.hpp"
#include "profile/annotation.hpp"

namespace hodo::output {

void write_annotation_text(Output& out, const profile::Annotation& annotation, bool full_names);
void write_annotation_json(Output& out, const profile::Annotation& annotation);
/// One row for each instruction.
void write_annotation_csv(Output& out, const profile::Annotation& annotation);

}  // namespace hodo::output
