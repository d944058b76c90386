#pragma once

#include "analysis/worker_frames.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

struct CatalogIds {
  std::vector<std::vector<store::FrameId>> by_worker;  ///< The catalog's id for each of a worker's frames.
  std::vector<const RawFrame*> origins;                ///< For each of the catalog's frames, a worker's.
};

/// Joins and names the frames of the session's last scan, in an empty catalog. They are put in order of name, so the
/// result does not depend on which worker saw what.
[[nodiscard]] CatalogIds make_catalog(const replay::Session& session, std::span<const WorkerFrames* const> workers,
                                      store::Catalog& catalog);

}  // namespace hodo::analysis
