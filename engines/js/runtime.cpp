#include "engines/js/runtime.h"

#include <node.h>
#include <pthread.h>

#include <format>

#include "engines/common/fork.h"
#include "engines/js/child.h"
#include "engines/js/convert.h"
#include "engines/js/crossing.h"
#include "engines/js/heap.h"
#include "engines/js/interrupt.h"
#include "engines/js/natives.h"
#include "engines/js/platform.h"
#include "engines/js/worker.h"
#include "kobject/log.h"
#include "kobject/plugin.h"

namespace koine::js {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

[[noreturn]] void fail_to_start(const std::vector<std::string>& errors) {
  throw Error(Fault::invalid, "Node did not start: " + (errors.empty() ? "see its own report" : errors.front()));
}

std::string node_program() { return prefix_of(reinterpret_cast<const void*>(&node::Start)) / "bin" / "node"; }

node::MultiIsolatePlatform& start_platform(bool is_forkable) {
  namespace process = node::ProcessInitializationFlags;
  // WebAssembly's trap handler needs SIGSEGV, and the daemon owns the signals.
  std::vector<std::string> words{node_program(), "--disable-wasm-trap-handler", "--no-force-async-hooks-checks",
                                 std::format("--max-old-space-size={}", runtime().settings.heap_bytes / mebibyte)};
  // V8 aborts if it looks for unused WebAssembly code, such as `fetch`'s, while a thread is in another language.
  words.emplace_back("--no-wasm-code-gc");
  // That step can take a loop's only check for interrupts away, as from `for (;;) new Array(50)`. No stop would end it.
  words.emplace_back("--no-turboshaft-loop-unrolling");
  auto flags = process::kNoDefaultSignalHandling | process::kNoStdioInitialization | process::kNoAdjustResourceLimits;
  if (is_forkable) {
    // A collection in an idle child would only copy the pages that it shares with its template.
    words.emplace_back("--no-memory-reducer");
    // Each child would compile again what the template's collections had dropped.
    words.emplace_back("--no-flush-bytecode");
    flags |= process::kNoInitializeNodeV8Platform | process::kNoInitializeCppgc | process::kNoInitializeV8;
    note_template_process();
  }
  const auto& node = *new auto(node::InitializeOncePerProcess(words, static_cast<process::Flags>(flags)));
  if (node->early_return()) fail_to_start(node->errors());
  return is_forkable ? start_forkable_platform() : *node->platform();
}

node::CommonEnvironmentSetup& start_node(bool is_forkable) {
  namespace environment = node::EnvironmentFlags;
  std::vector<std::string> errors;
  auto setup = node::CommonEnvironmentSetup::Create(
      &start_platform(is_forkable), &errors, std::vector{node_program()}, std::vector<std::string>{},
      static_cast<environment::Flags>(environment::kOwnsProcessState | environment::kNoStartDebugSignalHandler));
  if (!setup) fail_to_start(errors);
  // The flag wins over a Worker's `resourceLimits`, and the main heap has its size by now.
  v8::V8::SetFlagsFromString("--max-old-space-size=0");
  return *setup.release();
}

/// Runs first in the main thread's environment, and in each Worker's.
void preload_environment(node::Environment* /*environment*/, Handle process, Handle require_internal) {
  v8::Isolate* const isolate = v8::Isolate::GetCurrent();
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  v8::Local<v8::String> program;
  if (!v8::String::NewFromUtf8(isolate, node_program().c_str()).ToLocal(&program)) return;
  const auto key = v8::String::NewFromUtf8Literal(isolate, "execPath");
  if (process.As<v8::Object>()->Set(context, key, program).IsNothing()) return;
  if (isolate != runtime().isolate) return confine_worker(isolate, require_internal);

  const InJs js = InJs::in_callback(isolate);
  Natives(js).set("requireInternal", require_internal);
}

/// Gives the functions of the glue, or a string that says why it cannot run on this Node.
Handle load_glue(InJs& js, Handle require_builtin) {
  const Settings& settings = runtime().settings;
  Natives natives(js);
  natives.set("missing", js.missing());
  // Only a daemon that serves one command has no other work to protect, and so no background limit.
  natives.set("isPrivate", js.boolean(runtime().host->is_private()));
  natives.set("isForkable", js.boolean(runtime().host->is_forkable()));
  natives.set("paths", to_js(js, Value::list({settings.paths.begin(), settings.paths.end()})));
  add_attachment_natives(natives);
  add_convert_natives(natives);
  add_activity_natives(natives);
  add_display_natives(natives);
  add_hook_natives(natives);
  add_input_natives(natives);
  add_interrupt_natives(natives);
  add_job_queue_natives(natives);
  add_loop_natives(natives);
  add_native_object_natives(natives);
  add_one_thread_natives(natives);
  add_optimised_code_natives(natives);
  add_output_natives(natives);
  add_platform_natives(natives);
  add_promise_natives(natives);
  add_proxy_natives(natives);
  add_random_natives(natives);
  add_scope_natives(natives);
  add_sweep_natives(natives);
  add_view_natives(natives);

  std::array<Handle, 1> module{js.name("module")};
  std::array<Handle, 1> main{js.string((settings.folder / "glue" / "main.js").native())};
  const Handle require = js.invoke(js.apply(require_builtin, js.undefined(), module), "createRequire", main[0]);
  return js.invoke(js.apply(require, js.undefined(), main), "start", natives.object());
}

Handle start_glue(InJs& js, Handle require_builtin) {
  const v8::TryCatch caught(js.isolate());
  try {
    const Handle glue = load_glue(js, require_builtin);
    if (glue->IsString()) fail_to_start({js.text(glue)});
    return glue;
  } catch (const Thrown&) {
    const std::string cause = caught.Message().IsEmpty() ? "" : js.text(caught.Message()->Get());
    fail_to_start({"its glue failed to load, perhaps for NODE_OPTIONS: " + cause});
  }
}

}  // namespace

