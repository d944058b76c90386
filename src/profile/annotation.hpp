#pragma once

#include <string>
#include <vector>

#include "base/core/weight.hpp"
#include "base/ledger.hpp"
#include "symbols/symbol.hpp"

// Where in a function its samples fell.

namespace hodo::profile {

struct AnnotatedInstruction {
  std::uint64_t address = 0;
  std::string text;    ///< Empty if it cannot be disassembled.
  std::string target;  ///< The function that a direct call or jump goes to, if it is another.
  symbols::SourceLine position;
  symbols::SourceLine call_site;  ///< For inlined code, the function's own line.
  std::string_view source;
  Weight weight;
};

struct AnnotatedLine {
  symbols::SourceLine position;
  std::string_view source;
  Weight weight;
};

struct AnnotatedFunction {
  std::string_view name;
  std::string_view module;
  std::uint64_t start = 0;
  Weight weight;
  std::vector<AnnotatedLine> lines;  ///< Those with samples, heaviest first.
  /// By address: all of them, or where they cannot be disassembled, those with samples.
  std::vector<AnnotatedInstruction> instructions;
};

struct AnnotatedEvent {
  std::string name;
  Weight weight;                             ///< Of all functions.
  std::vector<AnnotatedFunction> functions;  ///< Heaviest first.
};

struct Annotation {
  std::vector<AnnotatedEvent> events;
  Ledger ledger;
};

}  // namespace hodo::profile
