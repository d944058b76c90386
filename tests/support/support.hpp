#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/core/error.hpp"
#include "base/text/json_value.hpp"
#include "support/needs.hpp"

namespace hodo::test {

/// A path in the checkout, in the corpus beside it, or of a program in the build's bin folder.
std::string source_path(std::string_view relative);
std::string corpus_path(std::string_view relative);
std::string built_program(std::string_view name);

bool have_corpus();
#define HODO_NEED_CORPUS() \
  if (!::hodo::test::have_corpus()) GTEST_SKIP() << "the corpus (../shared/corpus) is absent"

bool have_program(const std::string& name);
#define HODO_NEED_PROGRAM(name) \
  if (!::hodo::test::have_program(name)) GTEST_SKIP() << (name) << " is not installed"

/// Every perf to compare with: the one on PATH, and the newer one if tools/peer-perf has fetched it.
std::vector<std::string> reference_perfs();

/// A folder that is removed with all in it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + "/" + std::string{name}; }
  /// Writes a file, and the folders above it. Returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

struct Result {
  int status = 0;  ///< 128 + N after signal N.
  std::string out;
  std::string err;

  [[nodiscard]] JsonValue json() const { return JsonValue::parse(out, "standard output"); }
};

Result run(const std::vector<std::string>& words);
/// Runs bash in `folder`, with the build's programs first on PATH.
Result shell(const std::string& script, const std::string& folder = ".");
Result run_hodo(std::vector<std::string> words);

::testing::AssertionResult contains(std::string_view text, std::string_view part);

/// The message and remedy of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string{error.what()} + "; " + error.remedy();
  }
  return {};
}

}  // namespace hodo::test
