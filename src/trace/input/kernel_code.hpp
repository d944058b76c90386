#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "pt/code.hpp"
#include "replay/resolve/names.hpp"
#include "trace/vocabulary.hpp"

namespace hodo::trace {

/// The kernel's instructions, with the changes that it made to them while it was recorded. Thread-safe.
class KernelCode {
 public:
  /// `kcore` names a copy of the kernel's memory, or is empty for the recorder's. Unlike a vmlinux, that has the
  /// patches made at boot, and the modules. Throws an Error if it cannot be read.
  KernelCode(const perfdata::Recording& recording, symbols::Library& library, const std::string& kcore);

  /// How many changes had been made by `moment`; narrows `until` to the next.
  [[nodiscard]] std::size_t version_at(Moment moment, Moment& until) const;
  [[nodiscard]] std::optional<pt::CodeRegion> region_at(const Mapping& mapping, const replay::ModuleSource& source,
                                                        pt::Address address, std::size_t version) const;
  /// The same outside the kernel's image and modules: BPF programs, trampolines and the slots of kprobes.
  [[nodiscard]] std::optional<pt::CodeRegion> unmapped_region_at(pt::Address address, std::size_t version) const;

 private:
  struct Patch {
    Moment moment;
    pt::Address address = 0;
    Bytes bytes;
    bool is_new_code = false;
  };

  /// The largest aligned block around `address`, between `lowest` and `highest`, that `bytes_between` gives whole.
  template <class BytesBetween>
  [[nodiscard]] std::optional<pt::CodeRegion> block_at(pt::Address address, pt::Address lowest, pt::Address highest,
                                                       std::size_t version, BytesBetween bytes_between) const;
  [[nodiscard]] std::optional<pt::CodeRegion> new_code_at(pt::Address address, std::size_t version) const;
  [[nodiscard]] pt::CodeRegion patched(pt::CodeRegion page, std::size_t version) const;

  std::unique_ptr<symbols::Binary> kcore_;
  std::vector<Patch> patches_;
  std::map<pt::Address, std::vector<std::size_t>> patches_by_page_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<pt::Address, std::size_t, std::size_t>, std::vector<std::byte>> patched_pages_;
};

/// A region whose identity is where its bytes lie in our own memory.
[[nodiscard]] inline pt::CodeRegion region_of(pt::Address start, Bytes bytes) {
  return {reinterpret_cast<std::uintptr_t>(bytes.data()), start, bytes};
}

}  // namespace hodo::trace
