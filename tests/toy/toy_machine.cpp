#include "toy/toy_machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <random>
#include <utility>

#include "toy/toy_file.hpp"
#include "toy/toy_program.hpp"
#include "toy/toy_tracer.hpp"

namespace hodo::test {
namespace {

class ToyMachine {
 public:
  ToyMachine(const Scenario& scenario, const std::string& folder) : scenario_{scenario}, random_{scenario.seed} {
    for (const char* name : {"alpha", "beta", "gamma"}) {
      programs_.push_back(ToyProgram::user(name, user_base, static_cast<unsigned>(random_()), scenario.rare_events));
      result_.programs.push_back(save(folder + "/" + name, programs_.back().elf()));
    }
    std::string vmlinux = kernel_.elf();
    if (scenario.kernel_patch) {
      const std::uint64_t last_byte = kernel_.address_of("perf_trace_sched_switch") - 1;
      file_.patch_kernel(last_byte, '\x90',
                         std::exchange(vmlinux[last_byte - kernel_.base() + ToyProgram::file_offset], '\x90'));
    }
    if (scenario.kernel_is_new_code) file_.add_kernel_code(kernel_.base(), vmlinux.substr(ToyProgram::file_offset));
    result_.vmlinux = save(folder + "/vmlinux", vmlinux);
    result_.path = folder + "/perf.data";
  }

  ToyRecording run() {
    start();
    for (unsigned slice = 0; slice < scenario_.slices; ++slice) {
      cpu_ = &*std::min_element(cpus_.begin(), cpus_.end(), [](const Cpu& a, const Cpu& b) { return a.now < b.now; });
      remap_due_ |= scenario_.remap && slice == scenario_.slices / 2;
      in_region_ = scenario_.regions && slice % 2 == 1;
      scenario_.kernel ? switch_in_kernel() : switch_untraced();
      for (auto count = scenario_.slice_instructions + random_() % 200;
           count > 0 || in_kernel() || thread().abort_to || !traced(thread().ip); count -= count > 0) {
        step();
      }
      if (scenario_.recorded_samples || scenario_.capture == Scenario::Capture::inside_samples) sample();
      if (!scenario_.kernel) interrupt(ppt_tip_pgd, 0);
      cpu_->now = tracer().now();
      if (in_region_) file_.add_region_call(slice_start_, cpu_->now + 10);
      if (scenario_.truncation && slice == scenario_.slices / 2) truncate();
      if (random_() % 3 == 0) drain(buffer(), moment());
    }
    finish();
    return result_;
  }

 private:
  using Op = ToyProgram::Op;
  static constexpr std::uint64_t user_base = 0x55d0'0040'1000;
  static constexpr std::uint64_t first_tsc = 3'000'000'000'123;

  struct Thread {
    int pid;
    int tid;
    const ToyProgram* program;
    std::uint64_t ip;
    std::vector<std::uint64_t> stack;
    std::uint64_t abort_to = 0;
  };
  struct Buffer {
    ToyTracer tracer;
    std::size_t drained = 0;
  };
  struct Cpu {
    std::uint32_t index;
    std::uint64_t now;
    std::size_t thread;
    bool started = false;
    bool stopped = false;
  };

  static std::string save(const std::string& path, const std::string& bytes) {
    std::ofstream{path, std::ios::binary} << bytes;
    return path;
  }

  [[nodiscard]] bool per_cpu() const { return scenario_.switches != trace::SwitchSource::none; }
  Thread& thread() { return threads_[cpu_->thread]; }
  Buffer& buffer() { return buffers_[per_cpu() ? cpu_->index : cpu_->thread]; }
  ToyTracer& tracer() { return buffer().tracer; }
  bool in_kernel() { return thread().ip >= kernel_.base(); }
  ToyFile::Moment moment_of(const Thread& who) { return {who.pid, who.tid, cpu_->index, tracer().now()}; }
  ToyFile::Moment moment() { return moment_of(thread()); }
  bool traced(std::uint64_t ip) { return !scenario_.filter || ip >= thread().program->functions()[1].start; }

  void start() {
    if (scenario_.regions) file_.name_region("odd");
    if (scenario_.kernel) file_.map_kernel(kernel_.base());
    std::string filter;
    for (unsigned index = 0; index < scenario_.threads; ++index) {
      // The first process has one thread, so that its code can be replaced without harm.
      const ToyProgram& program = programs_[index == 0 ? 0 : 1];
      const int tid = 700 + static_cast<int>(index);
      threads_.push_back({std::min(tid, 701), tid, &program, program.functions().back().start, {}});
      const ToyFile::Moment at{threads_.back().pid, tid, 0, first_tsc - 9000 + index * 30ULL};
      file_.name(at, fmt::format("worker-{}", index));
      if (index >= scenario_.cpus) ready_.push_back(index);
      if (index > 1) continue;
      file_.map(at, user_base, result_.programs[index]);
      filter +=
          fmt::format("{}filter {:#x}/0x1000@{}", index == 0 ? "" : ",",
                      program.functions()[1].start - user_base + ToyProgram::file_offset, result_.programs[index]);
    }
    if (scenario_.filter) file_.set_filter(filter);
    for (std::uint32_t index = 0; index < scenario_.cpus; ++index)
      cpus_.push_back({index, first_tsc + index * 777ULL, index});
    buffers_.assign(per_cpu() ? scenario_.cpus : scenario_.threads,
                    {{scenario_.timed, scenario_.cycle_accurate, scenario_.psb_bytes}});
  }

