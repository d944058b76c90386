#pragma once

#include "base/core/text_buffer.hpp"
#include "metrics/listing.hpp"

namespace hodo::output {

struct ListingStyle {
  std::size_t width = 0;  ///< Of the terminal; 0 for no limit.
  bool details = false;   ///< Encodings, formulas and explanations.
};

void write_listing_text(TextBuffer& out, const metrics::Listing& listing, ListingStyle style);
void write_listing_json(TextBuffer& out, const metrics::Listing& listing);
void write_listing_csv(TextBuffer& out, const metrics::Listing& listing);

}  // namespace hodo::output
