#include "analysis/open.hpp"

#include "trace/samples/trace_source.hpp"

namespace hodo::analysis {

std::unique_ptr<replay::Session> open_session(perfdata::Recording recording, const OpenOptions& options) {
  auto session = std::make_unique<replay::Session>(std::move(recording), options.session);
  if (options.itrace) trace::add_trace_source(*session, *options.itrace);
  return session;
}

}  // namespace hodo::analysis