  std::size_t next_thread() {
    ready_.push_back(cpu_->thread);
    const std::size_t next = ready_.front();
    ready_.pop_front();
    return next;
  }

  void switch_untraced() {
    const ToyFile::Moment previous{thread().pid, thread().tid, cpu_->index, cpu_->now + 2000};
    cpu_->thread = next_thread();
    const bool restarts = std::exchange(cpu_->stopped, false) || !per_cpu() || !cpu_->started || random_() % 2 == 0;
    if (restarts) tracer().sleep_until(cpu_->now);
    if (cpu_->started) file_.switch_out(previous, moment());
    if (restarts) {
      tracer().sleep_until(cpu_->now + 2500);
    } else {
      tracer().advance(2500);
    }
    if (std::exchange(cpu_->started, true)) {
      file_.switch_in(moment(), previous);
    } else {
      file_.start_trace(moment());
    }
    if (restarts) {
      tracer().sleep_until(tracer().now() + 30);
      tracer().psb(0);
    }
    if (scenario_.rare_events) doze();
    slice_start_ = moment();
    tracer().advance(2000);
    tracer().forget_calls();
    tracer().address(ppt_tip_pge, thread().ip);
  }

  void switch_in_kernel() {
    if (!std::exchange(cpu_->started, true)) {
      tracer().sleep_until(cpu_->now - 300);
      file_.start_trace(moment());
      tracer().sleep_until(cpu_->now);
      tracer().psb(0);
      tracer().address(ppt_tip_pge, thread().ip);
      return;
    }
    const std::size_t next = next_thread();
    const ToyFile::Moment previous = moment();
    const auto run_to = [&](const std::string& function) {
      while (thread().ip != kernel_.address_of(function)) step();
    };
    thread().stack.push_back(thread().ip);
    interrupt(ppt_tip, kernel_.address_of("timer_interrupt"));
    run_to("__perf_event_task_sched_out");
    file_.switch_out(moment(), moment_of(threads_[next]));
    // Without a pause the trace's coarse clock puts the switch before its record, and with one it comes after.
    if (random_() % 2 == 0) tracer().advance(1500);
    run_to("__switch_to");
    Thread& incoming = threads_[next];
    if (incoming.ip < kernel_.base()) {
      incoming.stack = {incoming.ip};
      incoming.stack.insert(incoming.stack.end(), thread().stack.end() - 2, thread().stack.end());
      incoming.ip = thread().ip;
    }
    cpu_->thread = next;
    tracer().advance(1200);
    run_to("__perf_event_task_sched_in");
    file_.switch_in(moment(), previous);
    tracer().advance(2000);
  }

  void interrupt(pt_packet_type type, std::uint64_t handler) {
    tracer().address(ppt_fup, thread().ip);
    tracer().address(type, handler);
    if (handler != 0) thread().ip = handler;
  }

  void doze() {
    tracer().packet(ppt_pwre, {.pwre = {static_cast<std::uint8_t>(random_() % 7), 1, 1}});
    tracer().packet(ppt_exstop, {.exstop = {0}});
    tracer().advance(3000);
    tracer().set_ratio(static_cast<std::uint8_t>(28 + random_() % 4));
    tracer().packet(ppt_pwrx, {.pwrx = {1, 5, 1, 0, 0}});
  }

  std::uint64_t pop() {
    const std::uint64_t address = thread().stack.back();
    thread().stack.pop_back();
    return address;
  }

  void step() {
    const std::uint64_t from = thread().ip;
    const bool user = !in_kernel();
    const auto instruction = (user ? *thread().program : kernel_).at(from);
    tracer().advance(7);
    std::uint64_t to = instruction.next;
    if (traced(from)) {
      to = execute(instruction);
    } else if (instruction.op == Op::ret || instruction.op == Op::jump) {
      to = instruction.op == Op::ret ? pop() : instruction.target;
      if (traced(to)) tracer().address(ppt_tip_pge, to);
    }
    thread().ip = to;
    if (user) ++result_.instructions[thread().tid];
    if (in_region_) ++result_.instructions_in_region;
    if (user && to != instruction.next && instruction.op != Op::syscall && instruction.op != Op::xend) {
      result_.branches[thread().tid].push_back({from, to});
    }
    if (tracer().psb_due()) tracer().psb(traced(to) ? to : 0, thread().abort_to != 0);
    if (scenario_.overflows && instruction.op == Op::conditional && random_() % 300 == 0) {
      tracer().overflow(to);
      ++result_.overflows;
    }
  }

