#include "output/export/firefox.hpp"

#include <algorithm>
#include <map>

#include "base/core/arithmetic.hpp"
#include "base/text/json_writer.hpp"
#include "perfdata/wait_causes.hpp"

namespace hodo::output {
namespace {

using store::SampleBatch;

/// The first in which all threads share their stacks. The profiler upgrades older versions as it loads them.
constexpr int processed_version = 60;
constexpr int gecko_version = 32;

enum class Category : std::uint8_t { other, user, kernel, waiting, slow };
constexpr std::pair<std::string_view, std::string_view> categories[] = {
    {"Other", "grey"}, {"User", "yellow"}, {"Kernel", "orange"}, {"Waiting", "blue"}, {"Slow calls", "red"}};

struct FirefoxThread {
  const store::Thread* named = nullptr;
  Timestamp named_at{};
  std::vector<std::size_t> samples;
  std::vector<const store::TabledWait*> waits;
  std::vector<const perfdata::RegionCall*> slow_calls;
};

/// Those that took longer than 99% of their region's.
std::vector<const store::TabledCall*> slowest_calls(const std::vector<store::TabledCall>& calls) {
  std::map<std::uint16_t, std::vector<const store::TabledCall*>> by_region;
  for (const store::TabledCall& call : calls) by_region[call.call.region].push_back(&call);
  std::vector<const store::TabledCall*> slowest;
  for (auto& [region, all] : by_region) {
    const auto first_slow = all.end() - (std::ssize(all) + 99) / 100;
    std::ranges::nth_element(all, first_slow, {}, [](const auto* one) { return one->call.end - one->call.start; });
    slowest.insert(slowest.end(), first_slow, all.end());
  }
  return slowest;
}

class FirefoxWriter {
 public:
  FirefoxWriter(Output& out, const store::SampleTable& table, const perfdata::Event& event)
      : out_{out},
        table_{table},
        catalog_{table.catalog},
        event_{event},
        json_{out, 0},
        origin_{table.account.first_time} {
    std::vector<FirefoxThread*> by_id;
    for (const store::Thread& thread : table.threads) by_id.push_back(&threads_[{thread.pid, thread.tid}]);
    const auto thread_at = [&](store::ThreadId id, Timestamp time) -> FirefoxThread& {
      FirefoxThread& thread = *by_id[raw(id)];
      if (time >= thread.named_at) std::tie(thread.named, thread.named_at) = std::tuple{&table.threads[raw(id)], time};
      origin_ = std::min(origin_, time);
      return thread;
    };
    const auto thread_of = [&](std::size_t sample) -> auto& {
      return thread_at(table.at(&SampleBatch::thread, sample), table.at(&SampleBatch::time, sample));
    };
    for (std::size_t sample = 0; sample < table.size(); ++sample) {
      if (table.at(&SampleBatch::event, sample) == event.id) thread_of(sample).samples.push_back(sample);
    }
    for (const store::TabledWait& wait : table.waits) thread_of(wait.sample).waits.push_back(&wait);
    for (const store::TabledCall* slow : slowest_calls(table.calls))
      thread_at(slow->thread, slow->call.start).slow_calls.push_back(&slow->call);
    std::erase_if(threads_, [](const auto& entry) { return entry.second.named == nullptr; });
  }

  void write(std::string_view title, const Ledger& ledger) {
    write_meta(json_.begin_object().begin_object("meta"), title, ledger);
    json_.end().begin_array("libs");
    for (const store::Binary& binary : catalog_.binaries) {
      json_.begin_object()
          .field("name", catalog_[binary.name])
          .field("debugName", catalog_[binary.name])
          .field("path", binary.path);
      json_.field("debugPath", binary.path)
          .field("breakpadId", "")
          .field("codeId", binary.build_id)
          .field("arch", "")
          .end();
    }
    json_.end().begin_object("shared");
    write_strings();
    write_frames();
    const std::size_t stacks = less_by(table_.stacks.size(), 1);
    const auto node = [&](std::size_t index) -> auto& { return table_.stacks[id_at<store::NodeId>(index + 1)]; };
    json_.begin_object("stackTable").field("length", stacks);
    column("frame", stacks, [&](auto index) { return raw(node(index).frame); });
    column("prefix", stacks, [&](auto index) { return stack_number(node(index).parent); });
    json_.end().end().begin_array("threads");
    for (const auto& [ids, thread] : threads_) write_thread(thread);
    json_.end().end();
  }

 private:
  [[nodiscard]] static std::optional<std::uint32_t> stack_number(store::NodeId node) {
    return node != store::root_node ? std::optional{raw(node) - 1} : std::nullopt;
  }
  [[nodiscard]] bool weighs_time() const { return event_.counts_nanoseconds() || event_.is_wait; }
  [[nodiscard]] double milliseconds(Timestamp time) const {
    return static_cast<double>(time - std::min(time, origin_)) / 1e6;
  }

