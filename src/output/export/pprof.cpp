#include "output/export/pprof.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <protozero/pbf_writer.hpp>

#include "base/core/hash_map.hpp"
#include "base/text/escape.hpp"
#include "profile/sort_key.hpp"

namespace hodo::output {
namespace {

using protozero::pbf_writer;

// Field numbers, from github.com/google/pprof/proto/profile.proto.
namespace pprof_profile {
enum : protozero::pbf_tag_type {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string_table,
  duration_nanos = 10,
  period_type,
  period,
  comment,
  default_sample_type
};
}
namespace pprof_value_type {
enum : protozero::pbf_tag_type { type = 1, unit };
}
namespace pprof_sample {
enum : protozero::pbf_tag_type { location_id = 1, value, label };
}
namespace pprof_label {
enum : protozero::pbf_tag_type { key = 1, str };
}
namespace pprof_mapping {
enum : protozero::pbf_tag_type {
  id = 1,
  memory_start,
  memory_limit,
  file_offset,
  filename,
  build_id,
  has_functions,
  has_filenames,
  has_line_numbers,
  has_inline_frames
};
}
namespace pprof_location {
enum : protozero::pbf_tag_type { id = 1, mapping_id, address, line };
}
namespace pprof_line {
enum : protozero::pbf_tag_type { function_id = 1, line };
}
namespace pprof_function {
enum : protozero::pbf_tag_type { id = 1, name, system_name, filename };
}

void append_gzipped(TextBuffer& out, std::string_view bytes) {
  constexpr int fastest_level = 1;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor{
      libdeflate_alloc_compressor(fastest_level), libdeflate_free_compressor};
  if (!compressor) throw std::bad_alloc{};
  const auto room = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  out.advance(libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), out.reserve(room), room));
}

class PprofEncoder {
 public:
  explicit PprofEncoder(const profile::Profile& profile)
      : profile_{profile}, mappings_(profile.catalog.binaries.size()) {
    string_index("");
    for (std::size_t event = 0; event < profile.events.size(); ++event) {
      if (!profile.events[event].selected.empty()) events_.push_back(event);
    }
  }

  std::string encode(std::size_t default_event) && {
    write_sample_types(default_event);
    for (const auto& group : profile_.groups) write_samples(group);
    write_mappings();
    message_.add_uint64(pprof_profile::duration_nanos, profile_.duration_ns);
    for (const auto& [code, message, remedy] : profile_.ledger.warnings()) {
      const auto text = fmt::format("warning [{}]: {}{}{}", code, message, remedy.empty() ? "" : "; remedy: ", remedy);
      message_.add_uint64(pprof_profile::comment, string_index(text));
    }
    for (std::size_t index = 0; index < strings_.size(); ++index) {
      message_.add_string(pprof_profile::string_table, valid_utf8(strings_[id_at<store::TextId>(index)]));
    }
    return std::move(bytes_);
  }

 private:
  /// A compiled function's frame and those inlined into it, as a chain from the innermost.
  struct Location {
    store::FrameId frame{};
    std::uint32_t outer = 0;  ///< The same without its innermost frame; 0 if that leaves none.
    bool written = false;
  };
  struct MappedRange {
    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;
    std::uint64_t self_period = 0;
  };

  std::uint64_t string_index(std::string_view text) { return raw(strings_.intern(text)); }

  void write_value_type(protozero::pbf_tag_type field, std::string_view type, std::string_view unit) {
    pbf_writer value_type{message_, field};
    value_type.add_uint64(pprof_value_type::type, string_index(type));
    value_type.add_uint64(pprof_value_type::unit, string_index(unit));
  }

  void write_sample_types(std::size_t default_event) {
    const auto unit_of = [](const profile::EventSummary& event) {
      return event.counts_nanoseconds ? "nanoseconds" : "count";
    };
    for (const auto index : events_) {
      const auto& event = profile_.events[index];
      write_value_type(pprof_profile::sample_type, events_.size() == 1 ? "samples" : event.name + "_samples", "count");
      write_value_type(pprof_profile::sample_type, event.name, unit_of(event));
    }
    const auto& event = profile_.events[default_event];
    write_value_type(pprof_profile::period_type, event.name, unit_of(event));
    message_.add_uint64(pprof_profile::period,
                        event.selected.period / std::max<std::uint64_t>(1, event.selected.samples));
    message_.add_uint64(pprof_profile::default_sample_type, string_index(event.name));
  }

  std::uint32_t location_id(std::uint32_t outer, store::FrameId frame) {
    const auto [found, added] =
        location_ids_.try_emplace({outer, frame}, static_cast<std::uint32_t>(locations_.size()));
    if (added) locations_.push_back({frame, outer});
    return found->second;
  }

  void write_samples(const profile::Group& group) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> labels;
    for (std::size_t key = 0; key < group.values.size(); ++key) {
      labels.emplace_back(string_index(profile_.group_keys[key]->name), string_index(profile_[group.values[key]]));
    }
    std::vector<std::uint64_t> values(2 * events_.size());
    const auto column =
        2 * static_cast<std::size_t>(std::find(events_.begin(), events_.end(), group.event) - events_.begin());

