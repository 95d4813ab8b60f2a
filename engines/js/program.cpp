// Stands in for the `node` command: Node's own main scripts run, with the glue's replacements undone.

#include "engines/js/program.h"

#include <node.h>
#include <v8-profiler.h>

#include <bitset>
#include <csignal>

#include "engines/js/convert.h"
#include "engines/js/crossing.h"
#include "engines/js/interrupt.h"
#include "engines/js/standard_streams.h"

namespace koine::js {
namespace {

constexpr int last_standard_signal = 31;

std::atomic<bool> has_exited = false;

class HasNoPrototype final : public v8::QueryObjectPredicate {
 public:
  bool Filter(v8::Local<v8::Object> object) override { return object->GetPrototypeV2()->IsNull(); }
};

Handle words_to_js(InJs& js, std::span<const std::string> words) {
  v8::LocalVector<v8::Value> strings(js.isolate());
  for (const std::string& word : words) {
    strings.push_back(check(
        v8::String::NewFromUtf8(js.isolate(), word.data(), v8::NewStringType::kNormal, static_cast<int>(word.size()))));
  }
  return v8::Array::New(js.isolate(), strings.data(), strings.size());
}

void die_tidily(int number) {
  restore_standard_streams();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// Takes the signals back from the other engines, apart from those that they cannot run without.
void handle_signals_as_node(InJs& /*js*/) {
  std::bitset<NSIG> kept;
  for (const int number : {SIGKILL, SIGSTOP, SIGCHLD, SIGVTALRM, SIGSEGV, SIGBUS}) kept.set(number);
  const auto keep_if_heard = [](uv_handle_t* handle, void* signals) {
    if (handle->type == UV_SIGNAL)
      static_cast<decltype(kept)*>(signals)->set(reinterpret_cast<uv_signal_t*>(handle)->signum);
  };
  uv_walk(runtime().loop.events(), keep_if_heard, &kept);

  for (int number = 1; number <= last_standard_signal; ++number) {
    if (kept.test(number)) continue;
    const bool is_harmless = number == SIGPIPE || number == SIGXFSZ || number == SIGUSR1;
    std::signal(number, number == SIGINT || number == SIGTERM ? die_tidily : is_harmless ? SIG_IGN : SIG_DFL);
  }
}

/// Node has run the exit hooks, and reported the error if there was one.
void hear_exit(node::Environment* /*environment*/, int status) {
  const v8::HandleScope handles(runtime().isolate);
  InJs js = InJs::in_callback(runtime().isolate);
  has_exited = true;
  runtime().loop.note_failure(js, status);
  end_script(js, Error::exit(status));
}

/// No frame of the glue may lie under the main script, since stack traces would show it.
void run_main_script(InJs& js, Handle start) {
  v8::LocalVector<v8::Value> parameters(js.isolate());
  for (std::uint32_t index = 1; index < start.As<v8::Array>()->Length(); ++index) {
    parameters.push_back(js.item(start, index));
  }
  const auto script = js.item(start, 0).As<v8::Function>();
  JobQueue::AsyncMark top_level = runtime().jobs.mark(js);
  top_level.execution_id = 1;
  runtime().jobs.rewind(js, top_level);

  v8::TryCatch caught(js.isolate());
  caught.SetVerbose(true);
  std::ignore = script->Call(js.context(), js.undefined(), static_cast<int>(parameters.size()), parameters.data());
}

}  // namespace

void prepare_programs(InJs& js) {
  // Node keeps the values of its flags in such an object, which nothing exports.
  HasNoPrototype test;
  std::vector<v8::Global<v8::Object>> found;
  js.isolate()->GetHeapProfiler()->QueryObjects(js.context(), &test, &found);
  v8::LocalVector<v8::Value> candidates(js.isolate());
  for (const auto& object : found) candidates.push_back(object.Get(js.isolate()));
  js.glue("preparePrograms", v8::Array::New(js.isolate(), candidates.data(), candidates.size()).As<v8::Value>());
}

std::optional<std::string> decline_program(std::span<const std::string> arguments) {
  return enter([&](InJs& js) -> std::optional<std::string> {
    const Handle reason = js.glue("declineProgram", words_to_js(js, arguments));
    return reason->IsString() ? std::optional(js.text(reason)) : std::nullopt;
  });
}

std::optional<int> run_program(std::span<const std::string> arguments) {
  try {
    enter([&](InJs& js) {
      handle_signals_as_node(js);
      node::SetProcessExitHandler(node::GetCurrentEnvironment(js.context()), hear_exit);
      run_main_script(js, js.glue("beginProgram", words_to_js(js, arguments)));
      runtime().loop.run_as_program(js);
    });
  } catch (const Error& error) {
    if (error.fault() != Fault::exit) throw;
    // Another language has exited, under one of the program's calls.
    if (!has_exited) return error.detail().exit_status;
  }
  const std::optional<int> status = runtime().loop.finish();
  return has_exited ? status : std::nullopt;
}

}  // namespace koine::js
