#pragma once

#include <boost/unordered/unordered_node_map.hpp>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "engines/js/in_js.h"
#include "engines/js/job_queue.h"
#include "engines/js/lock.h"
#include "engines/js/loop.h"
#include "engines/js/watchdog.h"
#include "kobject/engine.h"

namespace koine::js {

inline constexpr std::string_view language_name = "js";

struct Settings {
  std::filesystem::path folder;
  std::vector<std::string> paths{};
  std::size_t heap_bytes = std::size_t{2} << 30U;
};

/// What there is one of. It is never destroyed. The handles and their caches need the lock.
struct Runtime {
  Settings settings;
  Host* host = nullptr;
  v8::Isolate* isolate = nullptr;
  v8::Eternal<v8::Context> context;
  v8::Eternal<v8::Value> glue;
  v8::Eternal<v8::Value> missing;
  boost::unordered_node_map<const char*, v8::Eternal<v8::String>> names;
  boost::unordered_node_map<const char*, v8::Eternal<v8::Value>> glue_functions;

  /// Since a template last forked. Needs the lock.
  bool was_entered = true;

  Lock lock;
  JobQueue jobs;
  Loop loop;
  LoopWatchdog watchdog;
};

inline Runtime* const only_runtime = new Runtime;

inline Runtime& runtime() { return *only_runtime; }

/// Starts Node and loads the glue.
void boot(Host& host);

}  // namespace koine::js