  std::uint64_t execute(const ToyProgram::Instruction& instruction) {
    const auto indirect = [&](std::uint64_t target) {
      tracer().address(ppt_tip, target);
      return target;
    };
    switch (instruction.op) {
      case Op::plain: break;
      case Op::conditional: {
        const bool taken = random_() % 2 == 0;
        tracer().outcome(taken);
        return taken ? instruction.target : instruction.next;
      }
      case Op::jump: return instruction.target;
      case Op::call:
      case Op::indirect_call:
        thread().stack.push_back(instruction.next);
        if (!traced(instruction.target)) {
          tracer().address(ppt_tip_pgd, instruction.target);
          tracer().forget_calls();
          return instruction.target;
        }
        tracer().call(instruction.next);
        return instruction.op == Op::call ? instruction.target : indirect(instruction.target);
      case Op::ret: tracer().ret(thread().stack.back()); return pop();
      case Op::sysret:
      case Op::iret: return indirect(pop());
      case Op::syscall:
        if (!scenario_.kernel) return untraced_syscall(instruction.next);
        thread().stack.push_back(instruction.next);
        return indirect(kernel_.address_of("entry_SYSCALL_64"));
      case Op::xbegin:
        transaction(true, false);
        thread().abort_to = instruction.target;
        break;
      case Op::xend: {
        const bool aborts = random_() % 3 == 0;
        const std::uint64_t handler = std::exchange(thread().abort_to, 0);
        transaction(false, aborts);
        return aborts ? indirect(handler) : instruction.next;
      }
      case Op::ptwrite:
        tracer().packet(ppt_ptw, {.ptw = {random_() % 2 == 0 ? 0x6f6c6c6568 : random_(), 1, 1}});
        tracer().address(ppt_fup, thread().ip);
        break;
    }
    return instruction.next;
  }

  void transaction(bool inside, bool aborted) {
    tracer().packet(ppt_mode, {.mode = {pt_mol_tsx, {.tsx = {inside, aborted}}}});
    tracer().address(ppt_fup, thread().ip);
  }

  std::uint64_t untraced_syscall(std::uint64_t next) {
    tracer().address(ppt_tip_pgd, 0);
    tracer().advance(300);
    if (cpu_->thread == 0 && std::exchange(remap_due_, false)) {
      file_.map(moment(), user_base, result_.programs[2]);
      thread() = {thread().pid, thread().tid, &programs_[2], 0, {}};
      next = programs_[2].functions().back().start;
      tracer().forget_calls();
      tracer().advance(1100);
    }
    tracer().address(ppt_tip_pge, next);
    return next;
  }

  void truncate() {
    tracer().lose(scenario_.lost_bytes);
    file_.truncation(moment(), tracer().bytes().size());
    cpu_->stopped = true;
  }

  void sample() {
    constexpr std::size_t window = 600;
    tracer().flush();
    const std::string& bytes = tracer().bytes();
    file_.sample(moment(), thread().ip, bytes.substr(bytes.size() - std::min(window, bytes.size())));
  }

  void drain(Buffer& from, ToyFile::Moment at) {
    constexpr std::size_t ring_size = 1500;
    from.tracer.flush();
    const std::string& bytes = from.tracer.bytes();
    if (bytes.size() == from.drained || scenario_.capture == Scenario::Capture::inside_samples) return;
    const bool windowed = scenario_.capture == Scenario::Capture::snapshots;
    const std::size_t start = windowed ? bytes.size() - std::min(ring_size, bytes.size()) : from.drained;
    file_.trace(at, static_cast<std::uint32_t>(&from - buffers_.data()), start, bytes.substr(start));
    from.drained = bytes.size();
  }

  void finish() {
    std::uint64_t end = 0;
    for (Cpu& cpu : cpus_) {
      cpu_ = &cpu;
      if (scenario_.kernel && cpu.started) interrupt(ppt_tip_pgd, 0);
      end = std::max(end, cpu.now + 5000);
    }
    for (std::uint32_t index = 0; index < buffers_.size(); ++index) {
      const Thread& owner = threads_[index];
      drain(buffers_[index], {owner.pid, owner.tid, index, end});
    }
    // A process's first thread ends last.
    for (auto who = threads_.rbegin(); who != threads_.rend(); ++who) file_.exit({who->pid, who->tid, 0, end += 30});
    save(result_.path, file_.bytes());
  }

  Scenario scenario_;
  std::mt19937 random_;
  ToyFile file_{scenario_};
  ToyProgram kernel_ = ToyProgram::kernel();
  std::deque<ToyProgram> programs_;
  std::vector<Thread> threads_;
  std::deque<std::size_t> ready_;
  std::vector<Buffer> buffers_;
  std::vector<Cpu> cpus_;
  Cpu* cpu_ = nullptr;
  bool in_region_ = false;
  ToyFile::Moment slice_start_{};
  bool remap_due_ = false;
  ToyRecording result_;
};

}  // namespace

ToyRecording record_toy_machine(const Scenario& scenario, const std::string& folder) {
  return ToyMachine{scenario, folder}.run();
}

}  // namespace hodo::test
