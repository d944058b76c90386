// Numbers as text for the viewers' scripts; viewer/packed.js reads them.
#pragma once

#include <vector>

#include "base/core/text_buffer.hpp"
#include "profile/profile.hpp"

namespace hodo::output {

/// Base-64 digits of five bits, low first, with 32 for "more": compact, and read without waiting for a decompressor.
void append_packed(TextBuffer& out, Uint128 number);

/// The frames in use, the most frequent first, so that they get the shortest numbers.
struct FrameNumbers {
  explicit FrameNumbers(const profile::Profile& profile);

  std::vector<store::FrameId> frames;
  std::vector<std::size_t> numbers;  ///< By frame.
};

}  // namespace hodo::output
