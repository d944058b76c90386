#pragma once

#include <map>
#include <optional>

#include "profile/annotation.hpp"
#include "pt/instruction.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {
class FunctionCode;
}

namespace hodo::analysis {

struct SampledFunction {
  std::size_t event = 0;
  const store::Function* function = nullptr;
  const symbols::Symbol* symbol = nullptr;
  Weight weight;
  std::map<std::uint64_t, Weight> by_offset;
};

/// Lays a function's samples out over its instructions and source lines. What it lacks goes in the session's notes.
class Lister {
 public:
  Lister(replay::Session& session, pt::Syntax syntax) : session_{session}, syntax_{syntax} {}

  [[nodiscard]] profile::AnnotatedFunction list(const SampledFunction& sampled);

 private:
  [[nodiscard]] std::optional<pt::Mode> x86_mode(const replay::FunctionCode& code) const;
  [[nodiscard]] std::vector<profile::AnnotatedInstruction> instructions_of(const SampledFunction& sampled,
                                                                           const replay::FunctionCode& code);
  [[nodiscard]] std::string_view source_text(const symbols::SourceLine& position);
  [[nodiscard]] std::vector<std::string_view> read_source(const std::string& path);

  replay::Session& session_;
  pt::Syntax syntax_;
  std::map<std::string_view, std::vector<std::string_view>> sources_;
};

}  // namespace hodo::analysis
