#include "engines/js/heap.h"

#include <algorithm>
#include <utility>

namespace koine::js {
namespace {

/// V8 aborts if the allocation that filled the heap fails again, and its largest objects take this much.
constexpr std::size_t room_to_unwind = std::size_t{1280} << 20U;
constexpr double usage_that_restores_limit = 0.8;
constexpr std::size_t object_weight = 128;

// These need the lock.
std::int64_t surviving_bytes = 0;
std::int64_t weighed_bytes = 0;

std::size_t lend_room(void* on_full, std::size_t limit, std::size_t /*initial_limit*/) {
  // A table that doubles fails while the heap is still half empty. The collection that follows would take the room
  // back, before the allocation is tried for the last time.
  v8::Isolate::GetCurrent()->AutomaticallyRestoreInitialHeapLimit(0);
  reinterpret_cast<void (*)()>(on_full)();
  return limit + room_to_unwind;
}

void note_survivors(v8::Isolate* isolate, v8::GCType /*type*/, v8::GCCallbackFlags /*flags*/) {
  v8::HeapStatistics statistics;
  isolate->GetHeapStatistics(&statistics);
  const auto before = std::exchange(surviving_bytes, static_cast<std::int64_t>(statistics.used_heap_size()));
  // What was freed must not hide what is allocated next.
  weighed_bytes -= std::max<std::int64_t>(before - surviving_bytes, 0);
}

/// How much the heap and the buffers have grown since the last call.
std::size_t take_growth(InJs& js) {
  const std::int64_t now = surviving_bytes + js.isolate()->AdjustAmountOfExternalAllocatedMemory(0);
  return std::max<std::int64_t>(now - std::exchange(weighed_bytes, now), 0);
}

std::size_t own_weight(Handle value) {
  if (value->IsArrayBufferView()) return value.As<v8::ArrayBufferView>()->ByteLength();
  if (value->IsArrayBuffer()) return value.As<v8::ArrayBuffer>()->ByteLength();
  return value->IsArray() ? value.As<v8::Array>()->Length() * sizeof(void*) : 0;
}

}  // namespace

void lend_room_when_full(v8::Isolate* isolate, void (*on_full)()) {
  isolate->AddNearHeapLimitCallback(lend_room, reinterpret_cast<void*>(on_full));
}

void limit_heap(v8::Isolate* isolate, std::size_t bytes, void (*on_full)()) {
  isolate->RemoveNearHeapLimitCallback(lend_room, bytes);
  lend_room_when_full(isolate, on_full);
  isolate->AutomaticallyRestoreInitialHeapLimit(usage_that_restores_limit);
}

void prepare_weights(InJs& js) {
  js.isolate()->AddGCEpilogueCallback(note_survivors);
  note_survivors(js.isolate(), v8::kGCTypeAll, v8::kNoGCCallbackFlags);
  take_growth(js);
}

std::size_t weight_of(InJs& js, Handle value) {
  // No search sees into closures, private fields and add-ons. So what was allocated lately is charged to the next
  // value that leaves, which is most often the one that it was allocated for.
  return object_weight + std::max(own_weight(value), take_growth(js));
}

}  // namespace koine::js
