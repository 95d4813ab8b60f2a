#include "engines/js/stack.h"

#include <algorithm>

namespace koine::js {
namespace {

/// How glue/source/rewrite.js starts every script that it writes.
constexpr std::string_view script_signature = "/*koine*/";

constexpr int frames_searched = 64;

/// A termination in one of these would leave Node's own state half made.
constexpr auto fragile_modules = std::to_array<std::string_view>(
    {"node:timers", "node:internal/timers", "node:internal/linkedlist", "node:internal/priority_queue",
     "node:internal/fixed_queue", "node:internal/async_hooks", "node:internal/process/task_queues",
     "node:internal/process/promises", "/glue/node/timers.js", "/glue/node/bindings.js"});

template <class Test>
bool any_frame(InJs& js, int depth, Test test) {
  const auto trace = v8::StackTrace::CurrentStackTrace(js.isolate(), depth);
  for (int index = 0; index < trace->GetFrameCount(); ++index) {
    if (test(trace->GetFrame(js.isolate(), index))) return true;
  }
  return false;
}

}  // namespace

bool is_script_function(Handle function) { return function.As<v8::Function>()->GetScriptOrigin().Options().IsOpaque(); }

bool is_script_running(InJs& js) {
  return any_frame(js, frames_searched, [&](v8::Local<v8::StackFrame> frame) {
    const auto source = frame->GetScriptSource();
    std::array<char, script_signature.size()> start{};
    if (!source.IsEmpty()) source->WriteUtf8V2(js.isolate(), start.data(), start.size());
    return std::string_view(start.data(), start.size()) == script_signature;
  });
}

bool is_editing_queues(InJs& js, bool or_helping) {
  constexpr int deepest_helper = 4;
  const auto trace = v8::StackTrace::CurrentStackTrace(js.isolate(), or_helping ? deepest_helper : 1);
  bool may_be_hook = false;
  for (int index = 0; index < trace->GetFrameCount(); ++index) {
    const std::string file = js.text(trace->GetFrame(js.isolate(), index)->GetScriptName());
    if (may_be_hook) return file == "node:internal/async_hooks";
    if (std::ranges::any_of(fragile_modules, [&](std::string_view module) { return file.ends_with(module); }))
      return true;
    may_be_hook = !file.starts_with("node:");
  }
  return false;
}

bool is_loading_built_in(InJs& js) {
  bool in_node = true;
  return any_frame(js, frames_searched, [&](v8::Local<v8::StackFrame> frame) {
    const std::string file = js.text(frame->GetScriptName());
    in_node = in_node && file.starts_with("node:");
    return in_node && file == "node:internal/bootstrap/realm";
  });
}

bool is_running_immediates(InJs& js) {
  return any_frame(js, frames_searched, [&](v8::Local<v8::StackFrame> frame) {
    return js.text(frame->GetFunctionName()) == "processImmediate";
  });
}

}  // namespace koine::js
