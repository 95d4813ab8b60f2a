#include "kobject/plugin.h"

#include <cstdio>

#include "engines/python/activity.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/forking.h"
#include "engines/python/hooks.h"
#include "engines/python/input.h"
#include "engines/python/look_up.h"
#include "engines/python/memory.h"
#include "engines/python/names.h"
#include "engines/python/output.h"
#include "engines/python/proxy.h"
#include "engines/python/scalars.h"
#include "engines/python/scope.h"
#include "engines/python/signals.h"
#include "engines/python/sources.h"
#include "engines/python/stand_in.h"

namespace koine::python {
namespace {

constinit Glue boot{"lifetime", "boot"};
constinit Glue export_paths{"lifetime", "export_paths"};
constinit Glue join_threads{"ending", "join_threads"};
constinit Glue join_threads_unless_stopped{"ending", "join_threads_unless_stopped"};
constinit Glue exit_hooks{"ending", "run_exit_hooks"};
constinit Glue take_own_modules{"ending", "take_own_modules"};
constinit Glue finalise_the_rest{"ending", "finalise_the_rest"};
constinit Glue collect_garbage{"ending", "collect"};
constinit Glue flush_buffers{"ending", "flush_buffers"};
constinit Glue preload_library{"template", "preload"};
constinit Glue list_loaded_files{"template", "loaded_files"};
constinit Glue forget_loaded_files{"template", "forget_files"};
constinit Glue freeze_template{"template", "freeze"};
constinit Glue adopt_child{"template", "adopt_process"};

std::string running_version() {
  const std::string_view banner = Py_GetVersion();
  return std::string(banner.substr(0, banner.find(' ')));
}

/// What extensions wrote.
void flush_c_streams() { std::ignore = std::fflush(nullptr); }

class PythonEngine final : public Engine {
 public:
  explicit PythonEngine(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const EngineInfo& info() const override { return info_; }

  void prepare(const EngineSettings& settings) override {
    const auto paths = settings.find("paths");
    if (paths == settings.end()) return;
    for (const std::string& path : paths->second) {
      if (!std::filesystem::is_directory(path)) throw Error(Fault::invalid, "python.paths: " + path + " is no folder");
      paths_.emplace_back(Bytes{std::filesystem::absolute(path).string()});
    }
  }

  void start(Host& host) override {
    start_interpreter(host, folder_ / "glue");
    enter([&](InPython& python) {
      prepare_scalars(python);
      define_interrupts(python);
      define_activities(python);
      define_look_ups(python);
      define_output(python);
      define_input(python);
      define_proxy_types(python);
      define_proxy_functions(python);
      define_names(python);
      define_scopes(python);
      define_sources(python);
      define_hooks(python);
      define_finalizing(python);
      define_forking(python);
      define_signals(python);
      define_stand_in(python);
      boot(python, to_python(python, host.registry()), to_python(python, Value::list(paths_)));
    });
  }

  void open() override {
    // Not during the boot, while other runtimes copy the environment.
    if (!paths_.empty() && !is_isolated()) enter([](InPython& python) { export_paths(python); });
    runtime().host->start_thread(&run_service_thread);
  }

  std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) override {
    return make_python_scope(std::move(workspace));
  }

  void forget_thread() override { forget_thread_state(); }

  bool interrupt() override {
    alert_loop();
    return interrupt_scripts();
  }

  void collect() override {
    enter([](InPython& python) {
      forget_recent_finds(python);
      collect_garbage(python);
      forget_unused_instants(python);
      run_releases(python);
    });
  }

  [[nodiscard]] std::size_t live_proxies() const override { return count_proxies(); }

  void touch() override {
    enter([](InPython& /*python*/) {});
  }

  void finish() override {
    enter([](InPython& python) {
      runtime().program_failed = false;
      if (!has_run_stock_program()) join_threads(python);
    });
  }

  std::optional<int> run_exit_hooks() override {
    enter([](InPython& python) {
      // The daemon skips `finish` after a failure, yet Python waits for its threads even then.
      if (is_private() && runtime().program_failed) join_threads_unless_stopped(python);
      exit_hooks(python);
    });
    return std::nullopt;  // As on the stock interpreter, they cannot change the status.
  }

  std::optional<int> finalize() override {
    const auto status = enter([](InPython& python) {
      stop_service_thread(python);
      const auto after_flush = flush_stock_program(python);
      const Untraced untraced(python);
      collect_garbage(python);
      take_own_modules(python);
      if (is_private()) collect_garbage(python);
      finalise_the_rest(python);
      return after_flush;
    });
    flush_c_streams();
    pass_interrupt_on();
    return status;
  }

  void flush() override {
    enter([](InPython& python) { flush_buffers(python); });
    flush_c_streams();
  }

  void preload(std::string_view name) override {
    enter([&](InPython& python) {
      become_main_thread(python);
      preload_library(python, text(name));
    });
  }

  std::vector<std::string> loaded_files() override {
    return enter([](InPython& python) {
      std::vector<std::string> files;
      const PyRef names = list_loaded_files(python);
      for (PyObject* name : items_of(names.get())) files.emplace_back(PyBytes_AS_STRING(name));
      return files;
    });
  }

  void forget_files(std::span<const std::string> files) override {
    std::vector<Value> names;
    for (const std::string& file : files) names.emplace_back(Bytes{file});
    enter([&](InPython& python) { forget_loaded_files(python, to_python(python, Value::list(names))); });
  }

  void freeze() override {
    enter([](InPython& python) {
      become_main_thread(python);
      const PyRef refusal = freeze_template(python);
      if (refusal.get() != Py_None) throw Error(Fault::invalid, to_string(python, refusal.get()));
    });
    flush_c_streams();
  }

  int fork(FunctionRef<int()> inner) override {
    return enter([&](InPython& python) { return fork_template(python, inner); });
  }

  void adopt_process() override {
    enter([](InPython& python) { adopt_child(python); });
  }

  std::optional<std::string> decline_program(std::span<const std::string> arguments) override {
    return enter([&](InPython& python) { return decline_stock_program(python, arguments); });
  }

  std::optional<int> run_program(Scope& /*scope*/, std::span<const std::string> arguments) override {
    return enter([&](InPython& python) { return run_stock_program(python, arguments); });
  }

 private:
  std::filesystem::path folder_;
  std::vector<Value> paths_;
  EngineInfo info_{
      .name = std::string(language_name),
      .aliases = {"py", "text/python"},
      .file_endings = {".py"},
      .version = running_version(),
      .settings = {{.name = "paths", .summary = "A folder of packages, such as a project's site-packages."}}};
};

}  // namespace
}  // namespace koine::python

void koine_plugin(koine::Plugin& plugin) {
  plugin.engine = std::make_unique<koine::python::PythonEngine>(plugin.folder);
}
