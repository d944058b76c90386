#include "trace/input/raw_trace.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/scratch_copy.hpp"
#include "perfdata/container.hpp"
#include "pt/packet.hpp"
#include "trace/input/function_names.hpp"

namespace hodo::trace {
namespace {

constexpr double nanoseconds_per_bus_cycle = 10;

MappedFile map_raw_trace(const std::string& path) {
  const UniqueFd input = open_for_reading(path);
  struct stat status{};
  if (::fstat(input.get(), &status) == 0 && S_ISREG(status.st_mode)) return {input.get(), path};
  if (S_ISCHR(status.st_mode)) throw Error{fmt::format("cannot read a trace from '{}'", path), "it is a device"};
  return copy_to_scratch(input.get(), path);
}

/// Looks under the symfs folder first, and for a relative path also beside the list of mappings.
std::optional<symbols::Contents> open_mapped_code(const std::string& path, const RawTraceOptions& options) {
  const std::string& symfs = options.search.symfs;
  if (auto found = symfs.empty() ? std::nullopt : symbols::Contents::of_file(symfs + "/" + path)) return found;
  if (auto found = symbols::Contents::of_file(path); found || path.starts_with('/')) return found;
  return symbols::Contents::of_file(options.maps_path.substr(0, options.maps_path.rfind('/') + 1) + path);
}

symbols::SearchOptions without_symfs(symbols::SearchOptions options) {
  options.symfs.clear();
  return options;
}

}  // namespace

RawTrace::RawTrace(const RawTraceOptions& options)
    : file_{map_raw_trace(options.trace_path)},
      filters_{pt::parse_filters(options.filter)},
      library_{without_symfs(options.search)} {
  const Bytes bytes = file_.bytes();
  const std::string failure = fmt::format("cannot decode '{}'", options.trace_path);
  if (perfdata::has_magic(bytes)) throw Error{failure, "it is a perf recording", "give it with -i, not --raw"};
  if (pt::find_psb(bytes) == bytes.size()) {
    throw Error{failure, bytes.empty() ? "it is empty" : "it holds no Intel PT synchronization packet (PSB)",
                "--raw takes the bare packets of one CPU or thread"};
  }
  if (!options.maps_path.empty()) load_maps(options);

  pt::Trace trace{{.timing = options.timing, .resume_at_targets = false}, {{.pieces = {bytes}}}, &file_};
  trace.config.timing.enabled = options.timing.nominal_ratio != 0;
  if (options.cpu) trace.config.errata = pt::Errata::of(*options.cpu);
  if (trace.config.timing.enabled)
    trace.nanoseconds_per_tick = nanoseconds_per_bus_cycle / options.timing.nominal_ratio;
  const pt::CodeSource& code = *this;
  schedule_ = std::make_unique<BareTrace>(std::move(trace), code);
}

void RawTrace::load_maps(const RawTraceOptions& options) {
  std::map<std::string, const Module*> by_path;
  for (RawMapping& mapping : parse_raw_maps(read_file(options.maps_path), options.maps_path)) {
    const Module*& known = by_path[mapping.path];
    if (known == nullptr) {
      Module& module = modules_.emplace_back();
      module.path = mapping.path;
      module.contents = open_mapped_code(mapping.path, options);
      known = &module;
    }
    images_.push_back({std::move(mapping), known});
  }
  if (!images_.empty()) return;
  ledger_.add({"trace-missing-code",
               "'{subject}' lists no code",
               "write one mapping a line: the address, size and file offset in hex, then the path",
               {.subject = options.maps_path}});
}

const RawTrace::Image* RawTrace::image_at(pt::Address address) const {
  const auto next = std::partition_point(images_.begin(), images_.end(),
                                         [&](const Image& image) { return image.mapping.address <= address; });
  if (next == images_.begin()) return nullptr;
  const Image& image = *std::prev(next);
  return address - image.mapping.address < image.mapping.size ? &image : nullptr;
}

std::optional<pt::CodeRegion> RawTrace::region_at(pt::Address address) const {
  const Image* image = image_at(address);
  if (image == nullptr || !image->module->contents) return std::nullopt;
  const Bytes file = image->module->contents->bytes;
  const Bytes rest = file.subspan(std::min(image->mapping.offset, file.size()));
  const pt::CodeRegion region{0, image->mapping.address, rest.first(std::min(image->mapping.size, rest.size()))};
  return region.contains(address) ? std::optional{region} : std::nullopt;
}

/// A range without a file is one of plain addresses here.
bool RawTrace::is_filtered_out(pt::Address address) const {
  const Image* image = image_at(address);
  const auto names_its_file = [&](const pt::AddressFilter& filter) { return filter.file == image->mapping.path; };
  if (image == nullptr || std::none_of(filters_.begin(), filters_.end(), names_its_file)) {
    return pt::is_filtered_out(filters_, "", address);
  }
  return pt::is_filtered_out(filters_, image->mapping.path, address - image->mapping.address + image->mapping.offset);
}

pt::FunctionName RawTrace::function_at(pt::Address address) const {
  const Image* image = image_at(address);
  if (image == nullptr) return {};
  const Module& module = *image->module;
  const symbols::Binary* binary = module.binary.get(
      [&] { return module.contents ? library_.open({.path = module.contents->origin}).table : nullptr; });
  const FileOffset offset{address - image->mapping.address + image->mapping.offset};
  return function_in(binary, module.path, address, offset);
}

}  // namespace hodo::trace
