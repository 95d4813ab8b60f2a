// Promises in both directions.

#include <utility>

#include "engines/js/convert.h"
#include "engines/js/interrupt.h"
#include "engines/js/native_object.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"

namespace koine::js {
namespace {

/// Someone abroad who waits for a JavaScript promise.
struct Listener final : Attachment {
  Listener(Pass its_pass, std::function<void(Outcome)> on_done) : pass(its_pass), done(std::move(on_done)) {}

  Pass pass;
  std::function<void(Outcome)> done;
};

Outcome outcome_of(InJs& js, bool fulfilled, Handle result, Pass pass) {
  if (!fulfilled) return error_from_rejection(js, result);
  const v8::TryCatch caught(js.isolate());
  try {
    return from_js(js, result, pass);
  } catch (const Thrown&) {
    return error_from(js, caught);
  } catch (...) {
    return current_error();
  }
}

/// deliver(listener, fulfilled, result)
Handle deliver(InJs& js, const Arguments& arguments) {
  Listener& listener = *Attachment::of<Listener>(js, arguments[0]);
  Outcome outcome = outcome_of(js, arguments[1]->IsTrue(), arguments[2], listener.pass);
  // This job may have been terminated in the conversion, and it still has to deliver.
  resume_loop(js);
  const auto done = std::exchange(listener.done, nullptr);
  runtime().loop.note_delivery();
  abroad(js, [&] { done(std::move(outcome)); }, CallAbroad::Reason::delivery);
  return js.undefined();
}

void settle(InJs& js, const Outcome& outcome, const Ref& resolvers) {
  runtime().loop.count_awaited(js, -1);
  const Handle target = to_js(js, resolvers);
  try {
    if (const auto* const error = std::get_if<Error>(&outcome)) throw Error(*error);
    js.invoke(target, "resolve", to_js(js, std::get<Value>(outcome)));
  } catch (const Error& error) {
    js.invoke(target, "reject", exception_for(js, error));
  }
}

/// whenSettled(handler, resolvers). The outcome may come on a thread that must not wait, so the loop takes it in.
Handle when_settled(InJs& js, const Arguments& arguments) {
  KObject& promise = handled_object(js, arguments[0]);
  const auto done = [resolvers = wrap(js, arguments[1])](Outcome outcome) {
    runtime().loop.post([resolvers, outcome = std::move(outcome)](InJs& js) { settle(js, outcome, resolvers); });
  };
  abroad(js, [&] { promise.when_settled(Pass::copy, done); });
  runtime().loop.count_awaited(js, 1);
  return js.undefined();
}

}  // namespace

void JsObject::when_settled(Pass pass, std::function<void(Outcome)> done) {
  if (kind() != Kind::promise) return KObject::when_settled(pass, std::move(done));
  runtime().loop.end_rest();
  auto outcome = enter([&](InJs& js) -> std::optional<Outcome> {
    const Handle promise = value(js);
    if (promise->IsPromise() && promise.As<v8::Promise>()->State() != v8::Promise::kPending) {
      const auto settled = promise.As<v8::Promise>();
      return outcome_of(js, settled->State() == v8::Promise::kFulfilled, settled->Result(), pass);
    }
    js.glue("listen", promise, Attachment::attach(js, std::make_unique<Listener>(pass, std::move(done))));
    return std::nullopt;
  });
  if (outcome) done(std::move(*outcome));
}

bool JsObject::needs_this_thread() { return runtime().loop.is_this_thread(); }

void add_promise_natives(Natives& natives) {
  natives.add<deliver>("deliver");
  natives.add<when_settled>("whenSettled");
}

}  // namespace koine::js
