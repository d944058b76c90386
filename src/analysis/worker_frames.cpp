#include "analysis/worker_frames.hpp"

#include <algorithm>

namespace hodo::analysis {

void WorkerFrames::expand(const store::Location& location) {
  if (location.index >= expansions_.size()) expansions_.resize(2 * location.index + 1);
  const FileOffset offset = offsets_ ? location.offset
                            : location.kind == store::FrameKind::unresolved
                                ? location.offset - location.offset_in_function
                                : FileOffset{};
  const auto id_of = [&](const store::Function* function, const symbols::SourceLine& position) {
    return frame_id({function, lines_ ? position : symbols::SourceLine{}, offset, &location});
  };
  expansions_[location.index] = {id_of(location.function, location.inlined.empty() ? location.line : location.position),
                                 static_cast<std::uint32_t>(expanded_.size()),
                                 static_cast<std::uint32_t>(location.inlined.size())};
  std::for_each(location.inlined.rbegin(), location.inlined.rend(),
                [&](const auto& call) { expanded_.push_back(id_of(call.function, call.position)); });
}

store::FrameId WorkerFrames::frame_id(const RawFrame& frame) {
  const auto fresh = id_at<store::FrameId>(frames_.size());
  store::FrameId id = fresh;
  if (lines_ || offsets_) {
    id = frame_ids_.try_emplace({frame.function, frame.position.file.data(), frame.position.line, frame.offset}, fresh)
             .first->second;
  } else {
    const std::size_t function = raw(frame.function->id);
    if (function >= frame_of_function_.size()) frame_of_function_.resize(2 * function + 1, no_frame);
    id = frame_of_function_[function] = std::min(frame_of_function_[function], fresh);
  }
  if (id == fresh) frames_.push_back(frame);
  return id;
}

}  // namespace hodo::analysis
