#include "engines/js/job_queue.h"

#include <algorithm>

#include "engines/js/natives.h"

namespace koine::js {
namespace {

/// The fields that follow the vtable pointer in V8's MicrotaskQueue. Its API can neither count nor move jobs.
struct Ring {
  std::intptr_t size;
  std::intptr_t capacity;
  std::intptr_t start;
  void* jobs;
};

std::byte* ring_address(v8::MicrotaskQueue& queue) { return reinterpret_cast<std::byte*>(&queue) + sizeof(void*); }

const Ring& ring_of(v8::MicrotaskQueue& queue) { return *reinterpret_cast<const Ring*>(ring_address(queue)); }

/// The collector visits every queue, so the jobs stay alive and up to date in either.
void swap_jobs(v8::MicrotaskQueue& one, v8::MicrotaskQueue& other) {
  std::swap_ranges(ring_address(one), ring_address(one) + sizeof(Ring), ring_address(other));
}

std::unique_ptr<v8::MicrotaskQueue> spare_queue(InJs& js) {
  return v8::MicrotaskQueue::New(js.isolate(), v8::MicrotasksPolicy::kExplicit);
}

Handle knows_layout(InJs& js, const Arguments& /*arguments*/) {
  constexpr std::intptr_t jobs = 3;
  const auto trial = spare_queue(js);
  for (std::intptr_t count = 0; count < jobs; ++count) trial->EnqueueMicrotask(js.isolate(), [](void* /*data*/) {});
  const Ring& ring = ring_of(*trial);
  return js.boolean(ring.size == jobs && ring.capacity > jobs && ring.start == 0 && ring.jobs != nullptr);
}

template <class Field>
Field* shared_field(InJs& js, Handle fields, const char* name) {
  const auto view = js.member(fields, name).As<v8::TypedArray>();
  return reinterpret_cast<Field*>(static_cast<std::byte*>(view->Buffer()->Data()) + view->ByteOffset());
}

}  // namespace

void JobQueue::prepare(InJs& js) {
  queue_ = js.context()->GetMicrotaskQueue();
  const Handle fields = js.glue("sharedFields");
  tick_scheduled_ = shared_field<std::uint8_t>(js, fields, "tickScheduled");
  rejection_pending_ = shared_field<std::uint8_t>(js, fields, "rejectionPending");
  async_depth_ = shared_field<std::uint32_t>(js, fields, "asyncDepth");
  async_checks_ = shared_field<std::uint32_t>(js, fields, "asyncChecks");
  execution_id_ = shared_field<double>(js, fields, "executionId");
  trigger_id_ = shared_field<double>(js, fields, "triggerId");
}

bool JobQueue::has_work(InJs& /*js*/) const {
  return ring_of(*queue_).size != 0 || *tick_scheduled_ != 0 || *rejection_pending_ != 0 || !shelters_.empty();
}

bool JobQueue::is_running(InJs& /*js*/) const { return queue_->IsRunningMicrotasks(); }

void JobQueue::shelter(InJs& js) {
  if (ring_of(*queue_).size != 0) swap_jobs(*queue_, *shelters_.emplace_back(spare_queue(js)));
}

void JobQueue::restore(InJs& /*js*/) {
  if (shelters_.empty() || ring_of(*queue_).size != 0) return;
  swap_jobs(*queue_, *shelters_.front());
  shelters_.erase(shelters_.begin());
}

void add_job_queue_natives(Natives& natives) { natives.add<knows_layout>("knowsJobQueue"); }

}  // namespace koine::js
