#include "engines/js/worker.h"

#include "engines/js/heap.h"
#include "engines/js/runtime.h"

namespace koine::js {
namespace {

thread_local v8::Eternal<v8::Function> report_full_heap;

void end_for_full_heap(v8::Isolate* isolate, void* /*data*/) {
  const v8::HandleScope handles(isolate);
  {
    const v8::TryCatch caught(isolate);
    const auto report = report_full_heap.Get(isolate);
    std::ignore = report->Call(report->GetCreationContextChecked(isolate), v8::Undefined(isolate), 0, nullptr);
  }
  isolate->CancelTerminateExecution();
  isolate->TerminateExecution();
}

/// Node's own handler lends 16 MiB, and the process aborts where a table needs more to grow.
void on_full_worker_heap() { v8::Isolate::GetCurrent()->RequestInterrupt(end_for_full_heap, nullptr); }

/// Whether `resourceLimits` left the size of the heap to V8, which goes by the machine's memory.
bool has_default_heap(v8::Isolate* isolate) {
  const std::uint64_t allowed = uv_get_constrained_memory();
  v8::ResourceConstraints usual;
  usual.ConfigureDefaults(allowed == 0 ? uv_get_total_memory() : std::min(allowed, uv_get_total_memory()), 0);
  v8::HeapStatistics statistics;
  isolate->GetHeapStatistics(&statistics);
  return statistics.heap_size_limit() ==
         usual.max_old_generation_size_in_bytes() + usual.max_young_generation_size_in_bytes();
}

/// tellMainThread(threadId, signal, toGroup)
void tell_main_thread(const Arguments& arguments) {
  runtime().loop.post([thread = arguments[0].As<v8::Number>()->Value(), signal = arguments[1].As<v8::Number>()->Value(),
                       to_group = arguments[2]->IsTrue()](InJs& js) {
    js.glue("hearWorkersSignal", js.number(thread), js.number(signal), js.boolean(to_group));
  });
}

template <class... Handles>
Handle call(v8::Isolate* isolate, Handle function, Handles... arguments) {
  std::array<Handle, sizeof...(Handles)> list{arguments...};
  return check(function.As<v8::Function>()->Call(isolate->GetCurrentContext(), v8::Undefined(isolate),
                                                 static_cast<int>(list.size()), list.data()));
}

}  // namespace

void confine_worker(v8::Isolate* isolate, Handle require_internal) try {
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  const auto text = [&](const std::string& utf8) { return check(v8::String::NewFromUtf8(isolate, utf8.c_str())); };
  const Handle glue = text(runtime().settings.folder / "glue" / "worker.js");
  const auto modules = call(isolate, require_internal, text("module")).As<v8::Object>();
  const Handle require = call(isolate, check(modules->Get(context, text("createRequire"))), glue);
  const Handle tell = runtime().host->is_forkable()
                          ? Handle(v8::Undefined(isolate))
                          : check(v8::Function::New(context, tell_main_thread)).As<v8::Value>();
  const Handle report = call(isolate, call(isolate, require, glue), require_internal, tell);
  report_full_heap.Set(isolate, report.As<v8::Function>());

  lend_room_when_full(isolate, on_full_worker_heap);
  if (has_default_heap(isolate)) limit_heap(isolate, runtime().settings.heap_bytes, on_full_worker_heap);
} catch (const Thrown&) {
  // V8 has the exception, or the Worker has been terminated already.
  return;
}

}  // namespace koine::js
