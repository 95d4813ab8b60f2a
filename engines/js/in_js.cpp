#include "engines/js/in_js.h"

#include "engines/js/heap_layout.h"
#include "engines/js/runtime.h"
#include "kobject/text.h"

namespace koine::js {
namespace {

constexpr std::size_t surrogate_bytes = 3;

/// Where the next surrogate starts in WTF-8 text, or its size.
std::size_t find_surrogate(std::string_view text) {
  for (std::size_t at = 0; at + surrogate_bytes <= text.size(); ++at) {
    if (text[at] == '\xED' && static_cast<unsigned char>(text[at + 1]) >= 0xA0) return at;
  }
  return text.size();
}

v8::Local<v8::String> from_utf8(v8::Isolate* isolate, std::string_view text, v8::NewStringType type) {
  if (text.empty()) return v8::String::Empty(isolate);
  return check(v8::String::NewFromUtf8(isolate, text.data(), type, static_cast<int>(text.size())));
}

/// V8's decoder would put U+FFFD in place of each lone surrogate.
v8::Local<v8::String> from_wtf8(v8::Isolate* isolate, std::string_view text) {
  v8::Local<v8::String> result = v8::String::Empty(isolate);
  while (true) {
    const std::size_t at = find_surrogate(text);
    result = v8::String::Concat(isolate, result, from_utf8(isolate, text.substr(0, at), v8::NewStringType::kNormal));
    if (at == text.size()) return result;
    const auto low_bits = [&](std::size_t offset) { return static_cast<unsigned char>(text[at + offset]) & 0x3FU; };
    const auto unit = static_cast<std::uint16_t>(0xD000U | low_bits(1) << 6U | low_bits(2));
    result = v8::String::Concat(isolate, result,
                                check(v8::String::NewFromTwoByte(isolate, &unit, v8::NewStringType::kNormal, 1)));
    text.remove_prefix(at + surrogate_bytes);
  }
}

}  // namespace

InJs InJs::in_callback(v8::Isolate* isolate) { return {isolate, runtime().context.Get(isolate)}; }

Handle InJs::missing() const { return runtime().missing.Get(isolate_); }

v8::Local<v8::String> InJs::name(const char* literal) const {
  auto& cached = runtime().names[literal];
  if (cached.IsEmpty()) cached.Set(isolate_, string(literal, v8::NewStringType::kInternalized));
  return cached.Get(isolate_);
}

v8::Local<v8::String> InJs::string(std::string_view text, v8::NewStringType type) const {
  if (text.size() > v8::String::kMaxLength) throw Error(Fault::conversion, "the string is too long for JavaScript");
  if (!text.empty() && is_ascii(text)) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    return check(v8::String::NewFromOneByte(isolate_, bytes, type, static_cast<int>(text.size())));
  }
  return has_lone_surrogate(text) ? from_wtf8(isolate_, text) : from_utf8(isolate_, text, type);
}

std::string InJs::text(Handle string) const {
  if (string.IsEmpty() || !string->IsString()) return {};
  if (const auto ascii = short_ascii_of(address_of(string))) return std::string(*ascii);
  std::string result(string.As<v8::String>()->Utf8LengthV2(isolate_), '\0');
  string.As<v8::String>()->WriteUtf8V2(isolate_, result.data(), result.size());
  return result;
}

Handle InJs::member(Handle object, const char* literal) const {
  return check(object.As<v8::Object>()->Get(context_, name(literal)));
}

Handle InJs::item(Handle array, std::uint32_t index) const {
  return check(array.As<v8::Object>()->Get(context_, index));
}

Handle InJs::glue_function(const char* literal) const {
  auto& cached = runtime().glue_functions[literal];
  if (cached.IsEmpty()) cached.Set(isolate_, member(runtime().glue.Get(isolate_), literal));
  return cached.Get(isolate_);
}

}  // namespace koine::js
