#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kobject/engine.h"

namespace koine {

/// A module written in C++.
struct NativeModule {
  std::string name;
  std::vector<std::string> depends{};
  /// Gives a map of what appears under `shared.NAME`. Its `on_start` and `on_stop` are called as a script's are.
  std::function<Value(Host&, const std::shared_ptr<Workspace>&)> initialise;
};

/// What a shared library offers the daemon. The library's entry fills it in, and must start nothing.
struct Plugin {
  /// The folder that holds the library, and so its glue files.
  std::filesystem::path folder;
  std::unique_ptr<Engine> engine{};
  std::vector<NativeModule> modules{};
};

/// The installation prefix of the shared library that defines `symbol`, which is how an engine finds its runtime.
std::filesystem::path prefix_of(const void* symbol);

}  // namespace koine

/// The one symbol that an engine or a C++ module exports.
extern "C" [[gnu::visibility("default")]] void koine_plugin(koine::Plugin& plugin);
