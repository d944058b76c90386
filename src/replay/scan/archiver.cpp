#include "replay/scan/archiver.hpp"

#include <set>

#include "replay/resolve/function_code.hpp"

namespace hodo::replay {
namespace {

class SampledFunctionSink final : public SampleSink {
 public:
  void add(const Sample& sample) override {
    const Location& location = *sample.leaf.location;
    if (location.symbol != nullptr) functions.try_emplace(location.symbol, &location.module());
  }

  absl::flat_hash_map<const symbols::Symbol*, const Module*> functions;
};

/// A trace may run through any mapped file, and cannot be followed without that file's code.
void open_every_module(Session& session) {
  for (const Module& module : session.history().modules().all()) {
    if (!module.in_kernel()) static_cast<void>(session.names().source(Mapping{.module = &module}));
  }
  if (const Mapping* kernel = session.history().kernel_mapping()) static_cast<void>(session.names().source(*kernel));
}

void open_sources(Session& session, const std::vector<SampledFunctionSink>& sinks) {
  std::set<std::string_view> paths;
  for (const auto& sink : sinks) {
    for (const auto& [symbol, module] : sink.functions) {
      const FunctionCode code{session.names(), *module, *symbol};
      for (std::uint64_t offset = 0; offset < code.bytes().size(); ++offset) paths.insert(code.line_at(offset).file);
    }
  }
  for (const auto path : paths) static_cast<void>(session.library().source(std::string{path}));
}

}  // namespace

symbols::ArchivedFiles collect_files(Session& session, bool with_sources) {
  std::vector<SampledFunctionSink> sinks(session.workers());
  std::vector<SampleSink*> pointers;
  pointers.reserve(sinks.size());
  for (auto& sink : sinks) pointers.push_back(&sink);
  session.for_each_sample(pointers);
  if (!session.recording().index().aux_buffers.empty()) open_every_module(session);
  if (with_sources) open_sources(session, sinks);
  return session.library().files_to_archive();
}

}  // namespace hodo::replay
