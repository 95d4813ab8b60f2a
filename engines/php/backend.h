#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kobject/engine.h"

namespace koine::php {

struct Options {
  Host* host = nullptr;
  std::filesystem::path glue;
  std::vector<std::string> paths;
  std::size_t heap_bytes = std::size_t{1} << 30U;
};

/// The calls of Engine that need libphp. They live in a library of their own, so that a daemon which never runs PHP
/// never pays for loading it.
struct Backend {
  std::shared_ptr<Scope> (*make_scope)(std::shared_ptr<Workspace> workspace);
  void (*interrupt)();
  void (*collect)();
  std::size_t (*live_proxies)();
  void (*touch)();
  std::optional<int> (*run_exit_hooks)();
  std::optional<int> (*finalize)();
  void (*flush)();
  void (*preload)(std::string_view name);
  std::vector<std::string> (*loaded_files)();
  void (*adopt_process)();
};

}  // namespace koine::php

/// Called once. PHP itself boots at the first entry.
extern "C" [[gnu::visibility("default")]] const koine::php::Backend* koine_php_backend(
    const koine::php::Options& given);
