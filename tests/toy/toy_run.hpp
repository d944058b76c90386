#pragma once

#include <string>
#include <vector>

#include "support/support.hpp"
#include "toy/toy_machine.hpp"

namespace hodo::test {

/// A simulated recording in a folder of its own, and ways to read it.
class ToyRun {
 public:
  explicit ToyRun(const Scenario& scenario) : truth{record_toy_machine(scenario, folder.path())} {}

  /// Runs `program` with these words and the recording's files. The test fails unless it succeeds.
  [[nodiscard]] Result read(const std::string& program, std::vector<std::string> words) const {
    words.insert(words.begin(), program);
    words.insert(words.end(), {"-i", truth.path, "--vmlinux", truth.vmlinux});
    Result result = run(words);
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }
  [[nodiscard]] Result hodo(std::vector<std::string> words) const {
    return read(built_program("hodo"), std::move(words));
  }

  TempDir folder;
  ToyRecording truth;
};

/// The words of each line that has any.
std::vector<std::vector<std::string>> words_of_lines(std::string_view text);

/// Compares word by word, since perf's versions differ in their columns' widths.
::testing::AssertionResult same_words(std::string_view expected, std::string_view actual);

/// The message of the warning with this code in a JSON result; empty if there is none.
std::string warning_in(const JsonValue& result, std::string_view code);

}  // namespace hodo::test