    // For each depth of the current path: the location that ends there, and the depth of its caller.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> path{{0, 0}};
    std::vector<std::uint32_t> stack;
    group.stacks.for_each_node([&](store::NodeId, const store::StackTree::Node& node) {
      path.resize(node.depth);
      const bool inlined = profile_[node.frame].kind == store::FrameKind::inlined;
      const auto [outer, caller_depth] = inlined ? path.back() : std::pair{0U, node.depth - 1};
      path.emplace_back(location_id(outer, node.frame), caller_depth);
      if (node.self.empty()) return;

      stack.clear();
      for (auto depth = node.depth; depth > 0; depth = path[depth].second) stack.push_back(path[depth].first);
      for (const auto id : stack) {
        if (!std::exchange(locations_[id].written, true)) write_location(id);
      }
      mappings_[raw(profile_[node.frame].binary)].self_period += node.self.period;
      values[column] = node.self.samples;
      values[column + 1] = node.self.period;
      pbf_writer sample{message_, pprof_profile::sample};
      sample.add_packed_uint32(pprof_sample::location_id, stack.begin(), stack.end());
      sample.add_packed_uint64(pprof_sample::value, values.begin(), values.end());
      for (const auto& [key, text] : labels) {
        pbf_writer label{sample, pprof_sample::label};
        label.add_uint64(pprof_label::key, key);
        label.add_uint64(pprof_label::str, text);
      }
    });
  }

  std::uint64_t function_id(const store::Frame& frame) {
    const auto [found, added] = function_ids_.try_emplace({frame.name, frame.path}, function_ids_.size() + 1);
    if (added) {
      // With no system name, pprof takes the name as it is instead of demangling and simplifying it again.
      pbf_writer function{message_, pprof_profile::function};
      function.add_uint64(pprof_function::id, found->second);
      function.add_uint64(pprof_function::name, string_index(profile_[frame.name]));
      function.add_uint64(pprof_function::filename, string_index(profile_[frame.path]));
    }
    return found->second;
  }

  void write_location(std::uint32_t id) {
    std::vector<std::pair<std::uint64_t, std::uint32_t>> lines;
    for (auto link = id; link != 0; link = locations_[link].outer) {
      const auto& frame = profile_[locations_[link].frame];
      lines.emplace_back(function_id(frame), frame.line);
    }
    const auto& frame = profile_[locations_[id].frame];
    pbf_writer location{message_, pprof_profile::location};
    location.add_uint64(pprof_location::id, id);
    if (frame.kind != store::FrameKind::marker) {
      auto& range = mappings_[raw(frame.binary)];
      range.first = std::min(range.first, frame.offset);
      range.last = std::max(range.last, frame.offset);
      location.add_uint64(pprof_location::mapping_id, raw(frame.binary) + 1);
      location.add_uint64(pprof_location::address, frame.offset);
    }
    for (const auto& [function, number] : lines) {
      pbf_writer line{location, pprof_location::line};
      line.add_uint64(pprof_line::function_id, function);
      line.add_uint64(pprof_line::line, number);
    }
  }

  /// One mapping for each binary, as if loaded at its own file offsets, however many processes used it.
  void write_mappings() {
    std::vector<std::size_t> used;
    for (std::size_t index = 0; index < mappings_.size(); ++index) {
      if (mappings_[index].first <= mappings_[index].last) used.push_back(index);
    }
    // pprof names the profile after the first mapping.
    const auto rank = [&](std::size_t index) {
      return std::pair{!profile_.catalog.binaries[index].is_kernel, mappings_[index].self_period};
    };
    std::stable_sort(used.begin(), used.end(), [&](std::size_t a, std::size_t b) { return rank(a) > rank(b); });
    for (const auto index : used) {
      const auto& binary = profile_.catalog.binaries[index];
      const auto start = mappings_[index].first & ~std::uint64_t{0xfff};
      pbf_writer mapping{message_, pprof_profile::mapping};
      mapping.add_uint64(pprof_mapping::id, index + 1);
      mapping.add_uint64(pprof_mapping::memory_start, start);
      mapping.add_uint64(pprof_mapping::memory_limit, std::min(mappings_[index].last, UINT64_MAX - 1) + 1);
      mapping.add_uint64(pprof_mapping::file_offset, start);
      mapping.add_uint64(pprof_mapping::filename, string_index(binary.path));
      mapping.add_uint64(pprof_mapping::build_id, string_index(binary.build_id));
      // All that can be known is in the file, so pprof must not look for the binary again.
      for (const auto field : {pprof_mapping::has_functions, pprof_mapping::has_filenames,
                               pprof_mapping::has_line_numbers, pprof_mapping::has_inline_frames}) {
        mapping.add_bool(field, true);
      }
    }
  }

  const profile::Profile& profile_;
  std::string bytes_;
  pbf_writer message_{bytes_};
  Interner<store::TextId> strings_;
  std::vector<std::size_t> events_;
  std::vector<MappedRange> mappings_;
  std::vector<Location> locations_{1};
  HashMap<std::pair<std::uint32_t, store::FrameId>, std::uint32_t> location_ids_;
  HashMap<std::pair<store::TextId, store::TextId>, std::uint64_t> function_ids_;
};

}  // namespace

void write_pprof(Output& out, const profile::Profile& profile, std::size_t event) {
  append_gzipped(out, PprofEncoder{profile}.encode(event));
}

}  // namespace hodo::output
