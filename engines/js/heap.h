#pragma once

#include <cstddef>

#include "engines/js/in_js.h"

namespace koine::js {

/// Has V8 call `on_full` on the thread that fills the heap of `isolate`, and lend it the room to get as far as the
/// next interrupt. `on_full` runs inside the collector.
void lend_room_when_full(v8::Isolate* isolate, void (*on_full)());
/// Lowers the limit to `bytes`, or to a quarter above what is in use until that has been freed.
void limit_heap(v8::Isolate* isolate, std::size_t bytes, void (*on_full)());

void prepare_weights(InJs& js);
/// The bytes that `value` may keep alive, for the collector of the language that it is leaving for.
std::size_t weight_of(InJs& js, Handle value);

}  // namespace koine::js
