#include "engines/php/template.h"

#include <atomic>
#include <ctime>
#include <mutex>

#include "engines/php/exported.h"
#include "engines/php/runtime.h"
#include "engines/php/sweep.h"

extern "C" {
#include <ext/random/php_random.h>
}

namespace koine::php {
namespace {

std::atomic<bool> awaits_fork = false;
std::mutex taking;
auto& preloaded = *new std::optional<TopLevelRef>;

}  // namespace

void preload(std::string_view name) {
  awaits_fork = true;
  if (!preloaded) preloaded = make_top_level(nullptr, {});
  enter(preloaded->get(), [&](InPhp& php) { load_library(php, name); });
}

std::vector<std::string> loaded_files() {
  if (!preloaded) return {};
  return enter(preloaded->get(), [](InPhp& php) { return strings_of(call_glue(php, "loaded_files", {})); });
}

void adopt_process() {
  awaits_fork = false;
  if (!preloaded) return;
  enter(preloaded->get(), [](InPhp& php) {
    RANDOM_G(mt19937_seeded) = RANDOM_G(combined_lcg_seeded) = false;
    if (char* const folder = std::exchange(PG(php_sys_temp_dir), nullptr)) efree(folder);
    tzset();
    call_glue(php, "adopt_environment", {});
  });
}

bool is_template() { return awaits_fork; }

std::optional<TopLevelRef> take_preloaded(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope) {
  const std::lock_guard lock(taking);
  if (preloaded) {
    (*preloaded)->workspace = std::move(workspace);
    (*preloaded)->scope = std::move(scope);
  }
  return std::exchange(preloaded, std::nullopt);
}

}  // namespace koine::php
