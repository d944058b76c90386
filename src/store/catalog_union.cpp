#include "store/catalog_union.hpp"

#include <algorithm>
#include <numeric>

namespace hodo::store {

std::string unnamed_code(const std::string& binary) { return binary.starts_with('[') ? binary : "[" + binary + "]"; }

BinaryId CatalogUnion::adopt(const Catalog& part, const Binary& binary) {
  const TextId name = all_.texts.intern(part[binary.name]);
  const auto [known, is_new] = binary_ids_.try_emplace(name, id_at<BinaryId>(all_.binaries.size()));
  if (is_new) all_.binaries.push_back({name, binary.path, binary.build_id, binary.is_kernel});
  return known->second;
}

std::vector<FrameId> CatalogUnion::adopt(const Catalog& part) {
  std::vector<BinaryId> binaries;
  binaries.reserve(part.binaries.size());
  for (const Binary& binary : part.binaries) binaries.push_back(adopt(part, binary));
  const auto text = [&](TextId id) { return id == no_text ? no_text : all_.texts.intern(part[id]); };
  const bool by_name = match_ == Match::any_build;

  std::vector<FrameId> ids;
  ids.reserve(part.frames.size());
  for (const Frame& theirs : part.frames) {
    const bool is_joined = by_name && theirs.kind == FrameKind::unresolved;
    const Frame frame{is_joined ? all_.texts.intern(unnamed_code(part[part[theirs.binary].name])) : text(theirs.name),
                      binaries[raw(theirs.binary)],
                      theirs.kind,
                      text(theirs.path),
                      text(theirs.file_name),
                      text(theirs.file_line),
                      theirs.line,
                      0,
                      theirs.selected};
    const auto key = by_name ? std::tuple{frame.name, BinaryId{}, FrameKind{}, no_text, no_text}
                             : std::tuple{frame.name, frame.binary, frame.kind, frame.path, frame.file_line};
    const auto [known, is_new] = frame_ids_.try_emplace(key, id_at<FrameId>(all_.frames.size()));
    if (is_new) all_.frames.push_back(frame);
    ids.push_back(known->second);
  }
  return ids;
}

CatalogUnion::Finished CatalogUnion::finish() const {
  std::vector<std::size_t> order(all_.frames.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const Frame& frame = all_.frames[index];
    return std::tie(all_[frame.name], all_[all_[frame.binary].name], frame.kind, frame.line, all_[frame.path]);
  });

  Finished finished{.ids = std::vector<FrameId>(order.size())};
  Catalog& catalog = finished.catalog;
  const auto text = [&](TextId id) { return id == no_text ? no_text : catalog.texts.intern(all_[id]); };
  catalog.binaries = all_.binaries;
  for (Binary& binary : catalog.binaries) binary.name = text(binary.name);
  catalog.frames.reserve(order.size());
  for (const std::size_t index : order) {
    finished.ids[index] = id_at<FrameId>(catalog.frames.size());
    Frame frame = all_.frames[index];
    frame.name = catalog.next_name(all_[frame.name]);
    for (TextId* id : {&frame.path, &frame.file_name, &frame.file_line}) *id = text(*id);
    catalog.frames.push_back(frame);
  }
  return finished;
}

}  // namespace hodo::store
