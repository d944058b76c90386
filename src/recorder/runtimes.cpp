#include "recorder/runtimes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/core/environment.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "kernel/child.hpp"

namespace hodo::recorder {
namespace {

using Words = std::vector<std::string>;

/// The number that follows `label` in `text`.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return parse_unsigned(text.substr(0, text.find_first_not_of("0123456789")));
}

enum class Runtime : std::uint8_t { none, java, node, dotnet, old_python, python };

Runtime runtime_of(std::string_view program) {
  if (program == "java") return Runtime::java;
  if (program == "node" || program == "nodejs") return Runtime::node;
  if (program == "dotnet") return Runtime::dotnet;
  if (!program.starts_with("python3") && program != "python") return Runtime::none;
  return number_after(program, "python3.").value_or(12) < 12 ? Runtime::old_python : Runtime::python;
}

constexpr std::string_view old_python_notice =
    "this Python cannot name its functions; for those, use Python 3.12 or later";

/// A running one cannot be asked from here.
void advise_on(Pid pid, bool wants_stacks, RuntimeSupport& support) {
  std::error_code hidden;
  const auto process = fmt::format("/proc/{}", raw(pid));
  const Runtime runtime = runtime_of(std::filesystem::read_symlink(process + "/exe", hidden).filename().string());
  support.needs_unwinding |= wants_stacks && (runtime == Runtime::python || runtime == Runtime::old_python);
  const bool has_names = is_readable(fmt::format("{}/root/tmp/perf-{}.map", process, raw(innermost_pid(pid)))) ||
                         try_read_file(process + "/maps").value_or("").find("/jit-") != std::string::npos;
  const auto advise = [&](std::string_view how) {
    if (!has_names) support.notices.push_back(fmt::format("for process {} to name its code, {}", raw(pid), how));
  };
  switch (runtime) {
    case Runtime::none: return;
    case Runtime::java: return advise(fmt::format("run 'jcmd {} Compiler.perfmap' after recording", raw(pid)));
    case Runtime::node: return advise("start it with --perf-basic-prof --interpreted-frames-native-stack");
    case Runtime::dotnet: return advise("start it with DOTNET_PerfMapEnabled=3");
    case Runtime::old_python: support.notices.emplace_back(old_python_notice); return;
    case Runtime::python: return advise("start it with -X perf, or have it call sys.activate_stack_trampoline('perf')");
  }
}

class Enabler {
 public:
  explicit Enabler(Settings& settings)
      : command_{settings.scope.command}, wants_stacks_{settings.call_graph.method != CallGraph::Method::none} {}

  RuntimeSupport for_command() && {
    const auto program = kernel::real_program(command_[0]);
    const std::string name = program.filename();
    switch (runtime_of(name)) {
      case Runtime::none: break;
      case Runtime::java: {
        const auto release = try_read_file(program.parent_path().parent_path() / "release").value_or("");
        add_arguments("Java", java_flags(/*may_be_old=*/number_after(release, "JAVA_VERSION=\"") < 17U));
        break;
      }
      case Runtime::node: add_arguments("Node.js", node_flags()); break;
      case Runtime::dotnet: enable_dotnet(); break;
      case Runtime::old_python: support_.notices.emplace_back(old_python_notice); break;
      case Runtime::python: enable_python(/*is_the_command=*/true); break;
    }
    support_.needs_unwinding = wants_stacks_ && runtime_of(name) >= Runtime::old_python;
    return std::move(support_);
  }

  RuntimeSupport for_all() && {
    const auto extend = [&](std::string_view runtime, const char* variable, Words flags) {
      if (flags.empty()) return;
      if (const auto earlier = environment_value(variable); !earlier.empty()) flags.emplace_back(earlier);
      set_variable(runtime, fmt::format("{}={}", variable, fmt::join(flags, " ")));
    };
    extend("Java", "JAVA_TOOL_OPTIONS", java_flags(/*may_be_old=*/true));
    extend("Node.js", "NODE_OPTIONS", node_flags());
    enable_dotnet();
    enable_python(/*is_the_command=*/false);
    support_.notices = {"asking every Java, Node.js, .NET and Python that the command starts to name its code"};
    return std::move(support_);
  }

