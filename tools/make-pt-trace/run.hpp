// Runs the program under Valgrind, and counts what it did.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "code.hpp"

namespace generator {

// The command, running under the Valgrind tool in recorder.cpp.
class Recorder {
 public:
  static constexpr u64 mapping_marker = -1ULL, end_marker = -2ULL, thread_marker = -3ULL, signal_marker = -4ULL;

  explicit Recorder(const std::vector<std::string>& command) {
    int ends[2];
    if (pipe(ends) != 0 || (pid_ = fork()) < 0) fail("cannot start a process");
    if (pid_ == 0) {
      close(ends[0]);
      std::vector<std::string> words{"valgrind",  "--command-line-only=yes", "-q",
                                     "--vgdb=no", "--tool=recorder",         "--out-fd=" + std::to_string(ends[1]),
                                     "--"};
      words.insert(words.end(), command.begin(), command.end());
      std::vector<char*> argv;
      for (std::string& word : words) argv.push_back(word.data());
      argv.push_back(nullptr);
      setenv("VALGRIND_LIB", fs::read_symlink("/proc/self/exe").parent_path().c_str(), 1);
      execvp(argv[0], argv.data());
      std::perror("valgrind");
      _exit(127);
    }
    close(ends[1]);
    stream_ = fdopen(ends[0], "rb");
  }
  Recorder(const Recorder&) = delete;

  ~Recorder() {
    if (pid_ > 0) {
      kill(pid_, SIGKILL);
      wait();
    }
    std::fclose(stream_);
  }

  u64 next() {
    if (position_ == available_) {
      position_ = 0;
      available_ = std::fread(words_.data(), sizeof(u64), words_.size(), stream_);
      if (available_ == 0) fail("the command did not start, was killed, or called exec");
    }
    return words_[position_++];
  }

  Mapping next_mapping() {
    Mapping mapping{next(), next(), next(), {}};
    for (u64 length = next(); length > 0; --length) mapping.path += static_cast<char>(next());
    return mapping;
  }

  int wait() {
    int status = 0;
    waitpid(pid_, &status, 0);
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_ = 0;
  std::FILE* stream_ = nullptr;
  std::array<u64, 8192> words_;
  std::size_t position_ = 0, available_ = 0;
};

// Returns the blocks that ran, in order. Every recorded address is checked against the code in
// the files, so the result stands for exactly the recorded sequence.
inline std::vector<u32> record(const std::vector<std::string>& command, Code& code) {
  Recorder recorder(command);
  std::vector<u32> run;
  const Block* block = nullptr;
  std::size_t done = 0;  // how many of the block's instructions have run

  for (u64 word; (word = recorder.next()) != Recorder::end_marker;) {
    if (word == Recorder::thread_marker) fail("the command started a thread, which is not modelled");
    if (word == Recorder::signal_marker) fail("the command handled a signal, which is not modelled");
    if (word == Recorder::mapping_marker) {
      code.add(recorder.next_mapping());
      continue;
    }
    if (block) {
      const Block::Instruction& last = block->instructions[done - 1];
      // Valgrind reports each iteration of a REP instruction; to PT it is one instruction.
      if (last.has_rep && word == last.address) continue;
      const bool inside = done < block->instructions.size();
      if (inside ? word != block->instructions[done].address : !block->can_reach(word))
        fail("the code does not explain the step from " + hex(last.address) + " to " + hex(word));
      if (inside) {
        ++done;
        continue;
      }
    }
    run.push_back(code.block_id(word));
    block = &code.block(run.back());
    done = 1;
  }

  const int status = recorder.wait();
  if (!WIFEXITED(status) || !block || block->branch != Branch::syscall) fail("the command did not exit normally");
  if (WEXITSTATUS(status) != 0)
    std::cerr << "make-pt-trace: note: the command exited with " << WEXITSTATUS(status) << '\n';
  return run;
}

struct Truth {
  u64 instructions = 0, taken_branches = 0, calls = 0, returns = 0, syscalls = 0;
  u64 hash = 0xcbf29ce484222325;

  void add(const Block& block, u64 next) {
    instructions += block.instructions.size();
    for (const Block::Instruction& instruction : block.instructions)
      for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (instruction.address >> shift & 0xff)) * 0x100000001b3;

    calls += block.branch == Branch::call || block.branch == Branch::indirect_call;
    returns += block.branch == Branch::ret;
    if (block.branch == Branch::syscall)
      ++syscalls;
    else if (block.branch != Branch::conditional || next != block.fallthrough)
      ++taken_branches;
  }
};

}  // namespace generator
