#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The only caller of libpfm4, which is opened on first use: relocating its tables takes longer than all the rest of a
// short `hodo stat`. Where it is absent, every answer is empty. Any thread may call.

namespace hodo::events::libpfm {

struct PmuInfo {
  std::string name;
  bool is_core = false;
  bool is_present = false;  ///< On the machine that runs this code.
  int first_event = -1;
};

struct Name {
  std::string text;  ///< "EVENT" or "EVENT.UNIT_MASK".
  std::string description;
};

/// Every PMU that the library has a table for.
[[nodiscard]] std::vector<PmuInfo> pmus();

/// Lets PMUs of other machines be encoded. The library takes this only from the environment, so the first call sets a
/// variable for a moment.
void allow_absent_pmus();

/// The names in one PMU's table; with a `key`, only those of events whose spelling key it starts with.
[[nodiscard]] std::vector<Name> names(int first_event, std::string_view key = {});

/// The register values for "PMU::EVENT:ATTRIBUTES"; none if the library refuses it.
[[nodiscard]] std::vector<std::uint64_t> encode(const std::string& specification);

}  // namespace hodo::events::libpfm
