#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.hpp"
#include "events/syntax.hpp"

// What may follow an event's name after a colon, in perf's, libpfm4's, Intel's and LIKWID's spellings.

namespace hodo::events {

/// perf's modifier letters.
struct Modifiers {
  bool user = false;
  bool kernel = false;
  bool hypervisor = false;
  bool guest = false;
  bool host = false;
  bool not_idle = false;
  int precision = 0;
  bool most_precise = false;
  bool sample_read = false;
  bool pinned = false;
  bool weak = false;
  bool exclusive = false;

  /// Adds the letters. If one is no modifier, returns false and adds none.
  bool add(std::string_view letters);
  void apply(EncodedEvent& event) const;
};

/// One of LIKWID's register names, such as PMC0 or MBOX3C1.
struct CounterName {
  bool is_core = false;
  /// For an uncore counter: the unit's number, and the word that Intel puts after UNC_ in its events' names.
  std::optional<unsigned> unit;
  std::string_view event_prefixes;

  [[nodiscard]] static std::optional<CounterName> parse(std::string_view word);
};

struct Options {
  Modifiers modifiers;
  std::vector<Term> terms;  ///< In the kernel's words.
  std::optional<CounterName> counter;
  bool one_unit = false;           ///< Count the first unit of an uncore PMU only.
  bool implies_threshold = false;  ///< LIKWID's EDGEDETECT needs a counter mask of at least 1.
  bool adds_kernel = false;        ///< LIKWID's KERNEL counts the kernel as well as user mode.

  /// Returns false, and changes nothing, if `word` is no option. `e` and `i` are libpfm4's edge and
  /// invert on a vendor's event.
  bool add(std::string_view word, bool on_vendor_event);
};

}  // namespace hodo::events
