#include "cli/empty_profile.hpp"

#include <fmt/format.h>

#include "base/core/error.hpp"
#include "cli/outcome.hpp"

namespace hodo::cli {

void explain_if_empty(const Ledger& ledger, std::string_view source) {
  const Finding* cause = nullptr;
  Ledger others;
  for (const auto& warning : ledger.findings()) {
    if (warning.code == "no-samples" || warning.code == "no-match" || warning.code == "no-branches") {
      cause = &warning;
    } else {
      others.add(warning);
    }
  }
  if (!cause) return;
  print_warnings(others);
  throw Error{fmt::format("nothing to show from '{}'", source), cause->message(), cause->remedy};
}

}  // namespace hodo::cli
