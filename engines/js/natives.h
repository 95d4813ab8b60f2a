#pragma once

#include "engines/js/crossing.h"

namespace koine::js {

/// The object through which the glue reaches C++. glue/base/types.d.ts describes its members.
class Natives {
 public:
  explicit Natives(const InJs& js) : js_(js) {
    static v8::Eternal<v8::Object> only(js.isolate(), v8::Object::New(js.isolate()));
    object_ = only.Get(js.isolate());
  }

  [[nodiscard]] const InJs& js() const { return js_; }
  [[nodiscard]] Handle object() const { return object_; }

  void set(const char* name, Handle value) { check(object_->Set(js_.context(), js_.name(name), value)); }

  /// Shows a variable of static storage as a Uint32Array of one item, which the glue uses at the cost of no call.
  template <class Word>
  void share(const char* name, Word& word) {
    static_assert(sizeof word == sizeof(std::uint32_t));
    auto memory = v8::ArrayBuffer::NewBackingStore(&word, sizeof word, v8::BackingStore::EmptyDeleter, nullptr);
    set(name, v8::Uint32Array::New(v8::ArrayBuffer::New(js_.isolate(), std::move(memory)), 0, 1));
  }

  template <Handle (*Body)(InJs&, const Arguments&)>
  void add(const char* name) {
    const auto callback = [](const Arguments& arguments) {
      InJs js = InJs::in_callback(arguments.GetIsolate());
      from_script(js, [&] { arguments.GetReturnValue().Set(Body(js, arguments)); });
    };
    set(name, check(v8::Function::New(js_.context(), callback)));
  }

 private:
  const InJs& js_;
  v8::Local<v8::Object> object_;
};

// Each is defined in the file that it names.
void add_attachment_natives(Natives& natives);
void add_convert_natives(Natives& natives);
void add_activity_natives(Natives& natives);
void add_display_natives(Natives& natives);
void add_hook_natives(Natives& natives);
void add_input_natives(Natives& natives);
void add_interrupt_natives(Natives& natives);
void add_job_queue_natives(Natives& natives);
void add_loop_natives(Natives& natives);
void add_native_object_natives(Natives& natives);
void add_one_thread_natives(Natives& natives);
void add_optimised_code_natives(Natives& natives);
void add_output_natives(Natives& natives);
void add_platform_natives(Natives& natives);
void add_promise_natives(Natives& natives);
void add_proxy_natives(Natives& natives);
void add_random_natives(Natives& natives);
void add_scope_natives(Natives& natives);
void add_sweep_natives(Natives& natives);
void add_view_natives(Natives& natives);

}  // namespace koine::js
