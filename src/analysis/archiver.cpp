#include "analysis/archiver.hpp"

#include <set>

#include "replay/resolve/function_code.hpp"

namespace hodo::analysis {
namespace {

class SampledFunctionSink final : public store::SampleSink {
 public:
  void add(const store::Sample& sample) override {
    const store::Location& location = *sample.leaf.location;
    if (location.symbol != nullptr) functions.try_emplace(location.symbol, &location.module());
  }

  HashMap<const symbols::Symbol*, const store::Module*> functions;
};

/// A trace may run through any mapped file, and cannot be followed without that file's code.
void open_every_module(replay::Session& session) {
  for (const store::Module& module : session.history().modules().all()) {
    if (!module.in_kernel()) static_cast<void>(session.names().source(replay::Mapping{.module = &module}));
  }
  if (const replay::Mapping* kernel = session.history().kernel_mapping())
    static_cast<void>(session.names().source(*kernel));
}

void open_sources(replay::Session& session, const std::vector<SampledFunctionSink>& sinks) {
  std::set<std::string_view> paths;
  for (const auto& sink : sinks) {
    for (const auto& [symbol, module] : sink.functions) {
      const replay::FunctionCode code{session.names(), *module, *symbol};
      for (std::uint64_t offset = 0; offset < code.bytes().size(); ++offset) paths.insert(code.line_at(offset).file);
    }
  }
  for (const auto path : paths) static_cast<void>(session.library()->source(std::string{path}));
}

}  // namespace

symbols::ArchivedFiles collect_files(replay::Session& session, bool with_sources) {
  std::vector<SampledFunctionSink> sinks(session.workers());
  session.scan({{.inlined = false, .branches = true}}, {store::pointers_to(sinks)});
  if (!session.recording().index().aux_buffers.empty()) open_every_module(session);
  if (with_sources) open_sources(session, sinks);
  return session.library()->files_to_archive();
}

}  // namespace hodo::analysis
