// Abseil's hash tables. One that fails to grow is left in a state in which even its destructor crashes, so here a lack
// of memory ends the process with a message. They are therefore not for the code that programs link.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <new>

#include "base/core/error.hpp"

namespace hodo {

template <class Item>
struct TableAllocator {
  using value_type = Item;

  TableAllocator() = default;
  template <class Other>
  TableAllocator(const TableAllocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor): as std::allocator.

  Item* allocate(std::size_t count) {
    try {
      return std::allocator<Item>{}.allocate(count);
    } catch (const std::bad_alloc&) {
      exit_for_lack_of_memory();
    }
  }
  void deallocate(Item* items, std::size_t count) { std::allocator<Item>{}.deallocate(items, count); }
  bool operator==(const TableAllocator&) const = default;
};

template <class Key>
using DefaultHash = absl::container_internal::hash_default_hash<Key>;
template <class Key>
using DefaultEqual = absl::container_internal::hash_default_eq<Key>;

template <class Key>
using HashSet = absl::flat_hash_set<Key, DefaultHash<Key>, DefaultEqual<Key>, TableAllocator<Key>>;

template <class Key, class Value>
using HashMap =
    absl::flat_hash_map<Key, Value, DefaultHash<Key>, DefaultEqual<Key>, TableAllocator<std::pair<const Key, Value>>>;

/// Its values never move.
template <class Key, class Value>
using NodeHashMap =
    absl::node_hash_map<Key, Value, DefaultHash<Key>, DefaultEqual<Key>, TableAllocator<std::pair<const Key, Value>>>;

}  // namespace hodo
