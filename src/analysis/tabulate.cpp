#include "analysis/tabulate.hpp"

#include "analysis/cataloguer.hpp"
#include "analysis/own_functions.hpp"

namespace hodo::analysis {
namespace {

/// A sample on its way from a worker into the columns.
struct TableRow {
  Timestamp time{};
  std::uint64_t period = 0;
  const store::Comm* comm = nullptr;
  perfdata::EventId event{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;
  store::NodeId stack{};  ///< In that worker's tree.
  std::uint16_t worker = 0;
  /// What follows it.
  enum class More : std::uint8_t { nothing, wait, payload } more = More::nothing;
};

struct WaitPart {
  perfdata::WaitCause cause{};
  const store::Function* function = nullptr;
  std::string_view system_call;
  Tid waker = no_tid;
  std::optional<WakerSums::Identity> waker_identity;
  store::NodeId waker_stack = store::root_node;
};

class alignas(64) RowWriter final : public store::SampleSink {
 public:
  RowWriter(const replay::Columns& columns, const TableParts& parts, std::size_t worker)
      : frames{columns}, parts_{parts}, worker_{static_cast<std::uint16_t>(worker)} {}

  void begin_batch(TextBuffer& out) override { out_ = &out; }

  void add(const store::Sample& sample) override {
    using enum TableRow::More;
    if (parts_.sums) {
      const auto [known, is_new] = sums.try_emplace({sample.event->id, sample.comm, sample.leaf.location->function});
      if (is_new)
        known->second.first = {
            .comm = sample.comm, .event = sample.event->id, .stack = frames.node_of(stacks, sample), .worker = worker_};
      known->second.first.period += sample.period;
      known->second.second += std::max<std::uint64_t>(sample.count, 1);
      return;
    }
    const bool has_payload = parts_.payloads && sample.fields != nullptr &&
                             sample.event->attr.type == PERF_TYPE_TRACEPOINT && sample.count != 0;
    const TableRow row{sample.time,
                       sample.period,
                       sample.comm,
                       sample.event->id,
                       sample.pid,
                       sample.tid,
                       sample.cpu,
                       sample.region,
                       frames.node_of(stacks, sample),
                       worker_,
                       parts_.waits && sample.wait != nullptr ? wait
                       : has_payload                          ? payload
                                                              : nothing};
    out_->append(as_text(bytes_of(row)));
    if (row.more == payload) out_->append(as_text(bytes_of(sample.fields->raw)));
    if (row.more == wait) out_->append(as_text(bytes_of(wait_part(sample))));
  }

  WorkerFrames frames;
  GrowingStacks stacks;
  using SumKey = std::tuple<perfdata::EventId, const store::Comm*, const store::Function*>;
  using Sum = std::pair<TableRow, std::uint64_t>;  ///< With the rows that it stands for.
  HashMap<SumKey, Sum> sums;

 private:
  WaitPart wait_part(const store::Sample& sample) {
    const store::WaitDetails& wait = *sample.wait;
    return {wait.cause,
            &own_functions_.of(sample),
            wait.system_call,
            wait.waker,
            WakerSums::Identity::of(wait, own_functions_),
            wait.waker_stack.empty() ? store::root_node : frames.node_of(stacks, {.stack = wait.waker_stack})};
  }

  OwnFunctions own_functions_;
  const TableParts& parts_;
  std::uint16_t worker_;
  TextBuffer* out_ = nullptr;
};

class ColumnWriter final : public store::CallSink {
 public:
  ColumnWriter(store::SampleTable& table, store::CallSink* traced) : table_{table}, traced_{traced} {}

  void add(std::string_view rows) {
    for (Cursor input{to_bytes(rows)}; !input.at_end(); ++size_) {
      const auto row = input.read<TableRow>();
      if (row.more == TableRow::More::payload) table_.payloads.emplace_back(size_, input.read<Bytes>());
      if (row.more == TableRow::More::wait) waits_.emplace_back(size_, row.worker, input.read<WaitPart>());
      if (table_.batches.empty() || table_.batches.back().size() == store::SampleBatch::most_samples) {
        table_.batches.emplace_back().reserve();
      }
      store::SampleBatch& batch = table_.batches.back();
      batch.time.push_back(row.time);
      batch.period.push_back(row.period);
      batch.event.push_back(row.event);
      batch.thread.push_back(thread_of(row));
      batch.cpu.push_back(row.cpu);
      batch.region.push_back(row.region);
      batch.stack.push_back(row.stack);
      if (stretches_.empty() || stretches_.back().first != row.worker) stretches_.emplace_back(row.worker, 0);
      ++stretches_.back().second;
    }
  }