  void column(std::string_view name, std::size_t size, const auto& value_at) {
    json_.begin_array(name);
    for (std::size_t index = 0; index < size; ++index) {
      json_.value(value_at(index));
      out_.spill();
    }
    json_.end();
  }
  void constant_columns(std::initializer_list<std::string_view> names, std::size_t size, const auto& value) {
    for (const std::string_view name : names) column(name, size, [&](auto) { return value; });
  }

  void write_meta(JsonWriter& json, std::string_view title, const Ledger& ledger) const {
    const Weight weight = table_.account.events[raw(event_.id)].selected;
    const double interval = weighs_time() && weight.samples != 0
                                ? static_cast<double>(weight.period) / static_cast<double>(weight.samples) / 1e6
                                : 1;
    json.field("version", gecko_version).field("preprocessedProfileVersion", processed_version).field("product", title);
    json.field("interval", std::max(interval, 0.001))
        .field("startTime", 0)
        .field("processType", 0)
        .field("stackwalk", 1)
        .field("symbolicated", true);
    json.begin_object("sampleUnits").field("time", "ms").field("eventDelay", "ms").field("threadCPUDelta", "ns").end();
    json.field("usesOnlyOneStackType", true)
        .field("sourceCodeIsNotOnSearchfox", true)
        .field("importedFrom", "Hodoscope")
        .begin_array("categories");
    for (const auto& [name, colour] : categories)
      json.begin_object()
          .field("name", name)
          .field("color", colour)
          .begin_array("subcategories")
          .value("Other")
          .end()
          .end();
    json.end().begin_array("markerSchema");
    for (const std::string_view name : {"Wait", "SlowCall"}) {
      json.begin_object().field("name", name).begin_array("display").value("marker-chart").value("marker-table");
      if (name != "Wait") json.value("timeline-overview");
      json.end().begin_array("fields");
      for (const auto& [key, label] : {std::pair{"symbol", "In"}, {"call", "System call"}, {"waker", "Ended by"}}) {
        if (name == "Wait")
          json.begin_object().field("key", key).field("label", label).field("format", "unique-string").end();
      }
      json.end().field("tableLabel", name == "Wait" ? "{marker.data.symbol}" : "{marker.name}").end();
    }
    json.end().begin_array("extra").begin_object().field("label", "Hodoscope").begin_array("entries");
    const auto add_entry = [&](std::string_view label, std::string_view text) {
      json.begin_object().field("label", label).field("format", "string").field("value", text).end();
    };
    add_entry("Event", event_.name);
    for (const Warning& warning : ledger.warnings()) add_entry("Warning: " + warning.code, warning.message);
    json.end().end().end();
  }

  /// The catalog's texts, and then the markers' names.
  void write_strings() {
    json_.begin_array("stringArray");
    for (std::size_t index = 0; index < catalog_.texts.size(); ++index)
      json_.value(catalog_[id_at<store::TextId>(index)]);
    for (std::uint32_t region = 0; region <= table_.regions.size(); ++region)
      json_.value(fmt::format("Slow {}", table_.region_name(region)));
    const auto last = table_.waits.empty() ? perfdata::WaitCause{}
                                           : std::ranges::max(table_.waits, {}, &store::TabledWait::cause).cause;
    for (unsigned cause = 0; cause <= raw(last); ++cause)
      json_.value(fmt::format("Wait: {}", name_of(static_cast<perfdata::WaitCause>(cause))));
    json_.end();
  }

  /// The profiler needs an inlined frame's depth only to be above 0.
  void write_frames() {
    const auto& frames = catalog_.frames;
    const std::optional<int> none;
    json_.begin_object("frameTable").field("length", frames.size());
    // The profiler tells functions apart by number, so the inlined and the real copies of one share theirs.
    std::map<std::pair<store::TextId, store::BinaryId>, std::size_t> functions;
    column("func", frames.size(), [&](auto index) {
      return functions.try_emplace({frames[index].name, frames[index].binary}, index).first->second;
    });
    column("inlineDepth", frames.size(),
           [&](auto index) { return frames[index].kind == store::FrameKind::inlined ? 1 : 0; });
    column("category", frames.size(), [&](auto index) {
      return raw(frames[index].kind == store::FrameKind::marker ? Category::other
                 : catalog_[frames[index].binary].is_kernel     ? Category::kernel
                                                                : Category::user);
    });
    constant_columns({"subcategory", "innerWindowID"}, frames.size(), 0);
    constant_columns({"address"}, frames.size(), -1);
    constant_columns({"nativeSymbol", "line", "column"}, frames.size(), none);
    json_.end().begin_object("funcTable").field("length", frames.size());
    column("name", frames.size(), [&](auto index) { return raw(frames[index].name); });
    column("resource", frames.size(), [&](auto index) { return raw(frames[index].binary); });
    constant_columns({"isJS", "relevantForJS"}, frames.size(), false);
    constant_columns({"source", "lineNumber", "columnNumber"}, frames.size(), none);
    const std::size_t binaries = catalog_.binaries.size();
    json_.end().begin_object("resourceTable").field("length", binaries);
    column("lib", binaries, std::identity{});
    column("name", binaries, [&](auto index) { return raw(catalog_.binaries[index].name); });
    constant_columns({"type"}, binaries, 1);
    constant_columns({"host"}, binaries, none);
    json_.end().begin_object("nativeSymbols").field("length", 0);
    constant_columns({"libIndex", "address", "name", "functionSize"}, 0, 0);
    json_.end().begin_object("sources").field("length", 0);
    constant_columns({"id", "filename"}, 0, 0);
    json_.end();
  }

