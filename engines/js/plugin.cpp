#include "kobject/plugin.h"

#include <node.h>

#include <CLI/CLI.hpp>

#include "engines/js/child.h"
#include "engines/js/crossing.h"
#include "engines/js/interrupt.h"
#include "engines/js/platform.h"
#include "engines/js/program.h"
#include "engines/js/proxy.h"
#include "engines/js/scope.h"
#include "engines/js/standard_streams.h"
#include "engines/js/sweep.h"
#include "engines/js/template.h"

namespace koine::js {
namespace {

constexpr std::size_t smallest_heap = std::size_t{32} << 20U;

std::size_t parse_heap_bytes(const std::string& text) {
  const auto refusal = "js.heap_bytes must be a size of at least 32MiB, not '" + text + "'";
  std::string digits = text;
  try {
    CLI::AsSizeValue(false)(digits);
  } catch (const CLI::ValidationError&) {
    throw Error(Fault::invalid, refusal);
  }
  if (std::stoull(digits) < smallest_heap) throw Error(Fault::invalid, refusal);
  return std::stoull(digits);
}

class JsEngine final : public Engine {
 public:
  [[nodiscard]] const EngineInfo& info() const override { return info_; }

  void prepare(const EngineSettings& given) override {
    Settings& settings = runtime().settings;
    for (const auto& [name, values] : given) {
      for (const std::string& value : values) {
        if (name == "heap_bytes") {
          settings.heap_bytes = parse_heap_bytes(value);
        } else if (std::filesystem::is_directory(value)) {
          settings.paths.push_back(std::filesystem::canonical(value));
        } else {
          throw Error(Fault::invalid, "js.paths names '" + value + "', which is not a folder");
        }
      }
    }
  }

  void start(Host& host) override { boot(host); }

  void open() override {
    if (runtime().host->is_forkable()) open_child();
    runtime().watchdog.start(request_sample);
    runtime().host->start_thread([] { runtime().loop.run(); });
  }

  std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) override {
    return js::make_scope(std::move(workspace));
  }

  bool interrupt() override {
    // With nobody inside, the request would wait for the next script, and requests would pile up.
    if (runtime().lock.is_held()) request_sample();
    return !request_sweep();
  }

  void collect() override {
    enter([](InJs& js) {
      runtime().loop.run_tasks(js);
      sweep(js);
      js.glue("forgetForeignNames");
    });
    // Freeing a proxy can release one of this engine's objects, which may hold further proxies.
    std::size_t before = 0;
    do {
      before = count_proxies();
      enter([](InJs& js) { js.isolate()->LowMemoryNotification(); });
    } while (count_proxies() < before);
  }

  [[nodiscard]] std::size_t live_proxies() const override { return count_proxies(); }

  void touch() override {
    runtime().lock.acquire(Patience::until_stopped);
    runtime().lock.release();
  }

  void finish() override {
    is_cut_short_ = false;
    failure_ = runtime().loop.finish();
  }

  std::optional<int> run_exit_hooks() override {
    runtime().loop.prolong_rest();
    try {
      const auto asked = enter([&](InJs& js) -> std::optional<int> {
        const Handle failure = failure_ ? js.number(*failure_) : js.undefined();
        const Handle status = js.glue("runExitHooks", failure, js.boolean(is_cut_short_));
        runtime().loop.run_jobs_if_resting(js);
        // This writes the compile cache, for one.
        node::RunAtExit(node::GetCurrentEnvironment(js.context()));
        return status->IsInt32() ? std::optional(status.As<v8::Int32>()->Value()) : std::nullopt;
      });
      runtime().loop.let_jobs_run();
      return asked;
    } catch (const Error& error) {
      if (error.fault() != Fault::exit) throw;
      return error.detail().exit_status;
    }
  }

  std::optional<int> finalize() override {
    stop_tracing();
    restore_standard_streams();
    return std::nullopt;
  }

  void flush() override {
    enter([](InJs& js) { js.glue("outliveJob"); });
    restore_standard_streams();
    runtime().loop.end_rest();
  }

  void preload(std::string_view name) override { js::preload(name); }
  std::vector<std::string> loaded_files() override { return js::loaded_files(); }
  void forget_files(std::span<const std::string> files) override {
    for (const std::string& file : files) forget_file(file);
  }
  void freeze() override { js::freeze(); }
  int fork(FunctionRef<int()> inner) override { return fork_template(inner); }
  void adopt_process() override { js::adopt_process(); }

  std::optional<std::string> decline_program(std::span<const std::string> arguments) override {
    return js::decline_program(arguments);
  }

  std::optional<int> run_program(Scope& /*scope*/, std::span<const std::string> arguments) override {
    return failure_ = js::run_program(arguments);
  }

 private:
  EngineInfo info_{
      .name = std::string(language_name),
      .aliases = {"javascript", "text/javascript"},
      .file_endings = {".js", ".mjs", ".cjs"},
      .version = NODE_VERSION_STRING,
      .settings = {{.name = "paths", .summary = "A project's folder, or its node_modules, to load packages from."},
                   {.name = "heap_bytes", .summary = "The size of the JavaScript heap (2 GiB)."}}};
  std::optional<int> failure_;
  std::atomic<bool> is_cut_short_ = true;
};

}  // namespace
}  // namespace koine::js

void koine_plugin(koine::Plugin& plugin) {
  koine::js::runtime().settings.folder = std::filesystem::canonical(plugin.folder);
  plugin.engine = std::make_unique<koine::js::JsEngine>();
}
