#pragma once

#include "analysis/listing.hpp"
#include "profile/annotation.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// The samples at each instruction, from which any number of functions can be listed. The views in its results live as
/// long as the session.
class Annotator {
 public:
  /// One scan. Of `wanted`, only the filter and whether it has stand-ins matter.
  Annotator(replay::Session& session, const replay::Query& wanted, pt::Syntax syntax = pt::Syntax::att);

  /// Each sampled function that is called `name`, or if that is empty, the heaviest. Throws if there is none.
  [[nodiscard]] profile::Annotation annotate(const std::string& name);
  /// The functions with exactly this name, in that event and, unless it is empty, that binary. There may be none.
  [[nodiscard]] profile::Annotation annotate_exactly(std::string_view event, std::string_view name,
                                                     std::string_view binary);
  /// The heaviest functions of each event.
  [[nodiscard]] profile::Annotation annotate_heaviest(std::size_t most);

 private:
  [[nodiscard]] profile::Annotation list(const std::vector<const SampledFunction*>& chosen);

  replay::Session& session_;
  Lister lister_;
  std::vector<profile::AnnotatedEvent> events_;  ///< With no functions.
  std::vector<SampledFunction> functions_;       ///< By event, the heaviest first.
};

}  // namespace hodo::analysis
