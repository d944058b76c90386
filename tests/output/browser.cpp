#include "output/browser.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <map>

#include "base/io/files.hpp"
#include "base/text/escape.hpp"

namespace hodo::test {
namespace {

std::string as_json_string(std::string_view text) {
  TextBuffer out;
  append_json_string(out, text);
  return std::string{out.view()};
}

/// Both ends are above the descriptors that Chromium expects its pipes on, so that moving them there spoils neither.
std::pair<UniqueFd, UniqueFd> open_high_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  const UniqueFd reading{ends[0]};
  const UniqueFd writing{ends[1]};
  return {UniqueFd{::fcntl(reading.get(), F_DUPFD_CLOEXEC, 10)}, UniqueFd{::fcntl(writing.get(), F_DUPFD_CLOEXEC, 10)}};
}

}  // namespace

Browser::Browser() {
  std::vector<std::string> words{"chromium",
                                 "--headless",
                                 "--remote-debugging-pipe",
                                 "--disable-gpu",
                                 "--disable-quic",
                                 "--no-first-run",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-sync",
                                 "--disable-dev-shm-usage",
                                 "--window-size=1280,1000",
                                 "--user-data-dir=" + folder_ / "profile"};
  if (::geteuid() == 0) words.emplace_back("--no-sandbox");  // Chromium does not start as root otherwise.
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();

  {
    auto [their_commands, commands] = open_high_pipe();
    auto [replies, their_replies] = open_high_pipe();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, their_commands.get(), 3);
    posix_spawn_file_actions_adddup2(&actions, their_replies.get(), 4);
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
    const int failure = ::posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw system_error("cannot start chromium", failure);
    commands_ = std::move(commands);
    replies_ = std::move(replies);
  }

  const auto tab = call("Target.createTarget", R"({"url":"about:blank"})")["targetId"].text();
  session_ =
      call("Target.attachToTarget", fmt::format(R"({{"targetId":"{}","flatten":true}})", tab))["sessionId"].text();
  for (const auto* method : {"Page.enable", "Runtime.enable", "Network.enable", "Log.enable"}) call(method);
  call("Emulation.setFocusEmulationEnabled", R"({"enabled":true})");
}

Browser::~Browser() {
  commands_ = UniqueFd{};  // Chromium ends when its pipe closes.
  ::waitpid(pid_, nullptr, 0);
}

void Browser::go_away_and_back() {
  const std::string page = address_;
  const std::string earlier_incidents = incidents_;
  open("elsewhere.html", "<p>Elsewhere");
  address_ = page;
  incidents_ = earlier_incidents;
  // A script that went back might be gone before it could reply.
  const JsonValue history = call("Page.getNavigationHistory");
  const JsonValue& earlier = history["entries"][history["currentIndex"].to_uint().value() - 1];
  loaded_ = false;
  call("Page.navigateToHistoryEntry", fmt::format(R"({{"entryId":{}}})", earlier["id"].to_uint().value()));
  while (!loaded_) receive();
}

void Browser::reload() {
  loaded_ = false;
  call("Page.reload");
  while (!loaded_) receive();
}

void Browser::back() {
  call("Runtime.evaluate", R"json({"awaitPromise": true, "expression":
    "new Promise(done => { addEventListener('hashchange', () => done(), {once: true}); history.back() })"})json");
}

void Browser::resize(int width, int height) {
  call("Emulation.setDeviceMetricsOverride",
       fmt::format(R"({{"width":{},"height":{},"deviceScaleFactor":1,"mobile":false}})", width, height));
}

