#include "replay/history/layouts.hpp"

namespace hodo::replay {

void Layouts::apply(const Change& change) {
  using enum Change::Kind;
  const auto latest = [](std::span<const Layout> list) { return list.empty() ? empty_space : list.back().space; };
  List& list = change.kind == map_in_kernel ? of_kernel_ : by_process_[change.pid];
  list.push_back({change.moment, change.kind == clear     ? empty_space
                                 : change.kind == inherit ? latest(of(change.parent))
                                                          : spaces_.with(latest(list), change.mapping)});
}

}  // namespace hodo::replay
