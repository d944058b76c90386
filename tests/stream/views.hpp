#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/text/json_value.hpp"

// Reads each output as its consumers would, down to the self value of each function.

namespace hodo::test {

using SelfValues = std::map<std::string, std::uint64_t>;
/// By event. Events and functions that weigh nothing are left out.
using Answer = std::map<std::string, SelfValues>;

/// Whose self value a sample in inlined code is.
enum class Owner { compiled_function, innermost_frame };

/// A report's or a merge's. Fails the test if an event's rows do not add up to its total.
Answer from_json(const JsonValue& result);
Answer from_csv(std::string_view text);
/// With the columns Self, ±, Samples, Period and Symbol.
Answer from_text(std::string_view text);
/// With the fields period, event, ip and sym.
Answer from_script(std::string_view text, Owner owner);
SelfValues from_folded(std::string_view text);
/// Not compressed.
Answer from_pprof(const std::string& bytes, Owner owner);
Answer from_perfetto(const std::string& bytes);
Answer from_html(std::string_view page);
/// The old and the new side must be equal.
Answer from_diff(const JsonValue& result);

/// With all code that has no name as one function, as formats without offsets have it.
Answer without_offsets(const Answer& answer);

}  // namespace hodo::test
