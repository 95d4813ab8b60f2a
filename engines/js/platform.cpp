#include "engines/js/platform.h"

#include <cppgc/platform.h>
#include <libplatform/libplatform.h>
#include <node.h>

#include "engines/js/natives.h"
#include "engines/js/private_node.h"

namespace koine::js {
namespace {

class ForkablePlatform final : public node::MultiIsolatePlatform {
 public:
  ForkablePlatform() { reinterpret_cast<node::NodePlatform*>(stock_.get())->Shutdown(); }

  int NumberOfWorkerThreads() override { return BackgroundThreads::most; }

  void DrainTasks(v8::Isolate* isolate) override {
    do {
      background_threads().await_urgent();
    } while (FlushForegroundTasks(isolate));
  }

  bool FlushForegroundTasks(v8::Isolate* isolate) override { return stock_->FlushForegroundTasks(isolate); }
  void RegisterIsolate(v8::Isolate* isolate, uv_loop_s* loop) override { stock_->RegisterIsolate(isolate, loop); }
  void RegisterIsolate(v8::Isolate* isolate, node::IsolatePlatformDelegate* delegate) override {
    stock_->RegisterIsolate(isolate, delegate);
  }
  void UnregisterIsolate(v8::Isolate* isolate) override { stock_->UnregisterIsolate(isolate); }
  void AddIsolateFinishedCallback(v8::Isolate* isolate, void (*callback)(void*), void* data) override {
    stock_->AddIsolateFinishedCallback(isolate, callback, data);
  }
  std::shared_ptr<v8::TaskRunner> GetForegroundTaskRunner(v8::Isolate* isolate, v8::TaskPriority priority) override {
    return stock_->GetForegroundTaskRunner(isolate, priority);
  }
  double MonotonicallyIncreasingTime() override { return stock_->MonotonicallyIncreasingTime(); }
  double CurrentClockTimeMillis() override { return stock_->CurrentClockTimeMillis(); }
  StackTracePrinter GetStackTracePrinter() override { return stock_->GetStackTracePrinter(); }
  v8::TracingController* GetTracingController() override { return stock_->GetTracingController(); }

 protected:
  std::unique_ptr<v8::JobHandle> CreateJobImpl(v8::TaskPriority priority, std::unique_ptr<v8::JobTask> job,
                                               const v8::SourceLocation& /*location*/) override {
    return v8::platform::NewDefaultJobHandle(this, priority, std::move(job), BackgroundThreads::most);
  }

  void PostTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task,
                                  const v8::SourceLocation& /*location*/) override {
    background_threads().post(std::move(task), priority);
  }

  void PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority /*priority*/, std::unique_ptr<v8::Task> task, double seconds,
                                         const v8::SourceLocation& /*location*/) override {
    const auto delay = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
    background_threads().post_at(std::move(task), Clock::now() + delay);
  }

 private:
  std::unique_ptr<node::MultiIsolatePlatform> stock_ = Create(1);
};

/// Needs the lock.
auto& tracing_agent = *new decltype(node::tracing::Agent::CreateDefault());

Handle start_tracing_agent(InJs& js, const Arguments& /*arguments*/) {
  if (!tracing_agent) tracing_agent = node::tracing::Agent::CreateDefault();
  return js.boolean(true);
}

}  // namespace

node::MultiIsolatePlatform& start_forkable_platform() {
  auto& platform = *new ForkablePlatform;
  v8::V8::InitializePlatform(&platform);
  cppgc::InitializeProcess();
  v8::V8::Initialize();
  return platform;
}

BackgroundThreads& background_threads() {
  static auto* const only = new BackgroundThreads;
  return *only;
}

void stop_tracing() {
  if (tracing_agent) enter([](InJs& /*js*/) { tracing_agent.reset(); });
}

void add_platform_natives(Natives& natives) { natives.add<start_tracing_agent>("startTracingAgent"); }

}  // namespace koine::js
