#include "kobject/plugin.h"

#include <ruby.h>
#include <ruby/version.h>

#include "engines/ruby/ending.h"
#include "engines/ruby/interrupt.h"
#include "engines/ruby/program.h"
#include "engines/ruby/proxy.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/scope.h"
#include "engines/ruby/template.h"
#include "engines/ruby/threads.h"

namespace koine::ruby {
namespace {

class RubyEngine final : public Engine {
 public:
  explicit RubyEngine(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const EngineInfo& info() const override { return info_; }

  void prepare(const EngineSettings& settings) override {
    if (const auto given = settings.find("paths"); given != settings.end()) {
      for (const std::string& path : given->second) {
        if (!std::filesystem::is_directory(path))
          throw Error(Fault::invalid, "ruby.paths: " + path + " is not a folder");
        paths_.push_back(std::filesystem::absolute(path).string());
      }
    }
    prepare_runtime();
  }

  void start(Host& host) override { start_runtime(host, folder_ / "glue", paths_); }

  void open() override {
    if (host().is_forkable()) reopen_in_child();
  }

  std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) override {
    return make_ruby_scope(std::move(workspace));
  }

  void start_thread(const std::function<void()>& body) override { start_worker(body); }

  void forget_thread() override {
    if (!this_thread().used || has_ended()) return;
    enter([](InRuby& ruby) { send(ruby, glue().threads, rb_intern("forget")); }, Stops::ignored);
    this_thread().used = false;
  }

  bool interrupt() override {
    // Every client that leaves is a stop, and mostly nothing runs for it any more.
    if (ActivityFrame::rouse_stopped() || has_stop_traces()) ask_service_thread(raise_stops);
    return false;
  }

  void collect() override {
    ask_service_thread([](InRuby& ruby) {
      wipe_unused_stack();
      send(ruby, glue().process, rb_intern("collect"));
    });
  }

  [[nodiscard]] std::size_t live_proxies() const override { return count_proxies(); }

  void touch() override {
    ask_service_thread([](InRuby&) {});
  }

  std::optional<int> run_exit_hooks() override { return begin_ending(); }

  std::optional<int> finalize() override {
    finish_ending();
    return std::nullopt;
  }

  void flush() override {
    enter([](InRuby& ruby) { send(ruby, glue().process, rb_intern("flush")); }, Stops::ignored);
  }

  void preload(std::string_view name) override { preload_library(name); }
  std::vector<std::string> loaded_files() override { return list_loaded_files(); }
  void forget_files(std::span<const std::string> files) override {
    for (const std::string& file : files) forget_loaded_file(file);
  }
  void freeze() override { freeze_template(); }
  int fork(FunctionRef<int()> /*inner*/) override { return fork_template(); }
  void adopt_process() override { adopt_child_process(); }

  std::optional<std::string> decline_program(std::span<const std::string> arguments) override {
    return objection_to_program(arguments);
  }

  std::optional<int> run_program(Scope& /*scope*/, std::span<const std::string> arguments) override {
    return run_as_command(arguments);
  }

 private:
  EngineInfo info_{
      .name = std::string(language_name),
      .aliases = {"rb", "text/ruby"},
      .file_endings = {".rb"},
      .version = ruby_version,
      .settings = {{.name = "paths", .summary = "A folder of installed gems, or of Ruby files, to search first."}},
      .supplies_threads = true};
  std::filesystem::path folder_;
  std::vector<std::string> paths_;
};

}  // namespace
}  // namespace koine::ruby

void koine_plugin(koine::Plugin& plugin) { plugin.engine = std::make_unique<koine::ruby::RubyEngine>(plugin.folder); }
