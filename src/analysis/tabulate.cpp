#include "analysis/tabulate.hpp"

#include "analysis/cataloguer.hpp"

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
  std::size_t worker = 0;
};

class alignas(64) RowWriter final : public store::SampleSink {
 public:
  RowWriter(const replay::Columns& columns, std::size_t worker) : frames{columns}, worker_{worker} {}

  void begin_batch(TextBuffer& out) override { out_ = &out; }
  void add(const store::Sample& sample) override {
    const TableRow row{sample.time,      sample.period, sample.comm,
                       sample.event->id, sample.pid,    sample.tid,
                       sample.cpu,       sample.region, frames.node_of(stacks, sample),
                       worker_};
    out_->append(as_text(bytes_of(row)));
  }

  WorkerFrames frames;
  GrowingStacks stacks;

 private:
  std::size_t worker_;
  TextBuffer* out_ = nullptr;
};

class ColumnWriter {
 public:
  explicit ColumnWriter(store::SampleTable& table) : table_{table} {}

  void add(std::string_view rows) {
    for (; !rows.empty(); rows.remove_prefix(sizeof(TableRow))) {
      const auto row = load<TableRow>(to_bytes(rows).data());
      if (table_.batches.empty() || table_.batches.back().size() == store::SampleBatch::most_samples) {
        table_.batches.emplace_back();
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
  }

 private:
  store::ThreadId thread_of(const TableRow& row) {
    const auto [known, is_new] =
        thread_ids_.try_emplace({row.pid, row.tid, row.comm}, id_at<store::ThreadId>(comms_.size()));
    if (is_new) {
      table_.threads.push_back({row.pid, row.tid});
      comms_.push_back(row.comm);
    }
    return known->second;
  }

  store::SampleTable& table_;
  std::vector<std::pair<std::size_t, std::size_t>> stretches_;  ///< A worker, and how many samples in a row are its.
  absl::flat_hash_map<std::tuple<Pid, Tid, const store::Comm*>, store::ThreadId> thread_ids_;
  std::vector<const store::Comm*> comms_;
};

}  // namespace

store::SampleTable tabulate(replay::Session& session, replay::Query query, store::CallSink* calls) {
  query.by_time = true;
  store::SampleTable table;
  ColumnWriter columns{table};
  std::deque<RowWriter> workers;
  while (workers.size() < session.workers()) workers.emplace_back(query.columns, workers.size());
  table.account =
      session.scan(query, {store::pointers_to(workers), [&](std::string_view rows) { columns.add(rows); }, calls});

  std::vector<const WorkerFrames*> frames;
  for (const RowWriter& worker : workers) frames.push_back(&worker.frames);
  const CatalogIds ids = make_catalog(session, frames, table.catalog);
  std::vector<store::StackTreeBuilder::Part> trees;
  for (const RowWriter& worker : workers) trees.push_back({&worker.stacks.tree, ids.by_worker[trees.size()]});
  table.stacks = store::StackTreeBuilder::join(trees);
  columns.finish(trees);
  return table;
}

}  // namespace hodo::analysis
