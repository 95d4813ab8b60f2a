#pragma once

#include <v8.h>

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace koine::js {

using Handle = v8::Local<v8::Value>;
using Arguments = v8::FunctionCallbackInfo<v8::Value>;

/// It changes when the collector moves the object.
inline v8::internal::Address address_of(Handle value) { return v8::internal::ValueHelper::ValueAsAddress(*value); }

/// Whether V8 keeps it in the pointer, which its API takes several calls to tell.
inline bool is_small_integer(Handle value) { return !v8::internal::Internals::HasHeapObjectTag(address_of(value)); }

/// Says that V8 has an exception, or is terminating. `enter` and `from_script` catch it.
struct Thrown {};

template <class T>
v8::Local<T> check(v8::MaybeLocal<T> result) {
  v8::Local<T> value;
  if (!result.ToLocal(&value)) throw Thrown{};
  return value;
}

template <class T>
T check(v8::Maybe<T> result) {
  if (result.IsNothing()) throw Thrown{};
  return result.FromJust();
}

/// Proof that this thread holds the isolate, and the means to use it. Whatever runs JavaScript may throw Thrown.
/// A `const char*` name must be a literal, because its address is the key of a cache.
class InJs {
 public:
  /// For a function that V8 has called.
  static InJs in_callback(v8::Isolate* isolate);
  InJs(const InJs&) = delete;
  InJs& operator=(const InJs&) = delete;

  [[nodiscard]] v8::Isolate* isolate() const { return isolate_; }
  [[nodiscard]] v8::Local<v8::Context> context() const { return context_; }

  [[nodiscard]] Handle undefined() const { return v8::Undefined(isolate_); }
  [[nodiscard]] Handle boolean(bool value) const { return v8::Boolean::New(isolate_, value); }
  [[nodiscard]] Handle number(double value) const { return v8::Number::New(isolate_, value); }
  /// The symbol by which the glue and its natives say "nothing", where `undefined` would be a value.
  [[nodiscard]] Handle missing() const;
  [[nodiscard]] v8::Local<v8::String> name(const char* literal) const;
  /// From and to WTF-8.
  [[nodiscard]] v8::Local<v8::String> string(std::string_view text,
                                             v8::NewStringType type = v8::NewStringType::kNormal) const;
  [[nodiscard]] std::string text(Handle string) const;

  [[nodiscard]] Handle member(Handle object, const char* literal) const;
  [[nodiscard]] Handle item(Handle array, std::uint32_t index) const;
  Handle apply(Handle function, Handle receiver, std::span<Handle> arguments) const {
    const int count = static_cast<int>(arguments.size());
    return check(function.As<v8::Function>()->Call(isolate_, context_, receiver, count, arguments.data()));
  }

  template <class... Handles>
  Handle invoke(Handle object, const char* method, Handles... arguments) const {
    std::array<Handle, sizeof...(Handles)> list{arguments...};
    return apply(member(object, method), object, list);
  }

  /// Calls a function that glue/main.js exports.
  template <class... Handles>
  Handle glue(const char* function, Handles... arguments) const {
    std::array<Handle, sizeof...(Handles)> list{arguments...};
    return apply(glue_function(function), undefined(), list);
  }

 private:
  friend class EngineEntry;

  InJs(v8::Isolate* isolate, v8::Local<v8::Context> context) : isolate_(isolate), context_(context) {}
  [[nodiscard]] Handle glue_function(const char* literal) const;

  v8::Isolate* isolate_;
  v8::Local<v8::Context> context_;
};

}  // namespace koine::js
