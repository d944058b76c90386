#include "kernel/open_failure.hpp"

#include <gtest/gtest.h>

#include <cerrno>

namespace hodo::kernel {
namespace {

perf_event_attr attr_of_type(std::uint32_t type) {
  perf_event_attr attr{};
  attr.type = type;
  return attr;
}

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST(OpenFailure, MissingPmuNeverRecommendsASetting) {
  for (const int error : {ENOENT, EACCES, EOPNOTSUPP}) {
    const auto failure = explain_open_failure(error, attr_of_type(PERF_TYPE_HARDWARE), {}, {.has_core_pmu = false});
    EXPECT_EQ(failure.kind, FailureKind::no_pmu);
    EXPECT_FALSE(mentions(failure.remedy, "paranoid")) << failure.remedy;
  }
}

TEST(OpenFailure, ParanoidLevelGetsTheSmallestChangeThatHelps) {
  const auto software = attr_of_type(PERF_TYPE_SOFTWARE);
  const auto kernel_mode = explain_open_failure(EACCES, software, {}, {.paranoid = 2});
  EXPECT_EQ(kernel_mode.kind, FailureKind::paranoid);
  EXPECT_TRUE(mentions(kernel_mode.remedy, ":u") && mentions(kernel_mode.remedy, "paranoid=1")) << kernel_mode.remedy;
  EXPECT_TRUE(mentions(explain_open_failure(EACCES, software, Target::whole_cpu(0), {}).remedy, "paranoid=0"));

  const HostFacts locked{.paranoid = 3, .simplest_open_error = EACCES, .seccomp = true};
  EXPECT_TRUE(mentions(explain_open_failure(EACCES, dummy_event_attr(), {}, locked).remedy, "paranoid=2"));
  EXPECT_TRUE(mentions(explain_open_failure(EACCES, dummy_event_attr(), {}, locked).remedy, "CAP_SYS_ADMIN"));
}

TEST(OpenFailure, BlockedSystemCallIsNotBlamedOnTheParanoidLevel) {
  for (const int error : {EPERM, ENOSYS, EACCES}) {
    const HostFacts container{.has_core_pmu = false, .simplest_open_error = error, .seccomp = true};
    const auto failure = explain_open_failure(error, attr_of_type(PERF_TYPE_HARDWARE), {}, container);
    EXPECT_EQ(failure.kind, FailureKind::blocked);
    EXPECT_TRUE(mentions(failure.cause, "seccomp")) << failure.cause;
  }
  const HostFacts no_perf{.paranoid = std::nullopt, .simplest_open_error = ENOSYS};
  EXPECT_TRUE(mentions(explain_open_failure(ENOSYS, dummy_event_attr(), {}, no_perf).remedy, "CONFIG_PERF_EVENTS"));
}

TEST(OpenFailure, NamesTheDescriptorLimitAndForeignThreads) {
  EXPECT_TRUE(mentions(explain_open_failure(EMFILE, dummy_event_attr(), {}, {.descriptor_limit = 64}).cause, "64"));
  EXPECT_EQ(explain_open_failure(EACCES, dummy_event_attr(), Target::thread(7), {}).kind, FailureKind::not_permitted);
  EXPECT_EQ(explain_open_failure(ESRCH, dummy_event_attr(), Target::thread(7), {}).kind, FailureKind::target_gone);
}

TEST(OpenFailure, OpenThrowsAnErrorThatNamesTheEvent) {
  auto attr = dummy_event_attr();
  attr.config = 9999;
  try {
    static_cast<void>(EventFd::open(attr, "invented", Target::self()));
    FAIL() << "an invented event opened";
  } catch (const Error& error) {
    EXPECT_TRUE(mentions(error.what(), "'invented'")) << error.what();
  }
}

}  // namespace
}  // namespace hodo::kernel
