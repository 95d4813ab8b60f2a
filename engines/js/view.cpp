// Memory shared in both directions.

#include "engines/js/native_object.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"

namespace koine::js {
namespace {

/// V8 counts its size towards the next collection.
std::shared_ptr<v8::BackingStore> counted_store(const Buffer& buffer) {
  using Owner = std::shared_ptr<void>;
  return v8::ArrayBuffer::NewBackingStore(
      buffer.data, buffer.byte_size,
      [](void* /*data*/, std::size_t /*size*/, void* owner) { delete static_cast<Owner*>(owner); },
      new Owner(buffer.owner));
}

/// V8 does not count a store with the empty deleter, so the pointer to the store holds the owner instead.
std::shared_ptr<v8::BackingStore> uncounted_store(const Buffer& buffer) {
  auto store = v8::ArrayBuffer::NewBackingStore(buffer.data, buffer.byte_size, v8::BackingStore::EmptyDeleter, nullptr);
  return {store.release(), [owner = buffer.owner](v8::BackingStore* unused) mutable {
            delete unused;
            owner.reset();
          }};
}

/// share(handler, wasViewed) gives [ArrayBuffer, format, item size].
Handle share(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const Buffer buffer = abroad(js, [&] { return target.buffer(); });
  if (buffer.read_only) {
    throw Error(Fault::invalid, "the buffer is read-only, and a typed array cannot be: view a copy of it");
  }
  const bool is_counted = arguments[1]->IsTrue() || target.traits().weight >= buffer.byte_size;
  auto store = is_counted ? uncounted_store(buffer) : counted_store(buffer);
  std::array<Handle, 3> parts{v8::ArrayBuffer::New(js.isolate(), std::move(store)), js.string(buffer.format),
                              js.number(static_cast<double>(buffer.item_size))};
  return v8::Array::New(js.isolate(), parts.data(), parts.size());
}

}  // namespace

Buffer JsObject::buffer() {
  if (!traits().has_buffer) return KObject::buffer();
  return enter([&](InJs& js) {
    const Handle layout = js.glue("layoutOf", value(js));
    const auto array = js.member(layout, "array").As<v8::TypedArray>();
    std::shared_ptr<v8::BackingStore> store = array->Buffer()->GetBackingStore();
    if (store->IsResizableByUserJavaScript()) {
      throw Error(Fault::invalid, "a resizable ArrayBuffer cannot be shared, because it could shrink");
    }
    return Buffer{.data = static_cast<std::byte*>(store->Data()) + array->ByteOffset(),
                  .byte_size = array->ByteLength(),
                  .format = js.text(js.member(layout, "format")),
                  .item_size = check(js.member(layout, "itemSize")->Uint32Value(js.context())),
                  .shape = {static_cast<std::ptrdiff_t>(array->Length())},
                  .owner = store};
  });
}

void add_view_natives(Natives& natives) { natives.add<share>("share"); }

}  // namespace koine::js
