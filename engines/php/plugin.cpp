#include "kobject/plugin.h"

#include <dlfcn.h>

#include <atomic>
#include <charconv>
#include <mutex>

#include "engines/php/backend.h"

namespace koine::php {
namespace {

std::size_t heap_size(const std::string& text) {
  constexpr std::size_t least = std::size_t{16} << 20U;
  std::size_t bytes = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, bytes).ptr != end || bytes < least) {
    throw Error(Fault::invalid,
                "php.heap_bytes must be a number of bytes, at least " + std::to_string(least) + ", not '" + text + "'");
  }
  return bytes;
}

class PhpEngine final : public Engine {
 public:
  explicit PhpEngine(std::filesystem::path folder) : folder_(std::move(folder)), options_{.glue = folder_ / "glue"} {}

  [[nodiscard]] const EngineInfo& info() const override { return info_; }

  void prepare(const EngineSettings& settings) override {
    for (const auto& [name, values] : settings) {
      for (const std::string& value : values) {
        if (name == "heap_bytes") options_.heap_bytes = heap_size(value);
        if (name == "paths") options_.paths.push_back(std::filesystem::absolute(value));
      }
    }
  }

  void start(Host& host) override { options_.host = &host; }

  std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) override {
    return load().make_scope(std::move(workspace));
  }

  bool interrupt() override {
    if (const Backend* backend = backend_) backend->interrupt();
    return false;
  }

  void collect() override {
    if (const Backend* backend = backend_) backend->collect();
  }

  [[nodiscard]] std::size_t live_proxies() const override {
    const Backend* backend = backend_;
    return backend == nullptr ? 0 : backend->live_proxies();
  }

  void touch() override {
    if (const Backend* backend = backend_) backend->touch();
  }

  std::optional<int> run_exit_hooks() override {
    const Backend* backend = backend_;
    return backend == nullptr ? std::nullopt : backend->run_exit_hooks();
  }

  std::optional<int> finalize() override {
    const Backend* backend = backend_;
    return backend == nullptr ? std::nullopt : backend->finalize();
  }

  void flush() override {
    if (const Backend* backend = backend_) backend->flush();
  }

  // A template that preloads no PHP has not loaded PHP, and leaves that to each child that wants it.

  void preload(std::string_view name) override { load().preload(name); }

  std::vector<std::string> loaded_files() override {
    const Backend* backend = backend_;
    return backend == nullptr ? std::vector<std::string>() : backend->loaded_files();
  }

  void adopt_process() override {
    if (const Backend* backend = backend_) backend->adopt_process();
  }

 private:
  const Backend& load() {
    const std::lock_guard lock(loading_);
    if (backend_ != nullptr) return *backend_;
    // Global, because PHP's extensions look for their interpreter there.
    void* const library = dlopen((folder_ / "backend.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* const entry = library == nullptr ? nullptr : dlsym(library, "koine_php_backend");
    if (entry == nullptr) throw Error(Fault::not_found, std::string("cannot load PHP: ") + dlerror());
    backend_ = reinterpret_cast<decltype(&koine_php_backend)>(entry)(options_);
    return *backend_;
  }

  EngineInfo info_{.name = "php",
                   .aliases = {"text/php", "application/x-httpd-php"},
                   .file_endings = {".php"},
                   .version = KOINE_PHP_VERSION,
                   .settings = {{"paths", "A folder to put on the include path. Repeatable."},
                                {"heap_bytes", "PHP's memory_limit, for all workspaces together. Default: 1 GiB."}}};
  std::filesystem::path folder_;
  Options options_;
  std::mutex loading_;
  std::atomic<const Backend*> backend_ = nullptr;
};

}  // namespace
}  // namespace koine::php

void koine_plugin(koine::Plugin& plugin) { plugin.engine = std::make_unique<koine::php::PhpEngine>(plugin.folder); }
