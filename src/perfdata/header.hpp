#pragma once

#include <map>
#include <string>
#include <vector>

#include "perfdata/events.hpp"

namespace hodo::perfdata {

/// What a recording says about itself and the machine. What it does not say is empty or 0.
struct Header {
  bool pipe_mode = false;
  bool big_endian = false;
  bool compressed = false;
  std::string host_name;
  std::string os_release;
  std::string tool_version;
  std::string arch;
  std::string cpu_description;
  std::string cpu_id;
  std::uint32_t cpus_online = 0;
  std::uint32_t cpus_available = 0;
  std::uint64_t memory_kib = 0;
  std::vector<std::string> command_line;
  std::vector<BuildIdRecord> build_ids;
  std::map<std::uint32_t, std::string> pmu_names;  ///< By attr type.
  /// Every feature section as stored, known or not.
  std::map<unsigned, Bytes> features;
  /// What hodo's recorder knew and the format cannot say. A key may repeat.
  std::vector<std::pair<std::string, std::string>> metadata;

  [[nodiscard]] Bytes feature(unsigned bit) const;
  /// The last value of a metadata key.
  [[nodiscard]] std::optional<std::string_view> metadata_value(std::string_view key) const;
  /// By the number that samples carry. The first is "[none]".
  [[nodiscard]] std::vector<std::string_view> region_names() const;

  /// What `record --keep-slow` chose its calls from.
  struct KeptCalls {
    std::string_view region;
    std::uint64_t of_count = 0;
    std::uint64_t threshold_ns = 0;
  };
  [[nodiscard]] std::optional<KeptCalls> kept_calls() const;
};

/// Takes in one feature section, and the event names in it. Returns false if it is damaged.
bool read_feature(unsigned bit, Bytes section, Header& header, EventList& events);

void read_metadata(Bytes text, Header& header);

}  // namespace hodo::perfdata
