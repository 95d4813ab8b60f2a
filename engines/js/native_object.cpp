#include "engines/js/native_object.h"

#include <utility>

#include "engines/common/recent_functions.h"
#include "engines/js/activity.h"
#include "engines/js/convert.h"
#include "engines/js/coroutines.h"
#include "engines/js/crossing.h"
#include "engines/js/heap.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"
#include "engines/js/traits.h"

namespace koine::js {
namespace {

/// Whether the function that the glue's `readMember` has just given needs its `this`. Needs the lock.
std::uint32_t has_read_method = 0;
/// Needs the lock.
auto& recent_functions = *new RecentFunctions;

void forget_recent_functions(v8::Isolate* isolate, v8::GCType /*type*/, v8::GCCallbackFlags /*flags*/) {
  const v8::HandleScope handles(isolate);
  InJs js = InJs::in_callback(isolate);
  recent_functions.forget();
  run_releases(js);
}

Handle access_to_js(InJs& js, Access access) {
  return js.name(access == Access::member ? "member" : access == Access::item ? "item" : "either");
}

std::string type_name_of(InJs& js, Handle value) {
  if (!value->IsObject()) return "Symbol";
  return value->IsFunction() ? "Function" : js.text(value.As<v8::Object>()->GetConstructorName());
}

/// Whoever gets a promise will see its rejection, so Node need not report it.
void hand_promise_over(InJs& js, Handle promise) {
  if (CarriedActivity* const carried = CarriedActivity::current(js)) carried->awaited = true;
  if (!promise->IsPromise()) return;
  if (promise.As<v8::Promise>()->State() == v8::Promise::kRejected) js.glue("ignoreRejection", promise);
  promise.As<v8::Promise>()->MarkAsHandled();
}

/// A list, or a map from its keys and values in turn.
Value container_of(Kind kind, std::vector<Value> items) {
  if (kind == Kind::list) return Value::list(std::move(items));
  std::vector<Entry> entries;
  entries.reserve(items.size() / 2);
  for (std::size_t at = 0; at < items.size(); at += 2)
    entries.emplace_back(std::move(items[at]), std::move(items[at + 1]));
  return Value::map(std::move(entries));
}

/// Whether `item` is still what was read as `expected`.
bool is_unchanged(InJs& js, Handle item, const Value& expected) {
  return (expected.is(Value::Type::object) && to_js(js, expected) == item) || from_js(js, item, Pass::live) == expected;
}

/// An item that only moves is taken from `list`, since its Value does not tell undefined from null, or 1n from 1.
Handle incoming_items(InJs& js, Handle list, const ListEdit& edit) {
  v8::LocalVector<v8::Value> items(js.isolate());
  for (const auto former : former_indices(edit)) {
    items.push_back(former ? js.item(list, *former) : to_js(js, edit.items[items.size()]));
  }
  return v8::Array::New(js.isolate(), items.data(), items.size());
}

/// Another language's exception, which is to be thrown here as if it had come through a call. Needs no lock.
std::optional<Error> as_foreign_error(const Value& thrown) {
  if (!thrown.is(Value::Type::object) || JsObject::from(*thrown.as_object()) != nullptr) return std::nullopt;
  KObject& exception = *thrown.as_object();
  auto text = exception.get("message", Access::member, Pass::live);
  if (!text || !text->is(Value::Type::string)) text = exception.operate({.what = Operator::to_text});
  return Error({.message = text && text->is(Value::Type::string) ? text->as_string() : exception.display(),
                .language = std::string(exception.language()),
                .type = exception.type_name(),
                .thrown = thrown});
}

/// A subclass that hands them on to its foreign base must do so as keywords.
void note_keywords(InJs& js, const Call& call, const IncomingCall& incoming) {
  if (!call.keywords.empty()) js.glue("noteKeywords", incoming.handles()[call.arguments.size()]);
}

}  // namespace

Ref wrap(InJs& js, Handle value, Handle receiver) {
  if (const Ref* const foreign = target_of(js, value)) {
    if ((*foreign)->kind() == Kind::promise) note_handed_abroad(js, value);
    return *foreign;
  }
  if (Ref known = find_export(js, value, receiver)) return known;

  const Handle adapter = js.glue("adapterFor", value);
  Traits traits = traits_from_js(js.invoke(adapter, "traits", value));
  if (traits.is_class && !receiver.IsEmpty()) return wrap(js, value);
  traits.weight = weight_of(js, value);
  if (traits.kind == Kind::promise) hand_promise_over(js, value);
  Export& roots = add_export(js, value, receiver, adapter);
  Ref object = std::make_shared<JsObject>(roots, type_name_of(js, value), traits);
  roots.object = object;
  return object;
}

void keep_for_next_read(InJs& /*js*/, const Ref& function) { recent_functions.keep(function); }

std::vector<std::string> strings_from_js(InJs& js, Handle array) {
  std::vector<std::string> strings;
  for (const Value& item : items_from_js(js, array)) strings.push_back(item.as_string());
  return strings;
}

JsObject::JsObject(const Export& roots, std::string type_name, Traits traits)
    : KObject(language_name, std::move(type_name), traits), roots_(roots) {}

JsObject::~JsObject() { queue_release(roots_); }

const JsObject* JsObject::from(const KObject& object) {
  return typeid(object) == typeid(JsObject) ? static_cast<const JsObject*>(&object) : nullptr;
}

std::optional<Value> JsObject::get(const Value& key, Access access, Pass pass) {
  if (key.form() == Form::slice) return operate({.what = Operator::slice, .operand = key});
  return enter([&](InJs& js) -> std::optional<Value> {
    const Handle adapter = roots_.adapter->Get(js.isolate());
    const Handle found = js.glue("readMember", adapter, value(js), key_to_js(js, key), access_to_js(js, access));
    if (found == js.missing()) return std::nullopt;
    if (!found->IsFunction() || replaces_value(pass)) return from_js(js, found, pass);
    const Handle receiver = has_read_method != 0 && !value(js)->IsModuleNamespaceObject() ? value(js) : Handle();
    const auto is_found = [&](const KObject& kept) {
      const JsObject* const own = from(kept);
      return own != nullptr && own->roots_.value == found && own->roots_.receiver == receiver;
    };
    if (Ref known = recent_functions.find(is_found)) return known;
    Ref function = wrap(js, found, receiver);
    if (!found->IsProxy()) keep_for_next_read(js, function);
    return function;
  });
}

void JsObject::set(const Value& key, const Value& value, Access access) {
  enter([&](InJs& js) {
    if (key.form() == Form::slice) {
      js.glue("assignSlice", this->value(js), to_js(js, key), to_js(js, value));
      return;
    }
    if (ask(js, "set", key_to_js(js, key), access_to_js(js, access), to_js(js, value)) != js.missing()) return;
    throw Error(Fault::out_of_range, "the array has no index " + to_text(key));
  });
}

bool JsObject::has(const Value& key, Access access) {
  return enter([&](InJs& js) { return ask(js, "has", key_to_js(js, key), access_to_js(js, access))->IsTrue(); });
}

bool JsObject::remove(const Value& key, Access access) {
  return enter([&](InJs& js) { return ask(js, "remove", key_to_js(js, key), access_to_js(js, access))->IsTrue(); });
}

std::vector<Value> JsObject::keys() {
  return enter([&](InJs& js) { return items_from_js(js, ask(js, "keys")); });
}

std::vector<std::string> JsObject::members() {
  return enter([&](InJs& js) { return strings_from_js(js, ask(js, "members")); });
}

std::size_t JsObject::size() {
  if (!is_list_or_map(*this)) return KObject::size();
  return enter([&](InJs& js) -> std::size_t { return check(ask(js, "size")->Uint32Value(js.context())); });
}

Value JsObject::contents() {
  return container_of(kind(), enter([&](InJs& js) { return items_from_js(js, ask(js, "contents")); }));
}

Value JsObject::portion(std::int64_t start, std::int64_t count) {
  if (!is_list_or_map(*this)) return KObject::portion(start, count);
  return enter([&](InJs& js) {
    const auto [first, length] = clamp_range(start, count, check(ask(js, "size")->Uint32Value(js.context())));
    const Handle items =
        ask(js, "portion", js.number(static_cast<double>(first)), js.number(static_cast<double>(length)));
    return container_of(kind(), items_from_js(js, items));
  });
}

bool JsObject::splice_if(const ListEdit& edit) {
  if (kind() != Kind::list) refuse("be edited as a list");
  return enter([&](InJs& js) {
    const Handle now = ask(js, "contents");
    if (!edit.fits(now.As<v8::Array>()->Length())) return false;
    for (std::uint32_t index = 0; index < edit.expected.size(); ++index) {
      const v8::HandleScope handles(js.isolate());
      if (!is_unchanged(js, js.item(now, index), edit.expected[index])) return false;
    }
    ask(js, "splice", js.number(static_cast<double>(edit.start)), js.number(static_cast<double>(edit.count)),
        incoming_items(js, now, edit));
    return true;
  });
}

bool JsObject::edit_if(std::span<const KeyEdit> edits) {
  return enter([&](InJs& js) {
    const Handle access = access_to_js(js, Access::item);
    // All is converted first, so that a value which JavaScript cannot hold leaves the map as it was.
    v8::LocalVector<v8::Value> writes(js.isolate());
    for (const KeyEdit& edit : edits) {
      const Handle key = key_to_js(js, edit.key);
      const Handle found = ask(js, "get", key, access);
      if (found == js.missing() ? edit.before.has_value() : !edit.before || !is_unchanged(js, found, *edit.before)) {
        return false;
      }
      const Handle after = !edit.after ? js.missing() : edit.after == edit.before ? found : to_js(js, *edit.after);
      writes.insert(writes.end(), {key, after});
    }
    for (std::size_t at = 0; at < writes.size(); at += 2) {
      ask(js, writes[at + 1] == js.missing() ? "remove" : "set", writes[at], access, writes[at + 1]);
    }
    return true;
  });
}

std::vector<Value> JsObject::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  if (kind() != Kind::list) return KObject::splice(start, count, items);
  return enter([&](InJs& js) {
    return items_from_js(js,
                         ask(js, "splice", js.number(static_cast<double>(start)), js.number(static_cast<double>(count)),
                             to_js(js, Value::list({items.begin(), items.end()}))));
  });
}

