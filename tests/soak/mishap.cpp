#include "tests/soak/mishap.h"

#include <csignal>
#include <filesystem>

#include "tests/support/process.h"

namespace koine::test {
namespace {

constexpr const char* beginning = R"(
import ctypes, os, subprocess
koine.observe(shared, 'soak', lambda change: None)
subprocess.Popen(['sleep', '600'], start_new_session=True).pid
)";

bool is_gone(pid_t process) { return !std::filesystem::exists("/proc/" + std::to_string(process)); }

}  // namespace

void mishap(Client client, std::mt19937& random) {
  const Json opened = client.ask("workspace.open");
  const Json there{{"workspace", opened["workspace"]}};
  const pid_t process = opened["pid"];
  const pid_t child = client.eval("python", beginning, there);
  const auto begin = [&](const char* code) {
    return client.send("evaluate", {{"workspace", opened["workspace"]}, {"language", "python"}, {"code", code}});
  };
  const auto expect_end = [&](std::int64_t id, const Json& data) {
    const Json reply = client.reply(id);
    if (!reply.contains("error") || reply["error"]["code"] != -32009 || reply["error"]["data"] != data)
      throw std::runtime_error("a workspace's end gave " + reply.dump() + ", not " + data.dump());
  };
  const char* const hang = "sum(range(10**13))";

  switch (random() % 5) {
    case 0:
      expect_end(begin("ctypes.CDLL(None).abort()"), {{"reason", "signal"}, {"signal", SIGABRT}});
      break;
    case 1:
      expect_end(begin("os._exit(7)"), {{"reason", "exit"}, {"status", 7}});
      break;
    case 2: {
      const auto id = begin(hang);
      kill(process, SIGKILL);
      expect_end(id, {{"reason", "signal"}, {"signal", SIGKILL}});
      break;
    }
    case 3:
      begin(hang);
      client.ask("workspace.close", there);
      break;
    default:
      kill(process, SIGSTOP);
      begin(hang);
      client.hang_up();
  }
  if (!eventually([&] { return is_gone(process) && is_gone(child); }))
    throw std::runtime_error("a process outlived its workspace");
}

}  // namespace koine::test
