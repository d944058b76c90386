#include "support/support.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "base/io/files.hpp"

namespace hodo::test {

bool have_corpus() { return std::filesystem::exists(corpus_path("perf-data")); }

bool have_program(const std::string& name) { return run({"sh", "-c", "command -v \"$0\"", name}).status == 0; }

std::vector<std::string> reference_perfs() {
  std::vector<std::string> found;
  const auto peer = shell("printf %s \"${XDG_CACHE_HOME:-$HOME/.cache}/peer-perf/root/usr/bin/perf\"").out;
  for (const auto& perf : {std::string{"perf"}, peer}) {
    if (run({perf, "--version"}).status == 0) found.push_back(perf);
  }
  return found;
}

TempDir::TempDir() : path_{(std::filesystem::temp_directory_path() / "hodo-test-XXXXXX").string()} {
  if (::mkdtemp(path_.data()) == nullptr) throw system_error("cannot make " + path_, errno);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  auto path = *this / name;
  std::filesystem::create_directories(std::filesystem::path{path}.parent_path());
  const UniqueFd fd{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (const int code = write_fully(fd.get(), to_bytes(content)); code != 0) throw system_error(path, code);
  return path;
}

Result run(const std::vector<std::string>& words) {
  const auto out = open_scratch_file();
  const auto err = open_scratch_file();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);  // The test runner leaves some open.
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = const_cast<char*>(words[i].c_str());
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return {127, "", "cannot run " + words[0]};
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  const auto content = [](const UniqueFd& fd) { return read_file("/proc/self/fd/" + std::to_string(fd.get())); };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), content(out), content(err)};
}

Result shell(const std::string& script, const std::string& folder) {
  return run({"bash", "-c", "cd \"$1\" && PATH=$0:$PATH || exit\n" + script, built_program(""), folder});
}

Result run_hodo(std::vector<std::string> words) {
  words.insert(words.begin(), built_program("hodo"));
  return run(words);
}

::testing::AssertionResult contains(std::string_view text, std::string_view part) {
  const bool found = text.find(part) != std::string_view::npos;
  return ::testing::AssertionResult{found} << '"' << part << (found ? "\" is in:\n" : "\" is not in:\n")
                                           << text.substr(0, 4000);
}

}  // namespace hodo::test
