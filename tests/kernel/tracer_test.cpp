#include "kernel/tracer.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/io/unique_fd.hpp"
#include "support/needs.hpp"

namespace hodo::kernel {
namespace {

using namespace std::chrono_literals;

class Tracing : public testing::Test, private Tracer::Observer {
 protected:
  void SetUp() override { HODO_NEED(ptrace); }

  /// Forks a child that is traced before it does `work`.
  void launch(const std::function<void()>& work) {
    std::array<int, 2> gate{};
    ASSERT_EQ(::pipe(gate.data()), 0);
    child_ = ::fork();
    const UniqueFd wait_end{gate[0]};
    UniqueFd release_end{gate[1]};
    if (child_ == 0) {
      release_end.reset();
      if (char byte = 0; ::read(wait_end.get(), &byte, 1) == 0) work();
      ::_exit(0);
    }
    tracer_.emplace(static_cast<Observer&>(*this), Tracer::Options{.own_child = child_});
    ASSERT_EQ(tracer_->seize(child_), 0);
  }

  void service_until_the_child_ends() {
    for (int round = 0; round < 10'000 && tracer_->traces(child_); ++round) {
      tracer_->service();
      std::this_thread::sleep_for(1ms);
    }
  }

  /// The child's exit code; -1, and it is killed, if it does not end by itself.
  [[nodiscard]] int exit_code() const {
    for (int round = 0, status = 0; round < 10'000; ++round) {
      if (::waitpid(child_, &status, WNOHANG) == child_ && WIFEXITED(status)) return WEXITSTATUS(status);
      std::this_thread::sleep_for(1ms);
    }
    ::kill(child_, SIGKILL);
    return -1;
  }

  pid_t child_ = -1;
  bool refuses_births_ = false;
  std::vector<pid_t> started_, ended_;
  std::vector<std::pair<pid_t, pid_t>> renamed_;
  std::optional<Tracer> tracer_;

 private:
  void started(pid_t tid) override {
    if (refuses_births_) throw std::runtime_error{"no descriptors"};
    started_.push_back(tid);
  }
  void renamed(pid_t from, pid_t to) override { renamed_.emplace_back(from, to); }
  void ended(pid_t tid) override { ended_.push_back(tid); }
};

void start_a_thread_and_exit() {
  std::thread{[] {}}.join();
  ::_exit(7);
}

TEST_F(Tracing, AThreadThatExecsTakesTheFirstThreadsId) {
  launch([] { std::thread{[] { ::execl("/bin/sh", "sh", "-c", "exit 3", nullptr); }}.join(); });
  service_until_the_child_ends();
  ASSERT_EQ(started_.size(), 1U);
  EXPECT_EQ(renamed_, (std::vector{std::pair{started_[0], child_}}));
  EXPECT_EQ(ended_, (std::vector{started_[0], child_}));
  EXPECT_EQ(exit_code(), 3) << "the status is left for the owner";
}

TEST_F(Tracing, ThreadsAreLetGoAfterTheObserverThrows) {
  refuses_births_ = true;
  launch(start_a_thread_and_exit);
  EXPECT_THROW(service_until_the_child_ends(), std::runtime_error);
  tracer_.reset();
  EXPECT_EQ(exit_code(), 7);
}

TEST_F(Tracing, AThreadWhoseBirthWasNeverServicedIsLetGoToo) {
  launch(start_a_thread_and_exit);
  siginfo_t stop{};
  ASSERT_EQ(::waitid(P_PID, static_cast<id_t>(child_), &stop, WSTOPPED | WNOWAIT), 0);
  tracer_.reset();
  EXPECT_EQ(exit_code(), 7);
  EXPECT_TRUE(started_.empty());
}

}  // namespace
}  // namespace hodo::kernel
