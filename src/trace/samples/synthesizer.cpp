#include "trace/samples/synthesizer.hpp"

#include <algorithm>
#include <bit>

#include "replay/resolve/stack_builder.hpp"

namespace hodo::trace {
namespace {

namespace flag = pt::flag;

constexpr std::size_t indents_a_sample = 32;
/// A hardware sample is written some branches after its event; this many may have to be passed over.
constexpr std::size_t branches_until_recorded = 1024;
/// The last change of frequency among the skipped samples is reported, just before the first that is not skipped.
constexpr std::uint64_t ratio_lead = 4;

std::uint16_t wanted_branches(const ItraceOptions& options) {
  if (!options.branches) return 0;
  if (!options.only_calls && !options.only_returns) return flag::branch;
  return static_cast<std::uint16_t>((options.only_calls ? flag::call | flag::async | flag::trace_end : 0) |
                                    (options.only_returns ? flag::ret | flag::trace_begin : 0));
}

/// Whether its branches are all jumps within traced code.
bool only_jumps(const pt::Path& path) {
  return (path.calls | path.returns) == 0 && path.ending != pt::Ending::far_target &&
         path.ending != pt::Ending::disabled;
}

/// Paths lie all over memory, and their runs elsewhere again. g++ drops a call that only prefetches, unless it is
/// inlined.
[[gnu::always_inline]] inline void prefetch_ahead(const pt::Step& step, std::span<const pt::Step> steps) {
  constexpr std::ptrdiff_t lead = 4;
  if (&steps.back() - &step < 2 * lead) return;
  __builtin_prefetch(&(&step + 2 * lead)->path->runs);
  __builtin_prefetch((&step + lead)->path->runs.data());
}

}  // namespace

std::pair<std::uint64_t, bool> Synthesizer::period_of(const TraceInput& input, const ItraceOptions& options) {
  if (!options.instructions) return {0, false};
  std::uint64_t period = options.period;
  if (options.period_unit == ItraceOptions::PeriodUnit::nanoseconds && input.info().clock.valid()) {
    period = input.info().clock.ticks_in(period);
  }
  if (period == 0) return {1, false};
  if (options.period_unit == ItraceOptions::PeriodUnit::instructions) return {period, false};
  return {std::bit_floor(period), true};
}

Synthesizer::Synthesizer(const TraceInput& input, const ItraceOptions& options, const Kinds& kinds,
                         Sequencer& sequencer, SampleBlock& first_block, Exchange exchange)
    : input_{input},
      options_{options},
      kinds_{kinds},
      sequencer_{sequencer},
      block_{&first_block},
      exchange_{std::move(exchange)},
      wanted_branches_{wanted_branches(options)},
      tracks_calls_{options.chains || options.chains_on_recorded || options.call_depth},
      last_branch_room_{options.last_branches_on_recorded
                            ? std::bit_ceil(options.last_branch_entries + branches_until_recorded)
                        : options.last_branches ? std::bit_ceil(options.last_branch_entries)
                                                : 0},
      useful_branches_{static_cast<std::uint16_t>(wanted_branches_ | (tracks_calls_ ? ThreadStack::followed : 0) |
                                                  (last_branch_room_ != 0 ? UINT16_MAX : 0))},
      has_extras_{options.chains || options.chains_on_recorded || last_branch_room_ != 0 || options.count_cycles},
      to_skip_{options.skip} {
  const auto [period, in_ticks] = period_of(input, options);
  queues_.assign(input.queues().size(), {.period = {period, in_ticks}});
}

Synthesizer::Thread& Synthesizer::thread(std::uint32_t number) {
  if (number >= threads_.size()) threads_.resize(number + std::size_t{1});
  return threads_[number];
}

void Synthesizer::on_turn(const Lane& lane) {
  lane_ = &lane;
  queue_ = &queues_[lane.queue];
  thread_ = &thread(lane.thread);
  follow_region(lane.tsc);
}

void Synthesizer::follow_region(pt::Tsc tsc) {
  region_until_ = UINT64_MAX;
  const RegionChanges& regions = input_.regions();
  use_context({lane_->pid, lane_->tid, lane_->cpu, lane_->moment,
               regions.empty() ? 0 : regions.region_at(lane_->tid, tsc, region_until_)});
}

void Synthesizer::use_context(const SampleBlock::Context& context) {
  context_listed_ = context_listed_ && context == context_;
  context_ = context;
}

void Synthesizer::on_break() {
  thread_->stack.clear();
  thread_->last_branches.clear();
}

inline void Synthesizer::set_time(pt::Tsc tsc) {
  tsc = std::max(tsc, lane_->tsc);
  if (tsc != tsc_) time_ = input_.time_of(tsc_ = tsc);
  if (tsc >= region_until_) follow_region(tsc);
}

inline void Synthesizer::pass_on_if_full() {
  if (block_->size + bulk_ < SampleBlock::full_size) return;
  block_ = &exchange_();
  bulk_ = 0;
  context_listed_ = false;
}

[[gnu::always_inline]] inline TraceSample& Synthesizer::next() {
  if (!context_listed_) [[unlikely]] {
    block_->contexts.push_back(context_);
    context_listed_ = true;
    ++bulk_;
  }
  TraceSample& sample = block_->room[block_->size];
  sample.context = static_cast<std::uint16_t>(block_->contexts.size() - 1);
  return sample;
}

inline void Synthesizer::add() {
  if (has_extras_) add_extra(block_->room[block_->size]);
  ++block_->size;
  pass_on_if_full();
}

void Synthesizer::add(const TraceSample& sample) {
  TraceSample& slot = next();
  const std::uint16_t context = slot.context;
  slot = sample;
  slot.context = context;
  add();
}

inline bool Synthesizer::skips(pt::Address ip) {
  if (to_skip_ == 0 && !queue_->skipped_ratio) [[likely]]
    return false;
  if (to_skip_ <= ratio_lead && queue_->skipped_ratio) {
    add({.ip = ip,
         .time = time_,
         .value = *std::exchange(queue_->skipped_ratio, std::nullopt),
         .kind = Kind::core_ratio});
  }
  return to_skip_ != 0 && to_skip_-- != 0;
}

[[gnu::always_inline]] inline void Synthesizer::take_branch(pt::Address from, std::uint8_t size, pt::Address to,
                                                            std::uint16_t flags) {
  if (tracks_calls_) thread_->stack.follow(flags, from + size, to);
  if (last_branch_room_ != 0) thread_->last_branches.add({from, to, flags}, last_branch_room_);
  if ((flags & wanted_branches_) == 0 || skips(from)) return;
  // A return is shown as deep as its call.
  const std::size_t depth =
      options_.call_depth ? thread_->stack.calls().size() + ((flags & flag::ret) != 0 ? 1 : 0) : 0;
  bulk_ += depth / indents_a_sample;
  TraceSample& sample = next();
  sample = {from, to, time_, depth, sample.context, flags, Kind::branch, queue_->mode, size};
  add();
}

/// What `walk` does when only branches are wanted, without a decision for each.
void Synthesizer::list_branches(std::span<const pt::Step> steps) {
  static_assert(pt::Path::max_runs < SampleBlock::spare_room);
  const std::uint16_t in_tx = lane_->in_transaction ? flag::in_tx : 0;
  const std::uint16_t wanted = wanted_branches_;
  const pt::Mode mode = queue_->mode;
  for (const pt::Step& step : steps) {
    prefetch_ahead(step, steps);
    if (wanted != flag::branch && only_jumps(*step.path)) continue;
    set_time(step.tsc);
    TraceSample* const first = &next();
    TraceSample* sample = first;
    // Another CPU read this block last.
    __builtin_prefetch(first + std::min<std::size_t>(24, block_->room.size() - block_->size), 1);
    const std::uint16_t context = first->context;
    const Timestamp time = time_;
    for (const pt::Run& run : step.path->runs) {
      const auto flags = static_cast<std::uint16_t>(run.flags | in_tx);
      *sample = {run.last, step.target(run), time, 0, context, flags, Kind::branch, mode, run.last_size};
      sample += (flags & wanted) != 0 ? 1 : 0;
    }
    block_->size += static_cast<std::size_t>(sample - first);
    pass_on_if_full();
  }
}

[[gnu::always_inline]] inline void Synthesizer::walk(const pt::Step& step, std::span<const pt::Run> runs) {
  set_time(step.tsc);
  queue_->cycles = lane_->cycle_base + step.cycles;
  const std::uint16_t in_tx = lane_->in_transaction ? flag::in_tx : 0;
  const std::uint16_t useful = useful_branches_;
  for (const pt::Run& run : runs) {
    if (queue_->instructions + run.instructions >= next_sample_) {
      sample_instructions(run, step.target(run));
    } else {
      queue_->instructions += run.instructions;
    }
    if ((run.flags & useful) != 0) take_branch(run.last, run.last_size, step.target(run), run.flags | in_tx);
  }
}

void Synthesizer::on_steps(std::span<const pt::Step> steps) {
  if (wanted_branches_ != 0 && !options_.instructions && !tracks_calls_ && !has_extras_ && to_skip_ == 0 &&
      !queue_->skipped_ratio) {
    return list_branches(steps);
  }
  next_sample_ = queue_->period.next(queue_->instructions);
  if (wanted_branches_ == flag::branch || last_branch_room_ != 0) {
    for (const pt::Step& step : steps) walk(step, step.path->runs);
    return;
  }
  const bool wants_calls = tracks_calls_ || wanted_branches_ != 0;
  if (!wants_calls && !options_.instructions) return;
  std::uint64_t done = queue_->instructions;
  std::uint64_t due = next_sample_;
  for (const pt::Step& step : steps) {
    const pt::Path& path = *step.path;
    if (wants_calls) prefetch_ahead(step, steps);
    done += path.instructions;
    if (done < due && (!wants_calls || only_jumps(path))) continue;
    queue_->instructions = done - path.instructions;
    walk(step, path.runs);
    due = next_sample_;
  }
  queue_->instructions = done;
}

void Synthesizer::on_runs(const pt::Step& step, std::span<const pt::Run> runs) {
  next_sample_ = queue_->period.next(queue_->instructions);
  walk(step, runs);
}

void Synthesizer::sample_instructions(const pt::Run& run, pt::Address target) {
  Queue& queue = *queue_;
  const std::uint64_t first = queue.instructions + 1;
  const std::uint64_t last = queue.instructions + run.instructions;
  pt::Address ip = run.start;
  for (std::size_t index = 0; next_sample_ <= last; next_sample_ = queue.period.next(queue.instructions)) {
    for (; first + index < next_sample_; ++index) ip += run.sizes[index];
    queue.instructions = next_sample_;
    queue.period.sampled(queue.instructions);
    if (skips(ip)) continue;
    const bool branches = queue.instructions == last && run.flags != 0;
    const auto flags =
        static_cast<std::uint16_t>((branches ? run.flags : 0) | (lane_->in_transaction ? flag::in_tx : 0));
    const std::uint64_t period = queue.instructions - std::exchange(queue.last_sampled, queue.instructions);
    add({ip, branches ? target : 0, time_, period, 0, flags, Kind::instruction, queue.mode, run.sizes[index]});
  }
  queue.instructions = last;
}

void Synthesizer::on_event(const pt::FlowEvent& event, bool repeated) {
  using What = pt::FlowEvent::Kind;
  set_time(0);
  queue_->cycles = lane_->cycle_base + event.cycles;
  switch (event.kind) {
    case What::branch: return take_branch(event.from, 0, event.to, event.flags);
    case What::position: return add_event(Kind::instruction, event, 1);
    case What::gap:
      if (!repeated || options_.repeat_errors) report_gap(event);
      return;
    case What::psb: return add_event(Kind::psb, event, event.offset);
    case What::transaction: return add_event(Kind::transaction, event, 0);
    case What::ptwrite: return add_event(Kind::ptwrite, event, event.payload);
    case What::core_ratio: return report_core_ratio(event);
    case What::mwait: return add_event(Kind::mwait, event, event.payload);
    case What::power_entry: return add_event(Kind::power_entry, event, event.payload);
    case What::execution_stop: return add_event(Kind::execution_stop, event, event.payload);
    case What::power_exit: return add_event(Kind::power_exit, event, event.payload);
    case What::control_flow: return add_event(Kind::control_flow, event, event.payload);
    case What::mode: queue_->mode = static_cast<pt::Mode>(event.payload); return;
    case What::paging:
    case What::vmcs: return;
  }
}

void Synthesizer::add_event(Kind kind, const pt::FlowEvent& event, std::uint64_t value) {
  if (!kinds_[raw(kind)] || skips(event.from)) return;
  add({event.from, event.to, time_, value, 0, event.flags, kind, queue_->mode, 0, event.exact_address});
}

void Synthesizer::report_gap(const pt::FlowEvent& gap) {
  if (!options_.errors || (options_.hide_overflows && gap.cause == pt::GapCause::overflow)) return;
  const Timestamp time = input_.timed() ? input_.time_of(gap.estimated_tsc) : Timestamp{};
  add({.ip = gap.from, .time = time, .value = raw(gap.cause), .kind = Kind::error});
}

void Synthesizer::report_core_ratio(const pt::FlowEvent& event) {
  const auto ratio = static_cast<std::uint8_t>(event.payload);
  if (!kinds_[raw(Kind::core_ratio)] || std::exchange(queue_->core_ratio, ratio) == ratio) return;
  if (to_skip_ > ratio_lead) {
    queue_->skipped_ratio = event.payload;
    return;
  }
  queue_->skipped_ratio.reset();
  add({.ip = event.from, .time = time_, .value = event.payload, .kind = Kind::core_ratio});
}

void Synthesizer::on_lost_trace(const perfdata::Trailer& where) {
  if (!options_.errors || options_.hide_lost_data) return;
  use_context({where.pid, where.tid, where.cpu});
  add({.time = where.time, .value = raw(pt::GapCause::lost_data), .kind = Kind::error});
}

void Synthesizer::on_sample(Moment moment) {
  add({.time = moment.time, .value = moment.position, .kind = Kind::listed});
}

void Synthesizer::add_extra(const TraceSample& sample) {
  SampleBlock::Extra extra;
  const std::size_t before = block_->chains.size() + block_->last_branches.size();
  if (sample.kind == Kind::listed) {
    const bool is_recorded = replay::SampleOrder::is_recorded(sample.value);
    const auto record = is_recorded ? input_.recording().record_at(sample.value) : perfdata::RecordView{};
    const Event* event = is_recorded ? input_.recording().events().of_sample(record.body) : nullptr;
    if (event != nullptr && perfdata::parse_sample(*event, record, fields_) == perfdata::SampleFault::none) {
      const Thread& sampled = thread(sequencer_.thread_number(fields_.tid, fields_.cpu));
      if (options_.chains_on_recorded && !event->has(PERF_SAMPLE_CALLCHAIN)) add_chain(sampled, raw(fields_.ip), true);
      if (options_.last_branches_on_recorded && !event->has(PERF_SAMPLE_BRANCH_STACK)) {
        add_last_branches(sampled, raw(fields_.ip), true);
      }
    }
  } else if (sample.kind != Kind::error && sample.kind != Kind::branch) {
    if (options_.chains) add_chain(*thread_, sample.ip, false);
    if (options_.last_branches) add_last_branches(*thread_, sample.ip, false);
  }
  if (options_.count_cycles && sample.kind <= Kind::instruction) {
    Counts& last = queue_->last_counted[raw(sample.kind)];
    extra.cycles = queue_->cycles - last.cycles;
    extra.instructions = queue_->instructions - last.instructions;
    if (extra.cycles != 0) last = {queue_->instructions, queue_->cycles};
  }
  extra.chain_end = static_cast<std::uint32_t>(block_->chains.size());
  extra.last_branches_end = static_cast<std::uint32_t>(block_->last_branches.size());
  block_->extras.push_back(extra);
  bulk_ += (extra.chain_end + extra.last_branches_end - before) / 2;
}

/// By the time a hardware sample is recorded, the trace has gone on into the kernel's handler for it.
void Synthesizer::add_chain(const Thread& thread, pt::Address ip, bool recorded_later) {
  auto calls = thread.stack.calls();
  for (; recorded_later && !calls.empty(); calls = calls.first(calls.size() - 1)) {
    if (calls.back().return_address == ip) {
      calls = calls.first(calls.size() - 1);
      break;
    }
    if (!input_.is_kernel(calls.back().return_address)) break;
  }
  std::vector<std::uint64_t>& chain = block_->chains;
  // As in the kernel's chains, a change of side takes up an entry.
  const std::size_t end = chain.size() + 1 + options_.chain_entries;
  const auto side_of = [&](pt::Address address) -> std::uint64_t {
    return input_.is_kernel(address) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
  };
  std::uint64_t side = side_of(ip);
  chain.insert(chain.end(), {side, ip});
  for (; !calls.empty(); calls = calls.first(calls.size() - 1)) {
    const pt::Address address = calls.back().return_address;
    if (chain.size() + (side_of(address) != side ? 2 : 1) > end) break;
    if (side_of(address) != side) chain.push_back(side = side_of(address));
    chain.push_back(address);
  }
  chain.push_back(replay::recorded_stack_end +
                  raw(calls.empty() ? store::StackEnd::whole : store::StackEnd::depth_limit));
}

void Synthesizer::add_last_branches(const Thread& thread, pt::Address ip, bool recorded_later) {
  const LastBranches& branches = thread.last_branches;
  std::size_t age = 0;
  for (; recorded_later && age < branches.size(); ++age) {
    const auto& branch = branches[age];
    const bool leads_to_ip = age > 0 && branch.to <= ip && ip <= branches[age - 1].from;
    if (branch.to != 0 && !input_.is_kernel(branch.to)) break;
    if (input_.is_kernel(ip) && (leads_to_ip || !input_.is_kernel(branch.from))) break;
  }
  for (const std::size_t end = std::min(branches.size(), age + options_.last_branch_entries); age < end; ++age) {
    perf_branch_entry& entry = block_->last_branches.emplace_back();
    entry.from = branches[age].from;
    entry.to = branches[age].to;
    entry.mispred = options_.mispredict_all;
    entry.in_tx = (branches[age].flags & flag::in_tx) != 0;
    entry.abort = (branches[age].flags & flag::tx_abort) != 0;
  }
}

}  // namespace hodo::trace