Value JsObject::pass(Pass mode) {
  if (mode == Pass::live || (kind() == Kind::function && !replaces_value(mode))) {
    return shared_from_this();
  }
  return enter([&](InJs& js) { return from_js(js, value(js), mode); });
}

Value JsObject::call(const Call& call) {
  if (traits().is_class) return construct(call);
  if (kind() != Kind::function) return KObject::call(call);
  runtime().loop.end_rest();
  return enter([&](InJs& js) {
    Handle receiver = roots_.receiver.Get(js.isolate());
    if (receiver.IsEmpty()) receiver = call.receiver ? to_js(js, call.receiver) : js.undefined();
    const IncomingCall arguments(js, call);
    if (!call.keywords.empty() && receiver->IsProxy()) note_keywords(js, call, arguments);
    return from_js(js, js.apply(value(js), receiver, arguments.handles()), call.result);
  });
}

Value JsObject::construct(const Call& call) {
  if (kind() != Kind::function) return KObject::construct(call);
  return enter([&](InJs& js) {
    const IncomingCall incoming(js, call);
    note_keywords(js, call, incoming);
    const std::span<Handle> arguments = incoming.handles();
    if (call.receiver) {
      const Handle list = v8::Array::New(js.isolate(), arguments.data(), arguments.size());
      return from_js(js, js.glue("constructFor", value(js), list, to_js(js, call.receiver)), call.result);
    }
    const Handle result = check(
        value(js).As<v8::Function>()->NewInstance(js.context(), static_cast<int>(arguments.size()), arguments.data()));
    return from_js(js, result, call.result);
  });
}