  [[nodiscard]] bool wants_functions() const override { return traced_ != nullptr; }
  void name_function(std::uint32_t function, const std::string& name) override {
    traced_->name_function(function, name);
  }
  void begin_call(const store::CallingThread& thread, const store::CallStart& start) override {
    traced_->begin_call(thread, start);
  }
  void end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) override {
    traced_->end_call(thread, time, how);
  }
  void add_gap(const store::CallingThread& thread, Timestamp start, Timestamp end, std::string_view cause) override {
    traced_->add_gap(thread, start, end, cause);
  }
  void add_region_call(const store::CallingThread& thread, const perfdata::RegionCall& call) override {
    table_.calls.push_back({call, thread_of({.comm = thread.comm, .pid = thread.pid, .tid = thread.tid})});
  }

  /// Once the workers' trees are joined, gives each sample its node in the table's.
  void finish(std::span<const store::StackTreeBuilder::Part> trees) {
    auto stretch = stretches_.begin();
    for (store::SampleBatch& batch : table_.batches) {
      for (store::NodeId& stack : batch.stack) {
        stack = trees[stretch->first].ids[raw(stack)];
        if (--stretch->second == 0) ++stretch;
      }
    }
    for (std::size_t index = 0; index < comms_.size(); ++index) {
      table_.threads[index].comm = table_.catalog.texts.intern(comms_[index]->name);
    }
    auto& texts = table_.catalog.texts;
    for (const auto& [sample, worker, part] : waits_) {
      const auto waker = part.waker_identity.value_or(WakerSums::Identity{});
      table_.waits.push_back(
          {sample, part.cause, texts.intern(part.function->name), texts.intern(part.system_call), part.waker,
           texts.intern(waker.comm != nullptr ? std::string_view{waker.comm->name} : ""),
           texts.intern(waker.function != nullptr ? std::string_view{waker.function->name} : waker.interrupt),
           trees[worker].ids[raw(part.waker_stack)]});
    }
  }

 private:
  using ThreadKey = std::tuple<Pid, Tid, const store::Comm*>;

  store::ThreadId thread_of(const TableRow& row) {
    auto& [recent_key, recent_id] = recent_[static_cast<std::size_t>(raw(row.tid)) % recent_.size()];
    const ThreadKey key{row.pid, row.tid, row.comm};
    if (key == recent_key) return recent_id;
    const auto [known, is_new] = thread_ids_.try_emplace(key, id_at<store::ThreadId>(comms_.size()));
    if (is_new) {
      table_.threads.push_back({row.pid, row.tid});
      comms_.push_back(row.comm);
    }
    recent_key = key;
    return recent_id = known->second;
  }

  store::SampleTable& table_;
  store::CallSink* traced_;
  std::size_t size_ = 0;
  std::deque<std::tuple<std::size_t, std::size_t, WaitPart>> waits_;  ///< With its sample and its worker.
  std::vector<std::pair<std::size_t, std::size_t>> stretches_;  ///< A worker, and how many samples in a row are its.
  HashMap<ThreadKey, store::ThreadId> thread_ids_;
  std::array<std::pair<ThreadKey, store::ThreadId>, 64> recent_{};
  std::vector<const store::Comm*> comms_;
};

/// In an order that does not depend on the workers.
void add_sums(const std::deque<RowWriter>& workers, ColumnWriter& columns, std::vector<std::uint64_t>& counts) {
  std::vector<std::pair<RowWriter::SumKey, RowWriter::Sum>> all;
  for (const RowWriter& worker : workers) all.insert(all.end(), worker.sums.begin(), worker.sums.end());
  std::ranges::sort(all, {}, [](const auto& sum) {
    const auto& [event, comm, function] = sum.first;
    return std::tie(event, function->name, function->module->path, comm->name);
  });
  for (const auto& [key, sum] : all) {
    columns.add(as_text(bytes_of(sum.first)));
    counts.push_back(sum.second);
  }
}

}  // namespace

store::SampleTable tabulate(replay::Session& session, replay::Query query, const TableParts& parts) {
  query.by_time = !parts.sums;
  query.columns.wait_causes = parts.waits;
  store::SampleTable table;
  ColumnWriter columns{table, parts.traced_calls};
  store::CallSink* calls = parts.calls ? &columns : nullptr;
  std::deque<RowWriter> workers;
  while (workers.size() < session.workers()) workers.emplace_back(query.columns, parts, workers.size());
  table.account =
      session.scan(query, {store::pointers_to(workers), [&](std::string_view rows) { columns.add(rows); }, calls});
  add_sums(workers, columns, table.summed);

  std::vector<const WorkerFrames*> frames;
  for (const RowWriter& worker : workers) frames.push_back(&worker.frames);
  const CatalogIds ids = make_catalog(session, frames, table.catalog);
  std::vector<store::StackTreeBuilder::Part> trees;
  for (const RowWriter& worker : workers) trees.push_back({&worker.stacks.tree, ids.by_worker[trees.size()]});
  table.stacks = store::StackTreeBuilder::join(trees);
  columns.finish(trees);
  for (const std::string_view name : session.recording().header().region_names()) table.regions.emplace_back(name);
  table.thread_times = session.thread_times();
  return table;
}

}  // namespace hodo::analysis