  void write_thread(const FirefoxThread& thread) {
    const auto [pid, tid, comm] = *thread.named;
    const auto leader = threads_.find({pid, Tid{raw(pid)}});
    json_.begin_object()
        .field("name", catalog_[comm])
        .field("processName", catalog_[leader != threads_.end() ? leader->second.named->comm : comm]);
    json_.field("pid", std::to_string(raw(pid)))
        .field("tid", raw(tid))
        .field("isMainThread", raw(pid) == raw(tid))
        .field("processType", "default");
    json_.field("processStartupTime", 0)
        .field("registerTime", 0)
        .key("processShutdownTime")
        .null()
        .key("unregisterTime")
        .null()
        .begin_array("pausedRanges")
        .end();
    const auto& samples = thread.samples;
    json_.begin_object("samples")
        .field("length", samples.size())
        .field("weightType", weighs_time() ? "tracing-ms" : "samples");
    column("stack", samples.size(),
           [&](auto index) { return stack_number(table_.at(&SampleBatch::stack, samples[index])); });
    column("time", samples.size(),
           [&](auto index) { return milliseconds(table_.at(&SampleBatch::time, samples[index])); });
    column("weight", samples.size(), [&](auto index) {
      return static_cast<double>(table_.at(&SampleBatch::period, samples[index])) / (weighs_time() ? 1e6 : 1);
    });
    if (event_.counts_nanoseconds() && !event_.is_wait)
      column("threadCPUDelta", samples.size(),
             [&](auto index) { return table_.at(&SampleBatch::period, samples[index]); });
    json_.end();
    write_markers(thread);
    json_.end();
  }

  void write_markers(const FirefoxThread& thread) {
    struct Marker {
      std::size_t name;
      Timestamp start, end;
      const store::TabledWait* wait;
    };
    std::vector<Marker> markers;
    const std::size_t first_region = catalog_.texts.size();
    for (const store::TabledWait* wait : thread.waits) {
      const Timestamp start = table_.at(&SampleBatch::time, wait->sample);
      markers.push_back({first_region + table_.regions.size() + 1 + raw(wait->cause), start,
                         start + table_.at(&SampleBatch::period, wait->sample), wait});
    }
    for (const auto* call : thread.slow_calls)
      markers.push_back(
          {first_region + std::min<std::size_t>(call->region, table_.regions.size()), call->start, call->end});
    std::ranges::stable_sort(markers, {}, &Marker::start);
    constexpr int interval_phase = 1;
    json_.begin_object("markers").field("length", markers.size());
    column("name", markers.size(), [&](auto index) { return markers[index].name; });
    column("startTime", markers.size(), [&](auto index) { return milliseconds(markers[index].start); });
    column("endTime", markers.size(), [&](auto index) { return milliseconds(markers[index].end); });
    column("category", markers.size(),
           [&](auto index) { return raw(markers[index].wait != nullptr ? Category::waiting : Category::slow); });
    constant_columns({"phase"}, markers.size(), interval_phase);
    json_.begin_array("data");
    for (const auto& [name, start, end, wait] : markers) {
      json_.begin_object().field("type", wait != nullptr ? "Wait" : "SlowCall");
      if (wait != nullptr) {
        json_.field("symbol", raw(wait->symbol))
            .field("call", raw(wait->system_call))
            .field("waker", raw(wait->waker_symbol));
        json_.begin_object("cause")
            .field("time", milliseconds(start))
            .field("stack", stack_number(table_.at(&SampleBatch::stack, wait->sample)))
            .end();
      }
      json_.end();
      out_.spill();
    }
    json_.end().end();
  }

  Output& out_;
  const store::SampleTable& table_;
  const store::Catalog& catalog_;
  const perfdata::Event& event_;
  JsonWriter json_;
  Timestamp origin_;
  std::map<std::pair<Pid, Tid>, FirefoxThread> threads_;
};

}  // namespace

void write_firefox_profile(Output& out, const store::SampleTable& table, const perfdata::Event& event,
                           std::string_view title) {
  FirefoxWriter{out, table, event}.write(title, table.account.ledger);
}

}  // namespace hodo::output