JsonValue Browser::receive() {
  constexpr int patience_ms = 120'000;
  while (received_.find('\0') == std::string::npos) {
    pollfd waited{replies_.get(), POLLIN, 0};
    std::array<char, 65536> block{};
    const auto count = ::poll(&waited, 1, patience_ms) == 1 ? ::read(replies_.get(), block.data(), block.size()) : 0;
    if (count <= 0) throw Error{"chromium does not answer", ""};
    received_.append(block.data(), static_cast<std::size_t>(count));
  }
  const auto text = received_.substr(0, received_.find('\0'));
  received_.erase(0, text.size() + 1);

  auto message = JsonValue::parse(text, "chromium's reply");
  const auto& method = message["method"].text();
  loaded_ |= method == "Page.loadEventFired";
  const bool is_request =
      method == "Network.requestWillBeSent" && message["params"]["request"]["url"].text() != address_;
  if (is_request || method == "Runtime.exceptionThrown" || method == "Log.entryAdded") incidents_ += text + "\n";
  return message;
}

JsonValue Browser::call(std::string_view method, std::string_view parameters) {
  const auto session = session_.empty() ? "" : fmt::format(R"(,"sessionId":"{}")", session_);
  const auto request =
      fmt::format(R"({{"id":{},"method":"{}","params":{}{}}})", ++calls_, method, parameters, session) + '\0';
  if (const int failure = write_fully(commands_.get(), to_bytes(request)))
    throw system_error("cannot reach chromium", failure);
  while (true) {
    const auto message = receive();
    if (message["id"].to_uint() != calls_) continue;
    if (!message["error"].is_null()) throw Error{std::string{method}, message["error"]["message"].text()};
    return message["result"];
  }
}

void Browser::open(std::string_view name, std::string_view content) {
  // A name of its own, or the browser would keep the last page's view.
  address_ = "file://" + folder_.write(fmt::format("{}-{}", calls_, name), content);
  incidents_.clear();
  loaded_ = false;
  call("Page.navigate", fmt::format(R"({{"url":{}}})", as_json_string(address_)));
  while (!loaded_) receive();
}

std::string Browser::evaluate(std::string_view expression) {
  const auto reply = call("Runtime.evaluate",
                          fmt::format(R"({{"expression":{}}})", as_json_string(fmt::format("String({})", expression))));
  if (!reply["exceptionDetails"].is_null()) throw Error{std::string{expression}, reply["result"]["description"].text()};
  return reply["result"]["value"].text();
}

std::string Browser::text(std::string_view selector) {
  return evaluate(
      fmt::format("[...document.querySelectorAll({})].map(e => e.textContent).join('|')", as_json_string(selector)));
}

void Browser::press(std::string_view key, bool shift) {
  // The browser's own actions, such as moving the focus or pressing a button, go by these instead of the key's name.
  const std::map<std::string_view, int> codes{{"Tab", 9}, {"Enter", 13}, {"ArrowUp", 38}, {"ArrowDown", 40}};
  const int code = codes.contains(key) ? codes.at(key) : 0;
  for (const auto* type : {"keyDown", "keyUp"}) {
    call("Input.dispatchKeyEvent",
         fmt::format(R"({{"type":"{}","key":"{}","windowsVirtualKeyCode":{},"modifiers":{},"text":"{}"}})", type, key,
                     code, shift ? 8 : 0, key == "Enter" ? "\\r" : ""));
  }
}

void Browser::type(std::string_view text) {
  call("Input.insertText", fmt::format(R"({{"text":{}}})", as_json_string(text)));
}

void Browser::drag(std::string_view selector, double x, double y, double distance) {
  const auto target = fmt::format("document.querySelector({})", as_json_string(selector));
  evaluate(target + ".scrollIntoView({block: 'nearest'})");
  x += std::stod(evaluate(target + ".getBoundingClientRect().left"));
  y += std::stod(evaluate(target + ".getBoundingClientRect().top"));
  for (const auto& [type, shift] :
       {std::pair{"mousePressed", 0.0}, {"mouseMoved", distance}, {"mouseReleased", distance}}) {
    call(
        "Input.dispatchMouseEvent",
        fmt::format(R"({{"type":"{}","x":{},"y":{},"button":"left","buttons":1,"clickCount":1}})", type, x + shift, y));
  }
}

}  // namespace hodo::test
