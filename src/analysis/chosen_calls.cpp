#include "analysis/chosen_calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "symbols/names.hpp"

namespace hodo::analysis {
namespace {

using perfdata::RegionCall;

class CallPicker final : public store::CallSink {
 public:
  CallPicker(ChosenCalls& chosen, std::uint32_t region) : chosen_{chosen}, region_{region} {}

 private:
  [[nodiscard]] bool wants_functions() const override { return chosen_.are_of_function; }
  void add_region_call(const store::CallingThread& thread, const RegionCall& call) override {
    if (call.region != region_ || call.ending == RegionCall::Ending::cut) return;
    chosen_.calls.push_back({thread.tid, thread.pid, call.start, call.end, thread.comm,
                             std::uint64_t{1} << call.weight_bits, call.is_outermost != 0});
  }
  void name_function(std::uint32_t /*function*/, const std::string& name) override {
    is_wanted_.push_back(symbols::is_named(name, chosen_.name));
  }
  void begin_call(const store::CallingThread& thread, const store::CallStart& start) override {
    if (thread.number >= open_.size()) open_.resize(thread.number + std::size_t{1});
    open_[thread.number].push_back(start);
  }
  void end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) override {
    const store::CallStart start = open_[thread.number].back();
    open_[thread.number].pop_back();
    if (is_wanted_[start.function] && !start.inferred && how != store::CallEnd::cut)
      chosen_.calls.push_back({thread.tid, thread.pid, start.time, time, thread.comm});
  }
  void add_gap(const store::CallingThread& /*thread*/, Timestamp /*start*/, Timestamp /*end*/,
               std::string_view /*cause*/) override {}

  ChosenCalls& chosen_;
  std::uint32_t region_;
  std::vector<bool> is_wanted_;
  std::vector<std::vector<store::CallStart>> open_;
};

std::vector<std::uint64_t> time_by_region(const replay::Session& session, std::size_t regions) {
  std::vector<std::uint64_t> times(regions);
  for (const RegionCall& call : session.history().calls().calls()) {
    if (call.region != 0 && call.ending != RegionCall::Ending::cut) times[call.region] += call.end - call.start;
  }
  return times;
}

Error no_calls(const replay::Session& session, const std::string& name, std::span<const std::uint64_t> times) {
  const perfdata::Recording& recording = session.recording();
  constexpr std::size_t most_listed = 12;
  const auto names = recording.header().region_names();
  std::vector<std::string_view> others;
  for (std::size_t region = 0; region < names.size() && others.size() < most_listed; ++region) {
    if (times[region] != 0) others.push_back(names[region]);
  }
  const auto failure =
      fmt::format("'{}' has no whole call{}", recording.name(), name.empty() ? "" : fmt::format(" of '{}'", name));
  if (!recording.complete() && others.empty())
    return {failure, "it is cut short or damaged", "see 'hodo check', and record again"};
  if (std::ranges::count(others, name) != 0) return {failure, "the filters leave none", "leave them out"};
  const auto is_of_name = [&](const RegionCall& call) { return name.empty() || names[call.region] == name; };
  if (std::ranges::any_of(session.history().calls().calls(), is_of_name))
    return {failure, "no call's end was seen", "probe fewer functions at once or record as root, or probe a caller"};
  if (!others.empty()) return {failure, "", fmt::format("name one of its regions: {}", fmt::join(others, ", "))};
  if (!recording.index().aux_buffers.empty())
    return {failure, "", "name a function that 'hodo report' shows, in a trace that has times"};
  return {failure, "", "record with 'hodo record --off-cpu --probe FUNCTION', or mark the program with HODO_REGION"};
}

}  // namespace

ChosenCalls ChosenCalls::of(replay::Session& session, const replay::FilterOptions& filter, const std::string& name) {
  const auto names = session.recording().header().region_names();
  const auto times = time_by_region(session, names.size());
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, name.substr(0, name.find('@')));
  if (name.empty()) found = names.begin() + (std::ranges::max_element(times) - times.begin());
  const auto region = static_cast<std::uint32_t>(found - names.begin());
  ChosenCalls chosen{found == names.end() || region == 0 ? name : std::string{*found}, found == names.end()};
  CallPicker picker{chosen, region};
  if (region != 0) session.scan({.filter = filter}, {.calls = &picker});
  auto& calls = chosen.calls;
  if (calls.empty()) throw no_calls(session, chosen.name, times);
  std::ranges::sort(calls, [](const Call& a, const Call& b) {
    return std::tie(a.tid, a.start, b.end) < std::tie(b.tid, b.start, a.end);
  });
  // Goroutines share threads and move between them, so time tells only where no probe has.
  const bool is_told = std::ranges::any_of(calls, &Call::is_outermost);
  std::pair<Tid, Timestamp> kept_until{no_tid, {}};
  std::erase_if(calls, [&](const Call& call) {
    if (is_told) return !call.is_outermost;
    if (std::pair{call.tid, call.start} < kept_until) return true;
    kept_until = {call.tid, call.end};
    return false;
  });
  return chosen;
}

}  // namespace hodo::analysis
