// A program that runs scripts with no transport, token or configuration code, against commons of its own.
#define DOCTEST_CONFIG_IMPLEMENT
// The engines have their own handlers for faults.
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS
#include <doctest/doctest.h>

#include <future>
#include <iostream>

#include "host/process/process.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/path.h"

namespace koine {
namespace {

/// Tells what reaches it through the interface.
class RecordingCommons final : public Commons {
 public:
  Ref registry() override { return real_.registry(); }
  void patch(std::span<const Value> path, const Value& steps) override {
    calls.push_back("patch " + path_text(path));
    real_.patch(path, steps);
  }
  std::function<void()> listen(const std::string& name, Events::Listener listener) override {
    calls.push_back("listen " + name);
    return real_.listen(name, std::move(listener));
  }
  void emit(const std::string& name, const Value& payload) override {
    calls.push_back("emit " + name);
    real_.emit(name, payload);
  }

  std::vector<std::string> calls;

 private:
  LocalCommons real_;
};

struct Program {
  RecordingCommons commons;
  ScriptHost host{{.most_threads = 16, .most_attachments = 16}, commons};
};

Program* program = nullptr;

std::future<Value> start(const std::shared_ptr<HostedWorkspace>& workspace, const char* language, const char* code) {
  const auto task = std::make_shared<std::packaged_task<Value()>>([=] {
    const ActivityFrame frame(std::make_shared<Activity>(workspace, workspace->root()));
    return workspace->scope(language)->evaluate({.code = code}, Pass::copy);
  });
  auto result = task->get_future();
  program->host.threads().run_script([task] { (*task)(); });
  return result;
}

TEST_CASE("languages call each other, and reach the commons that the host was given") {
  const auto workspace = program->host.make_workspace();
  start(workspace, "ruby", "def twice(n) = 2 * n").get();
  start(workspace, "python", "koine.on('sum', lambda n, name: shared.update(heard=twice(n)))").get();
  start(workspace, "js", "shared.app = {}; koine.patch('app', [{op: 'add', path: '/n', value: 1}])").get();
  start(workspace, "js", "koine.emit('sum', shared.app.n + 20)").get();

  CHECK(to_text(value_at(program->commons.registry(), Path{"heard"}, Pass::copy)) == "42");
  CHECK(program->commons.calls == std::vector<std::string>{"listen sum", "patch app", "emit sum"});
}

TEST_CASE("a workspace takes a stop, and works afterwards") {
  const auto workspace = program->host.make_workspace();
  std::promise<void> spinning;
  const auto stop_listening = program->commons.listen("spinning", [&](auto&&...) { spinning.set_value(); });
  auto endless = start(workspace, "python", "koine.emit('spinning')\nwhile True: pass");
  spinning.get_future().wait();
  stop_listening();
  workspace->stop_work(Error(Fault::cancelled, "enough"));

  CHECK_THROWS_WITH_AS(endless.get(), "enough", Error);
  CHECK(to_text(start(workspace, "python", "6 * 7").get()) == "42");
}

}  // namespace
}  // namespace koine

int main(int argc, char** argv) {
  koine::prepare_process(true);
  koine::program = new koine::Program;
  koine::program->host.boot();
  koine::program->host.open();
  const int status = doctest::Context(argc, argv).run();
  // No runtime survives its own destructors.
  std::cout.flush();
  std::_Exit(status);
}
