#pragma once

#include "base/text_buffer.hpp"
#include "perfdata/recording.hpp"

namespace hodo::output {

/// Where and how a recording was made, as lines that start with '#'.
void write_recording_header(TextBuffer& out, const perfdata::Recording& recording);

}  // namespace hodo::output
