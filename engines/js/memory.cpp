#include "engines/js/memory.h"

#include <algorithm>
#include <unordered_map>

namespace koine::js {
namespace {

/// Needs the lock. Objects move, so they are filed under V8's identity hash.
auto& exports = *new std::unordered_multimap<unsigned, Export>;
std::atomic<Export*> released = nullptr;

unsigned identity_hash(Handle value) {
  if (value.IsEmpty()) return 0;
  return value->IsObject() ? value.As<v8::Object>()->GetIdentityHash() : value.As<v8::Name>()->GetIdentityHash();
}

unsigned hash_of(Handle value, Handle receiver) { return identity_hash(value) * 31U + identity_hash(receiver); }

}  // namespace

Ref find_export(InJs& /*js*/, Handle value, Handle receiver) {
  const auto [first, last] = exports.equal_range(hash_of(value, receiver));
  for (auto found = first; found != last; ++found) {
    const Export& entry = found->second;
    if (entry.value != value || entry.receiver != receiver) continue;
    if (Ref object = entry.object.lock()) return object;
  }
  return nullptr;
}

Export& add_export(InJs& js, Handle value, Handle receiver, Handle adapter) {
  const unsigned hash = hash_of(value, receiver);
  v8::Isolate* const isolate = js.isolate();
  Export entry{.value{isolate, value}, .receiver{isolate, receiver}, .adapter{isolate, adapter}, .hash = hash};
  return exports.emplace(hash, std::move(entry))->second;
}

void queue_release(Export& entry) {
  entry.next_released = released.load(std::memory_order_relaxed);
  while (!released.compare_exchange_weak(entry.next_released, &entry, std::memory_order_release)) {
  }
}

void run_releases(InJs& /*js*/) {
  if (released.load(std::memory_order_relaxed) == nullptr) return;
  for (const Export* entry = released.exchange(nullptr, std::memory_order_acquire); entry != nullptr;) {
    const Export* const next = entry->next_released;
    const auto [first, last] = exports.equal_range(entry->hash);
    exports.erase(std::find_if(first, last, [&](const auto& filed) { return &filed.second == entry; }));
    entry = next;
  }
}

}  // namespace koine::js
