#pragma once

#include <string>

#include "base/core/text_buffer.hpp"
#include "profile/recent.hpp"

namespace hodo::output {

struct TopStyle {
  std::string subject;    ///< "process 1234"
  std::size_t event = 0;  ///< Taken modulo the number of events.
  std::size_t width = 0;  ///< 0 is any.
  std::size_t rows = 25;
  bool by_children = false;
  bool full_names = false;
  bool frozen = false;
};

/// One refresh of `hodo top`: a title, the losses, the warnings and the heaviest rows.
void write_top_frame(TextBuffer& out, const profile::Recent& recent, const TopStyle& style);

}  // namespace hodo::output