 private:
  /// In the command's words, or in one of these variables.
  [[nodiscard]] bool user_mentions(std::string_view setting, std::initializer_list<const char*> variables) const {
    const auto has_it = [&](std::string_view text) { return text.find(setting) != std::string_view::npos; };
    return std::ranges::any_of(command_,
                               [&](const std::string& word) { return word.starts_with('-') && has_it(word); }) ||
           std::ranges::any_of(variables, [&](const char* name) { return has_it(environment_value(name)); });
  }

  [[nodiscard]] Words java_flags(bool may_be_old) const {
    const auto is_unset = [&](std::string_view setting) {
      return !user_mentions(setting, {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"});
    };
    Words flags;
    if (is_unset("DumpPerfMapAtExit") && is_unset("libperf-jvmti")) {
      if (may_be_old) flags.emplace_back("-XX:+IgnoreUnrecognizedVMOptions");
      flags.insert(flags.end(), {"-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"});
    }
    if (wants_stacks_ && is_unset("PreserveFramePointer")) flags.emplace_back("-XX:+PreserveFramePointer");
    return flags;
  }

  [[nodiscard]] Words node_flags() const {
    const auto is_unset = [&](std::string_view setting) { return !user_mentions(setting, {"NODE_OPTIONS"}); };
    if (!is_unset("perf-prof") || !is_unset("perf-basic-prof") || !is_unset("perf_")) return {};
    return {"--perf-basic-prof", "--interpreted-frames-native-stack"};
  }

  void enable_dotnet() {
    if (environment_value("DOTNET_PerfMapEnabled").empty() && environment_value("COMPlus_PerfMapEnabled").empty())
      set_variable(".NET", "DOTNET_PerfMapEnabled=3");
  }

  void enable_python(bool is_the_command) {
    const bool is_set = !environment_value("PYTHONPERFSUPPORT").empty() ||
                        !environment_value("PYTHON_PERF_JIT_SUPPORT").empty() ||
                        std::ranges::any_of(command_, [](const std::string& word) {
                          return word == "perf" || word == "perf_jit" || word.starts_with("-Xperf");
                        });
    if (is_set) return;
    // The variable reaches its child processes too, but -I and -E make it ignore that.
    const auto is_isolating = [](const std::string& word) {
      return word.starts_with('-') && !word.starts_with("--") && word.find_first_of("IE") != std::string::npos;
    };
    if (is_the_command && std::ranges::any_of(command_, is_isolating)) command_.insert(command_.begin() + 1, "-Xperf");
    set_variable("Python, if it is 3.12 or later,", "PYTHONPERFSUPPORT=1");
  }

  void add_arguments(std::string_view runtime, const Words& flags) {
    if (flags.empty()) return;
    say(runtime, fmt::format("{}", fmt::join(flags, " ")));
    command_.insert(command_.begin() + 1, flags.begin(), flags.end());
    // V8 would also leave a log in the working folder. "+" is a temporary file; for /dev/null it uses standard output.
    if (runtime == "Node.js" && !user_mentions("-log", {}) && !user_mentions("--prof", {}))
      command_.insert(command_.begin() + 1, {"--no-logfile-per-isolate", "--logfile=+"});
  }

  void set_variable(std::string_view runtime, std::string setting) {
    say(runtime, setting);
    support_.environment.push_back(std::move(setting));
  }

  void say(std::string_view runtime, std::string_view setting) {
    support_.notices.push_back(
        fmt::format("asking {} to name its code, with {}; --runtimes none leaves it alone", runtime, setting));
  }

  Words& command_;
  bool wants_stacks_;
  RuntimeSupport support_;
};

}  // namespace

RuntimeSupport enable_runtime_support(Runtimes which, Settings& settings) {
  if (which == Runtimes::none) return {};
  if (settings.scope.attaches() || settings.scope.command.empty()) {
    RuntimeSupport support;
    const auto& processes = settings.scope.processes;
    for (const pid_t pid : std::span{processes}.first(processes.size() - settings.scope.added_children))
      advise_on(Pid{pid}, settings.call_graph.method != CallGraph::Method::none, support);
    return support;
  }
  return which == Runtimes::all ? Enabler{settings}.for_all() : Enabler{settings}.for_command();
}

}  // namespace hodo::recorder
