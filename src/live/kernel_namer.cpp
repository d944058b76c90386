#include "live/kernel_namer.hpp"

#include <algorithm>

#include "perfdata/sample_fields.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/record_views.hpp"
#include "symbols/kernel/kernel_excerpt.hpp"

namespace hodo::live {
namespace {

class KernelNamer final : public recorder::RecordFilter {
 public:
  KernelNamer(std::unique_ptr<perfdata::Sink> next, HeldFiles& files) : RecordFilter{std::move(next)}, files_{files} {}

  void begin(const perfdata::Preamble& preamble) override {
    constexpr std::uint64_t other_addresses = PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_RAW;
    events_ = recorder::event_list_of(preamble);
    sees_all_ = std::ranges::none_of(std::span{events_.all()}.first(preamble.events.size() - preamble.wait_events),
                                     [](const perfdata::Event& event) { return event.has(other_addresses); });
    RecordFilter::begin(preamble);
  }
  void write(Bytes records) override {
    recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes /*whole*/) {
      if (record.header.type == PERF_RECORD_SAMPLE && record.cpu_mode() == PERF_RECORD_MISC_KERNEL) take(record);
    });
    RecordFilter::write(records);
  }
  void write_trace(Bytes record) override {
    sees_all_ = false;
    RecordFilter::write_trace(record);
  }
  void finish() override {
    if (const auto kallsyms = sees_all_ && !addresses_.empty() ? files_.kernel_symbols() : std::nullopt)
      note_lines(symbols::kernel_excerpt(*kallsyms, std::vector(addresses_.begin(), addresses_.end())));
    RecordFilter::finish();
  }

 private:
  void take(const perfdata::RecordView& sample) {
    const perfdata::Event* event = events_.of_sample(sample.body);
    if (event == nullptr || parse_sample(*event, sample, fields_) != perfdata::SampleFault::none) return;
    add(raw(fields_.ip));
    for (std::size_t index = 0; index < fields_.callchain.size(); ++index) {
      if (fields_.callchain[index] == static_cast<std::uint64_t>(PERF_CONTEXT_USER)) return;
      add(fields_.callchain[index]);
    }
  }
  void add(std::uint64_t address) {
    if (std::exchange(recent_[address % recent_.size()], address) != address) addresses_.insert(address);
  }
  void note_lines(std::span<const std::string> lines) {
    constexpr std::size_t most_in_one_note = 64;
    perfdata::Notes notes;
    while (!lines.empty()) {
      const auto some = lines.first(std::min(most_in_one_note, lines.size()));
      notes.add(perfdata::kernel_symbols_key, std::vector(some.begin(), some.end()));
      lines = lines.subspan(some.size());
    }
    note(notes);
  }

  HeldFiles& files_;
  perfdata::EventList events_;
  perfdata::SampleFields fields_;
  bool sees_all_ = false;
  std::array<std::uint64_t, 1024> recent_{};
  HashSet<std::uint64_t> addresses_;
};

}  // namespace

std::unique_ptr<perfdata::Sink> make_kernel_namer(std::unique_ptr<perfdata::Sink> next, HeldFiles& files) {
  return std::make_unique<KernelNamer>(std::move(next), files);
}

}  // namespace hodo::live
