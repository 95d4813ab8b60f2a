#include "engines/js/memory.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "engines/common/fork.h"

namespace koine::js {
namespace {

/// Needs the lock. Objects move, so they are filed under V8's identity hash.
auto& exports = *[] {
  auto* const table = new std::unordered_multimap<unsigned, Export>;
  // Clients may hold millions of handles, and a look-up is rare beside their other costs.
  table->max_load_factor(3);
  return table;
}();
/// Only a Proxy can have an adapter of its own. All other values share a few.
auto& own_adapters = *new std::unordered_map<const Export*, v8::Global<v8::Value>>;
auto& common_adapters = *new std::deque<v8::Global<v8::Value>>;

unsigned identity_hash(Handle value) {
  if (value.IsEmpty()) return 0;
  return value->IsObject() ? value.As<v8::Object>()->GetIdentityHash() : value.As<v8::Name>()->GetIdentityHash();
}

unsigned hash_of(Handle value, Handle receiver) { return identity_hash(value) * 31U + identity_hash(receiver); }

/// Gives a root that lasts as long as `entry`.
const v8::Global<v8::Value>& keep_adapter(InJs& js, const Export& entry, Handle adapter) {
  if (entry.value.Get(js.isolate())->IsProxy())
    return own_adapters.try_emplace(&entry, js.isolate(), adapter).first->second;
  const auto known = std::ranges::find_if(common_adapters, [&](const auto& common) { return common == adapter; });
  return known != common_adapters.end() ? *known : common_adapters.emplace_back(js.isolate(), adapter);
}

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
  Export roots{.value{js.isolate(), value}, .receiver{js.isolate(), receiver}};
  Export& entry = exports.emplace(hash_of(value, receiver), std::move(roots))->second;
  entry.adapter = &keep_adapter(js, entry, adapter);
  return entry;
}

void queue_release(const Export& entry) {
  if (!in_forked_child()) released_exports.add(&entry);
}

void drop_released(InJs& js) {
  released_exports.drain([&](const Export* entry) {
    const v8::HandleScope handles(js.isolate());
    const auto [first, last] =
        exports.equal_range(hash_of(entry->value.Get(js.isolate()), entry->receiver.Get(js.isolate())));
    own_adapters.erase(entry);
    exports.erase(std::find_if(first, last, [&](const auto& filed) { return &filed.second == entry; }));
  });
}

}  // namespace koine::js
