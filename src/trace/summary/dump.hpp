#pragma once

#include <functional>
#include <string_view>

#include "base/ledger.hpp"
#include "pt/packet.hpp"
#include "pt/trace.hpp"

namespace hodo::trace {

/// Gives `write` one line for each packet but padding, from each stream's first PSB on: its offset, its name and its
/// fields. With several queues, a line begins with the queue's number. Returns the number of lines.
std::uint64_t dump_packets(const pt::Trace& trace, unsigned threads, const std::function<void(std::string_view)>& write,
                           Ledger& ledger);

}  // namespace hodo::trace
