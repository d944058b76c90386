#include "kernel/child.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/signals.hpp"
#include "kernel/system.hpp"
#include "support/needs.hpp"

namespace hodo::kernel {
namespace {

ExitStatus run_script(const std::string& script, const ChildOptions& options = {}) {
  auto child = Child::hold({"sh", "-c", script}, options);
  child.release();
  pollfd ended{child.pidfd(), POLLIN, 0};
  EXPECT_EQ(poll(&ended, 1, -1), 1);
  return child.wait();
}

TEST(Child, PassesOnExitCodesAndSignals) {
  EXPECT_EQ(run_script("exit 3").shell_code(), 3);
  EXPECT_EQ(run_script("kill -TERM $$").shell_code(), 128 + SIGTERM);
}

TEST(Child, GetsItsEnvironmentLimitAndCpus) {
  const int cpu = allowed_cpus().back();
  const ChildOptions options{.environment = {"HOME=/elsewhere"}, .cpus = {cpu}, .descriptor_limit = 77};
  const std::string pinned = "grep -qx 'Cpus_allowed_list:." + std::to_string(cpu) + "' /proc/self/status";
  EXPECT_EQ(run_script("[ $HOME = /elsewhere ] && [ $(ulimit -n) = 77 ] && " + pinned, options).code, 0);
}

TEST(Child, ReportsAProgramThatCannotRun) {
  auto child = Child::hold({"/no/such/program"});
  EXPECT_THROW(child.release(), Error);
}

TEST(Child, IsKilledIfNeverReleased) {
  const pid_t pid = Child::hold({"true"}).pid();
  EXPECT_FALSE(is_alive(pid));
}

TEST(Child, TakesNoStopUnderATracerForItsEnd) {
  HODO_NEED(ptrace);
  auto child = Child::hold({"sleep", "30"});
  child.release();
  ASSERT_EQ(ptrace(PTRACE_SEIZE, child.pid(), nullptr, nullptr), 0);
  child.send_signal(SIGTERM);
  siginfo_t stop{};
  ASSERT_EQ(waitid(P_PID, static_cast<id_t>(child.pid()), &stop, WSTOPPED | WNOWAIT), 0);
  EXPECT_FALSE(child.try_wait());
  EXPECT_EQ(child.wait().signal, SIGTERM);
}

TEST(SignalWatch, QueuesSignalsWithoutBlockingThemInAChild) {
  SignalWatch watch{SIGTERM};
  EXPECT_EQ(run_script("kill -TERM $$").signal, SIGTERM);
  EXPECT_FALSE(watch.take());
  ASSERT_EQ(raise(SIGTERM), 0);
  EXPECT_EQ(watch.take().value().number, SIGTERM);
}

TEST(System, ListsOwnThreadsAndCpus) {
  EXPECT_EQ(threads_of(getpid()).front(), getpid());
  EXPECT_TRUE(is_alive(getpid()));
  EXPECT_FALSE(thread_name(getpid()).empty());
  EXPECT_EQ(static_cast<long>(online_cpus().size()), sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace
}  // namespace hodo::kernel
