#pragma once

#include <memory>

#include "engines/common/release_queue.h"
#include "engines/js/in_js.h"
#include "kobject/kobject.h"

namespace koine::js {

/// The roots of a JavaScript value that lives abroad. Only `object` may be read without the lock.
struct Export {
  v8::Global<v8::Value> value;
  /// Empty unless the value is a function that was read from this object.
  v8::Global<v8::Value> receiver;
  std::weak_ptr<KObject> object;
  /// The glue's object that knows how to read and edit this sort of value.
  const v8::Global<v8::Value>* adapter = nullptr;
};

/// The KObject that stands for `value`, bound to `receiver` if that is not empty, or null.
Ref find_export(InJs& js, Handle value, Handle receiver);
Export& add_export(InJs& js, Handle value, Handle receiver, Handle adapter);

/// Any thread, under any lock. The next holder of the lock drops the roots.
void queue_release(const Export& entry);

inline auto& released_exports = *new ReleaseQueue<const Export*>;
void drop_released(InJs& js);

inline void run_releases(InJs& js) {
  if (!released_exports.empty()) drop_released(js);
}

}  // namespace koine::js
