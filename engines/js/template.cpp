#include "engines/js/template.h"

#include <node.h>
#include <sys/mman.h>

#include <format>
#include <fstream>
#include <sstream>

#include "engines/common/fork.h"
#include "engines/js/activity.h"
#include "engines/js/convert.h"
#include "engines/js/crossing.h"
#include "engines/js/memory.h"
#include "engines/js/native_object.h"
#include "engines/js/one_thread.h"
#include "engines/js/platform.h"
#include "engines/js/program.h"

namespace koine::js {
namespace {

/// What children could not each have a copy of, or null.
const char* describe_unforkable(const uv_handle_t& handle) {
  switch (handle.type) {
    case UV_TCP:
    case UV_UDP:
      return "a socket";
    case UV_NAMED_PIPE:
      return "a pipe or a Unix socket";
    case UV_PROCESS:
      return "a child process";
    case UV_FS_EVENT:
      return "a file watcher";
    case UV_TTY:
      return "a terminal";
    case UV_POLL:
      return "a watched descriptor";
    default:
      return nullptr;
  }
}

void refuse_leftovers(InJs& js) {
  const char* left = nullptr;
  const auto inspect = [](uv_handle_t* handle, void* result) {
    auto& found = *static_cast<const char**>(result);
    if (uv_is_closing(handle) == 0 && (found == nullptr || handle->type == UV_PROCESS)) {
      found = describe_unforkable(*handle);
    }
  };
  uv_walk(runtime().loop.events(), inspect, static_cast<void*>(&left));
  if (js.glue("hasWorkers")->IsTrue()) left = "a Worker";
  if (has_one_thread()) left = "a TLS context";
  if (left == nullptr) return;
  throw Error(Fault::invalid,
              std::format("a preloaded JavaScript library has left {} open, which forks would share or lose", left));
}

/// V8 marks all that it maps MADV_DONTFORK.
void let_children_have_the_heap() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t from = 0;
    std::uintptr_t to = 0;
    char dash = 0;
    std::string ignored;
    std::string name;
    std::istringstream(line) >> std::hex >> from >> dash >> to >> ignored >> ignored >> ignored >> ignored >> name;
    if (!name.empty() && !name.starts_with("[anon:") && name.find("libnode") == std::string::npos) continue;
    madvise(reinterpret_cast<void*>(from), to - from, MADV_DOFORK);  // NOLINT(performance-no-int-to-ptr)
  }
}

}  // namespace

void preload(std::string_view name) {
  v8::Global<v8::Promise> loading;
  enter([&](InJs& js) { loading.Reset(js.isolate(), js.glue("preload", js.string(name)).As<v8::Promise>()); });
  const auto is_pending = [&](InJs& js) { return loading.Get(js.isolate())->State() == v8::Promise::kPending; };
  const std::optional<int> failure = runtime().loop.run_while(is_pending);
  enter([&](InJs& js) {
    const auto promise = loading.Get(js.isolate());
    loading.Reset();
    if (promise->State() == v8::Promise::kRejected) throw error_from_rejection(js, promise->Result());
    if (failure) throw Error(Fault::invalid, std::format("a callback of '{}' failed or exited: see the log", name));
    if (promise->State() == v8::Promise::kPending) {
      throw Error(Fault::invalid, std::format("'{}' awaits a promise that nothing will settle", name));
    }
  });
}

std::vector<std::string> loaded_files() {
  return enter([](InJs& js) { return strings_from_js(js, js.glue("loadedFiles")); });
}

void forget_file(std::string_view path) {
  enter([&](InJs& js) { js.glue("forgetFile", js.string(path)); });
}

void freeze() {
  Loop& loop = runtime().loop;
  enter([](InJs& js) {
    js.glue("freeze");
    prepare_programs(js);
  });
  const auto has_requests = [&](InJs& js) {
    return loop.events()->active_reqs.count != 0 || runtime().jobs.has_work(js);
  };
  if (loop.run_while(has_requests)) {
    throw Error(Fault::invalid, "a callback of a preloaded JavaScript library failed or exited: see the log");
  }
  enter([](InJs& js) {
    refuse_leftovers(js);
    js.isolate()->LowMemoryNotification();
    // A full collection would undo much of it. It takes two minor ones to move the survivors to where they stay.
    from_js(js, js.glue("warmUp", runtime().glue.Get(js.isolate())), Pass::wire);
    run_releases(js);
    scavenge(js);
    scavenge(js);
  });
  background_threads().pause();
  enter([](InJs& js) {
    node::GetMultiIsolatePlatform(node::GetCurrentEnvironment(js.context()))->DrainTasks(js.isolate());
  });
  // This ends libuv's pool of threads. Each child starts its own when it needs one.
  uv_library_shutdown();
}

int fork_template(FunctionRef<int()> inner) {
  if (runtime().was_entered) {
    enter([](InJs& js) {
      js.glue("emptyRandomCaches");
      // That leaves a megabyte of garbage, after which a child would soon have to map more room.
      scavenge(js);
    });
    let_children_have_the_heap();
    runtime().was_entered = false;
  }
  const TemplateFork mark;
  return inner();
}

}  // namespace koine::js
