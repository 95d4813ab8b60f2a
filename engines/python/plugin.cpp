#include "kobject/plugin.h"

#include <cstdio>

#include "engines/python/activity.h"
#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/hooks.h"
#include "engines/python/look_up.h"
#include "engines/python/memory.h"
#include "engines/python/names.h"
#include "engines/python/output.h"
#include "engines/python/proxy.h"
#include "engines/python/scalars.h"
#include "engines/python/scope.h"

namespace koine::python {
namespace {

constinit Glue boot{"lifetime", "boot"};
constinit Glue export_paths{"lifetime", "export_paths"};
constinit Glue join_threads{"ending", "join_threads"};
constinit Glue exit_hooks{"ending", "run_exit_hooks"};
constinit Glue run_finalizers{"ending", "run_finalizers"};
constinit Glue collect_garbage{"lifetime", "collect"};

std::string running_version() {
  const std::string_view banner = Py_GetVersion();
  return std::string(banner.substr(0, banner.find(' ')));
}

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
      define_proxy_types(python);
      define_proxy_functions(python);
      define_names(python);
      define_scopes(python);
      define_hooks(python);
      define_finalizing(python);
      boot(python, to_python(python, host.registry()), to_python(python, Value::list(paths_)));
    });
  }

  void open() override {
    // Not during the boot, while other runtimes copy the environment.
    if (!paths_.empty()) enter([](InPython& python) { export_paths(python); });
    runtime().host->start_thread(&run_service_thread);
  }

  std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) override {
    return make_python_scope(std::move(workspace));
  }

  void forget_thread() override { forget_thread_state(); }

  bool interrupt() override {
    alert_loop();
    interrupt_scripts();
    return false;
  }

  void collect() override {
    enter([](InPython& python) {
      forget_recent_finds(python);
      collect_garbage(python);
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
      join_threads(python);
    });
  }

  std::optional<int> run_exit_hooks() override {
    enter([](InPython& python) {
      // The daemon skips `finish` after a failure, yet Python waits for its threads even then.
      exit_hooks(python, boolean(is_private() && runtime().program_failed));
    });
    return std::nullopt;  // As on the stock interpreter, they cannot change the status.
  }

  std::optional<int> finalize() override {
    enter([](InPython& python) {
      stop_service_thread(python);
      run_finalizers(python);
    });
    std::ignore = std::fflush(nullptr);  // What extensions wrote through C's streams.
    return std::nullopt;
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
