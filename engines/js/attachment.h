#pragma once

#include <memory>
#include <typeinfo>

#include "engines/js/in_js.h"

namespace koine::js {

/// C++ state that a JavaScript object owns: an instance of `native.Holder`, or of a subclass.
/// It is destroyed during the collection that finds its holder dead, so its destructor must not call V8.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  /// Null for any value that does not hold a `Kind`.
  template <class Kind>
  static Kind* of(InJs& js, Handle value) {
    Attachment* const found = find(js, value);
    return found != nullptr && typeid(*found) == typeid(Kind) ? static_cast<Kind*>(found) : nullptr;
  }

  /// The template of a new subclass of the holder.
  static v8::Local<v8::FunctionTemplate> holder_subclass(const InJs& js);
  /// Gives `attachment` to `holder`, or to a new one, and returns the holder.
  static Handle attach(InJs& js, std::unique_ptr<Attachment> attachment, Handle holder = {});

  [[nodiscard]] v8::Local<v8::Object> holder(InJs& js) const { return holder_.Get(js.isolate()); }
  /// One JavaScript value that the holder keeps alive. A handle here would be a root, and leak a cycle.
  [[nodiscard]] Handle companion(InJs& js) const;
  void set_companion(InJs& js, Handle value) const;

 private:
  static Attachment* find(InJs& js, Handle value);

  v8::Global<v8::Object> holder_;
};

}  // namespace koine::js