void boot(Host& host) {
  Runtime& state = runtime();
  node::CommonEnvironmentSetup& setup = start_node(host.is_forkable());
  state.host = &host;
  state.isolate = setup.isolate();

  const v8::Locker locker(state.isolate);
  const v8::Isolate::Scope isolate_scope(state.isolate);
  const v8::HandleScope handles(state.isolate);
  const v8::Context::Scope context_scope(setup.context());
  state.context.Set(state.isolate, setup.context());
  state.missing.Set(state.isolate, v8::Symbol::New(state.isolate));
  InJs js = InJs::in_callback(state.isolate);

  node::SetProcessExitHandler(setup.env(), [](node::Environment* /*environment*/, int status) {
    log(LogLevel::error, std::format("Node asked to end the process with status {}", status));
  });
  v8::Global<v8::Value> require_builtin;
  const auto start = [&](const node::StartExecutionCallbackInfo& info) -> v8::MaybeLocal<v8::Value> {
    require_builtin.Reset(state.isolate, info.native_require);
    return js.undefined();
  };
  // It ends by running the ticks that NODE_OPTIONS have left, which the glue could not serve yet.
  if (node::LoadEnvironment(setup.env(), node::StartExecutionCallback(start), preload_environment).IsEmpty())
    fail_to_start({});
  if (js.member(js.member(js.context()->Global(), "process"), "_exiting")->IsTrue())
    fail_to_start({"a module that NODE_OPTIONS require has failed or exited"});
  state.glue.Set(state.isolate, start_glue(js, require_builtin.Get(state.isolate)));

  state.jobs.prepare(js);
  state.loop.prepare(setup.env(), setup.event_loop());
  prepare_errors(js);
  prepare_interrupts(js);
  prepare_weights(js);
  pthread_atfork(nullptr, nullptr, note_forked_child);
}

}  // namespace koine::js
