#include <filesystem>

#include "base/core/parallel.hpp"
#include "base/core/parallel_text.hpp"
#include "base/io/files.hpp"
#include "base/io/output.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

using Names = std::vector<std::string>;

TEST(Output, LeavesNothingUnlessCommitted) {
  const test::TempDir folder;
  const auto path = folder.write("result", "earlier");
  {
    auto out = Output::open(path);
    out.write("half");
  }
  EXPECT_EQ(list_folder(folder.path()), Names{"result"});
  EXPECT_EQ(read_file(path), "earlier");
}

TEST(Output, KeepsTheEarlierFile) {
  const test::TempDir folder;
  const auto path = folder.write("result", "earlier");
  auto out = Output::open(path);
  out.append("later");
  out.commit();
  EXPECT_EQ(list_folder(folder.path()), (Names{"result", "result.old"}));
  EXPECT_EQ(read_file(path), "later");
  EXPECT_EQ(read_file(path + ".old"), "earlier");
}

TEST(Output, AnOlderFileMakesWayButAFolderDoesNot) {
  const test::TempDir folder;
  folder.write("result.old", "oldest");
  keep_as_old(folder.write("result", "earlier"));
  EXPECT_EQ(list_folder(folder.path()), Names{"result.old"});
  EXPECT_EQ(read_file(folder / "result.old"), "earlier");

  std::filesystem::create_directory(folder / "other.old");
  EXPECT_TRUE(test::contains(test::error_of([&] { keep_as_old(folder.write("other", "kept")); }), "Is a directory"));
  EXPECT_EQ(list_folder(folder.path()), (Names{"other", "other.old", "result.old"}));
}

TEST(Output, NamesAFullDisk) {
  auto out = Output::open("/dev/full");
  out.append("text");
  EXPECT_TRUE(test::contains(test::error_of([&] { out.commit(); }), "'/dev/full': No space left"));
}

TEST(Files, RefusesEndlessInput) {
  EXPECT_TRUE(test::contains(test::error_of([] { (void)read_file("/dev/zero", 10 << 10); }), "limit of 10.0 KiB"));
}

TEST(Cursor, FailsForGoodPastTheEnd) {
  Cursor cursor{to_bytes("\xE5\x8E\x26\x7F\x01")};
  EXPECT_EQ(cursor.uleb(), 624485U);
  EXPECT_EQ(cursor.sleb(), -1);
  EXPECT_TRUE(cursor.ok());
  EXPECT_TRUE(cursor.take(UINT64_MAX / 2 + 1, 2).empty());
  EXPECT_EQ(cursor.u8(), 0);
  EXPECT_FALSE(cursor.ok());
}

TEST(Parallel, APoolDoesEachTaskOnceInEveryRound) {
  constexpr unsigned workers = 5;
  ThreadPool pool{workers};
  for (std::size_t round = 0; round < 3000; ++round) {
    std::vector<int> calls(round % 9);
    std::array<std::atomic<bool>, workers> is_busy{};
    const auto task = [&](unsigned worker, std::size_t index) {
      EXPECT_FALSE(is_busy.at(worker).exchange(true));
      if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::microseconds{400});  // The others fall asleep.
      ++calls.at(index);
      is_busy.at(worker) = false;
    };
    pool.run(calls.size(), task);
    ASSERT_EQ(calls, std::vector(calls.size(), 1));
    if (round % 100 != 0) continue;
    EXPECT_THROW(pool.run(4, [](unsigned, std::size_t) { throw Error{"failed", "on purpose"}; }), Error);
  }
}

TEST(Parallel, BackgroundWorkIsAwaitedAndMayThenRunOnAnyCpu) {
  std::promise<void> go;
  auto cpus = in_background([started = go.get_future().share()] {
    started.wait();
    return default_thread_count();
  });
  go.set_value();
  EXPECT_EQ(cpus.get(), default_thread_count());
  EXPECT_THROW(in_background([] { throw Error{"failed", "on purpose"}; }).get(), Error);
  bool is_done = false;
  static_cast<void>(in_background([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    is_done = true;
  }));
  EXPECT_TRUE(is_done);
}

TEST(Parallel, TextComesInOrder) {
  std::string text;
  std::string expected;
  for (int i = 0; i < 3000; ++i) expected += std::to_string(i);
  ParallelText(7, 3).run(
      3000, [](unsigned, std::size_t index, TextBuffer& out) { out.decimal(index); },
      [&](std::string_view piece) { text += piece; });
  EXPECT_EQ(text, expected);
}

TEST(Parallel, AFailureStopsEveryWorker) {
  const auto fail_at_fifty = [](unsigned, std::size_t index, TextBuffer&) {
    if (index == 50) throw Error{"failed", "on purpose"};
  };
  EXPECT_THROW(ParallelText(4, 3).run(1'000'000, fail_at_fifty, [](std::string_view) {}), Error);
}

TEST(Files, TakesOneOfJustTheLimit) {
  const test::TempDir folder;
  const std::string text(10'240, 'x');
  EXPECT_EQ(read_file(folder.write("full", text), text.size()), text);
  EXPECT_TRUE(test::contains(test::error_of([&] { (void)read_file(folder.write("over", text + "x"), text.size()); }),
                             "limit of 10.0 KiB"));
}

}  // namespace
}  // namespace hodo