std::optional<Value> JsObject::operate(const Operation& operation) {
  const auto raised = operation.what == Operator::raise ? as_foreign_error(operation.operand) : std::nullopt;
  return enter([&](InJs& js) -> std::optional<Value> {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a whole literal.
    const Handle name = js.name(name_of(operation.what).data());
    const Handle operand = raised ? exception_for(js, *raised) : to_js(js, operation.operand);
    const Handle result = js.glue("operate", value(js), name, operand, js.boolean(operation.reflected));
    if (result == js.missing()) return std::nullopt;
    if (operation.what == Operator::to_real) return result.As<v8::Number>()->Value();
    // A slice is a new list, whose items are still the list's own.
    if (operation.what == Operator::slice && result->IsArray()) return Value::list(items_from_js(js, result));
    return from_js(js, result, Pass::copy);
  });
}

std::string JsObject::display() {
  return enter([&](InJs& js) { return js.text(js.glue("display", value(js))); });
}

Ref JsObject::iterate() {
  if (!traits().iterable && !traits().iterator) return KObject::iterate();
  return enter([&](InJs& js) { return wrap(js, ask(js, "iterate")); });
}

Ref JsObject::iterate_async() {
  if (!traits().async_iterable) return KObject::iterate_async();
  return enter([&](InJs& js) { return wrap(js, ask(js, "iterateAsync")); });
}

std::optional<Value> JsObject::next(Pass pass) {
  return enter([&](InJs& js) -> std::optional<Value> {
    const Handle item = ask(js, "next");
    if (item == js.missing()) return std::nullopt;
    return from_js(js, item, pass);
  });
}

void JsObject::close() {
  enter([&](InJs& js) { ask(js, "close"); });
}

void add_native_object_natives(Natives& natives) {
  natives.share("hasReadMethod", has_read_method);
  natives.js().isolate()->AddGCPrologueCallback(forget_recent_functions, v8::kGCTypeMarkSweepCompact);
}

}  // namespace koine::js
