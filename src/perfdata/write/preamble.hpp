#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <hodo/error.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/build_id.hpp"
#include "base/ledger.hpp"
#include "perfdata/format.hpp"
#include "perfdata/write/byte_builder.hpp"

namespace hodo::perfdata {

/// All that a recording says before its first record.
struct Preamble {
  struct Attr {
    std::string name;
    perf_event_attr attr{};
    std::vector<std::uint64_t> ids;
  };
  /// Neighbouring events that were counted together.
  struct Group {
    std::uint32_t leader = 0;
    std::uint32_t size = 0;
  };
  /// Code whose mapping records cannot carry a build id.
  struct Image {
    std::string name;
    BuildId build_id;
    bool in_kernel = false;
  };

  std::vector<Attr> events;
  std::size_t wait_events = 0;  ///< How many of the last are there only for the waits.
  std::vector<Group> groups;
  std::vector<Image> images;
  /// Sections that need no other form in a pipe, by feature.
  std::map<unsigned, ByteBuilder> features;
  /// The formats of the tracepoints among `events`, from `tracing_data`.
  ByteBuilder tracing_data;
};

/// Adds what this machine is, the build ids of its kernel and vDSO, and the clock that the first event uses.
void describe_host(Preamble& preamble, const std::vector<std::string>& command_line);

/// The least size, among those that Linux has published, that holds every field in use. Older readers refuse larger.
[[nodiscard]] std::uint32_t smallest_attr_size(const Preamble& preamble);
void put_attr(ByteBuilder& out, perf_event_attr attr, std::uint32_t size);
void put_image(ByteBuilder& out, const Preamble::Image& image);
[[nodiscard]] ByteBuilder group_section(const Preamble& preamble);

/// What the format has no field for, as lines of KEY=VALUE. A value may have several parts, separated by tabs.
class Notes {
 public:
  void add(std::string_view key, const std::vector<std::string>& parts);
  void add(std::string_view key, std::uint64_t number) { add(key, {std::to_string(number)}); }
  /// As "warning", with its code, message, remedy, subject, count and total.
  void add(const Finding& finding);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace hodo::perfdata
