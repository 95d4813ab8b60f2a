#pragma once

#include <atomic>
#include <memory>

#include "engines/js/in_js.h"
#include "kobject/kobject.h"

namespace koine::js {

/// The roots of a JavaScript value that lives abroad. Only `object` may be read without the lock.
struct Export {
  v8::Global<v8::Value> value;
  /// Empty unless the value is a function that was read from this object.
  v8::Global<v8::Value> receiver;
  std::weak_ptr<KObject> object;
  Export* next_released = nullptr;
};

/// The KObject that stands for `value`, bound to `receiver` if that is not empty, or null.
Ref find_export(InJs& js, Handle value, Handle receiver);
Export& add_export(InJs& js, Handle value, Handle receiver);

/// The glue's object that knows how to read and edit one sort of value. Gives a root that lasts as long as `entry`.
const v8::Global<v8::Value>& keep_adapter(InJs& js, const Export& entry, Handle adapter);

/// Any thread, under any lock. The next holder of the lock drops the roots.
void queue_release(Export& entry);

inline std::atomic<Export*> released_exports = nullptr;
void drop_released(InJs& js);

inline void run_releases(InJs& js) {
  if (released_exports.load(std::memory_order_relaxed) != nullptr) drop_released(js);
}

}  // namespace koine::js
