#include "engines/js/coroutines.h"

#include <vector>

#include "engines/js/crossing.h"

namespace koine::js {
namespace {

struct NotedCoroutine {
  const EngineEntry* entry;
  v8::Global<v8::Value> handler;
};

/// Needs the lock. A promise job would not do for these: the loop runs it as soon as their entry calls abroad again.
auto& noted_coroutines = *new std::vector<NotedCoroutine>;

}  // namespace

void note_coroutine(InJs& js, Handle proxy) {
  const Handle handler = proxy.As<v8::Proxy>()->GetHandler();
  if (EngineEntry::current()->is_turn()) {
    js.invoke(handler, "startSoon");
    return;
  }
  while (!noted_coroutines.empty() &&
         js.member(noted_coroutines.back().handler.Get(js.isolate()), "isTaken")->IsTrue()) {
    noted_coroutines.pop_back();
  }
  noted_coroutines.push_back({.entry = EngineEntry::current(), .handler{js.isolate(), handler}});
}

void note_handed_abroad(InJs& js, Handle proxy) {
  check(proxy.As<v8::Proxy>()->GetHandler().As<v8::Object>()->Set(js.context(), js.name("isTaken"), js.boolean(true)));
}

bool has_noted_coroutines(InJs& /*js*/) { return !noted_coroutines.empty(); }

void start_noted_coroutines(InJs& js) {
  const EngineEntry* const entry = EngineEntry::current();
  v8::LocalVector<v8::Value> handlers(js.isolate());
  for (const NotedCoroutine& noted : noted_coroutines) {
    if (noted.entry == entry) handlers.push_back(noted.handler.Get(js.isolate()));
  }
  std::erase_if(noted_coroutines, [&](const NotedCoroutine& noted) { return noted.entry == entry; });
  if (entry->ending) return;
  for (const Handle handler : handlers) js.invoke(handler, "startSoon");
}

}  // namespace koine::js
