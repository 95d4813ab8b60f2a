#include "engines/js/proxy.h"

#include <unordered_map>
#include <utility>

#include "engines/js/convert.h"
#include "engines/js/coroutines.h"
#include "engines/js/exporter.h"
#include "engines/js/natives.h"
#include "engines/js/traits.h"
#include "kobject/revision.h"

namespace koine::js {
namespace {

struct Foreign;

// These need the lock.
auto& proxies = *new std::unordered_map<const KObject*, Foreign*>;
/// V8 is told when the next proxy is made, since it cannot be called while it collects.
std::int64_t freed_weight = 0;

/// The object whose proxy was last turned into text that may be a property's key.
auto& spelt_object = *new std::weak_ptr<KObject>;

std::atomic<std::size_t> script_proxies = 0;

/// Its holder is the Proxy's handler, and its companion the Proxy.
struct Foreign final : Attachment {
  explicit Foreign(Ref its_object) : object(std::move(its_object)) {
    proxies.insert_or_assign(object.get(), this);
    if (!is_daemons(*object)) ++script_proxies;
  }

  ~Foreign() override {
    // A subclass's half may have taken its place.
    if (const auto filed = proxies.find(object.get()); filed != proxies.end() && filed->second == this) {
      proxies.erase(filed);
    }
    if (!is_daemons(*object)) --script_proxies;
    freed_weight += static_cast<std::int64_t>(object->traits().weight);
  }

  Ref object;
};

void attach_object(InJs& js, Handle proxy, const Ref& object) {
  auto foreign = std::make_unique<Foreign>(object);
  const Foreign& attached = *foreign;
  Attachment::attach(js, std::move(foreign), proxy.As<v8::Proxy>()->GetHandler());
  attached.set_companion(js, proxy);
  const auto change = static_cast<std::int64_t>(object->traits().weight) - std::exchange(freed_weight, 0);
  if (change != 0) js.isolate()->AdjustAmountOfExternalAllocatedMemory(change);
}

Handle optional_to_js(InJs& js, const std::optional<Value>& value) { return value ? to_js(js, *value) : js.missing(); }

/// The arguments of a call abroad, which follow the handler.
class OutgoingCall : public CallArguments {
 public:
  [[gnu::always_inline]] OutgoingCall(InJs& js, const Arguments& arguments, Pass pass)
      : CallArguments(static_cast<std::size_t>(arguments.Length() - 1)) {
    drops_surplus = true;
    int index = 1;
    // Small integers need no Exporter, which takes a while to set up.
    for (; index < arguments.Length() && is_small_integer(arguments[index]); ++index)
      add_result_of([&] { return from_js(js, arguments[index], pass); });
    if (index == arguments.Length()) return;
    for (Exporter exporter(js, pass); index < arguments.Length(); ++index) {
      const Handle argument = arguments[index];
      const Marker* const marker = is_small_integer(argument) ? nullptr : Attachment::of<Marker>(js, argument);
      if (marker == nullptr || marker->role == Marker::Role::ref) {
        const bool is_last = index + 1 == arguments.Length();
        add_result_of([&] { return is_last ? exporter.convert_last(argument) : exporter.convert(argument); });
      } else {
        add_marked(js, exporter, *marker);
      }
    }
  }

 private:
  [[gnu::noinline]] void add_marked(InJs& js, Exporter& exporter, const Marker& marker) {
    const Handle marked = marker.companion(js);
    if (marker.role == Marker::Role::block) {
      block = wrap(js, marked);
      return;
    }
    const auto part = [&](std::uint32_t at) { return exporter.convert(js.item(marked, at)); };
    for (std::uint32_t at = 0; at < marked.As<v8::Array>()->Length(); at += 2)
      add_entry(keywords, [&] { return part(at); }, [&] { return part(at + 1); });
  }
};

// The natives take the handler first.

template <Value (KObject::*Method)(const Call&)>
Handle forward_call(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const OutgoingCall outgoing(js, arguments, pass_for_calling(target));
  const Value result = abroad(js, [&] { return (target.*Method)(outgoing.call()); });
  const Handle handle = to_js(js, result);
  if (result.is(Value::Type::object) && result.as_object()->kind() == Kind::promise &&
      target_of(js, handle) != nullptr) {
    note_coroutine(js, handle);
  }
  return handle;
}

/// constructHalf.call(receiver, handler, ...arguments) makes an instance of a class that `derive` gave.
Handle construct_half(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const OutgoingCall outgoing(js, arguments, pass_for_calling(target));
  Call call = outgoing.call(wrap(js, arguments.This()));
  call.result = Pass::live;
  return to_js(js, abroad(js, [&] { return target.construct(call); }));
}

/// adopt(handler, half) makes `half`, a Proxy whose handler is a new Holder, the proxy of that handler's object.
Handle adopt_half(InJs& js, const Arguments& arguments) {
  attach_object(js, arguments[1], handled_object(js, arguments[0]).shared_from_this());
  return js.undefined();
}

Handle note_spelt(InJs& js, const Arguments& arguments) {
  spelt_object = handled_object(js, arguments[0]).weak_from_this();
  return js.undefined();
}

Handle last_spelt(InJs& js, const Arguments& /*arguments*/) {
  const Ref object = spelt_object.lock();
  return object ? to_js(js, object) : js.missing();
}

/// For a request that needs nothing but the object. `Ask` gives an optional Value.
template <auto Ask>
Handle forward(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  return optional_to_js(js, abroad(js, [&]() -> std::optional<Value> { return Ask(target); }));
}

/// The same with a key.
template <auto Ask>
Handle forward_key(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const Value key = key_from_js(js, arguments[1]);
  return optional_to_js(js, abroad(js, [&]() -> std::optional<Value> { return Ask(target, key); }));
}

Value data_keys(KObject& object) {
  if (is_daemons(object)) return Value::list(object.keys());
  const Value contents = object.contents();
  std::vector<Value> keys;
  for (const Entry& entry : contents.as_map().entries) keys.push_back(entry.first);
  return Value::list(std::move(keys));
}

template <Access How>
Handle set(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const Value key = key_from_js(js, arguments[1]);
  const Value value = from_js(js, arguments[2], pass_for_storing(target));
  abroad(js, [&] { target.set(key, value, How); });
  return js.undefined();
}

/// From an integer or an infinity.
std::int64_t bound_from_js(Handle bound) {
  const double number = bound.As<v8::Number>()->Value();
  return number > INT32_MAX ? KObject::to_end : static_cast<std::int64_t>(std::max<double>(number, INT32_MIN));
}

Value items_for(InJs& js, const KObject& target, Handle array) {
  return pass_for_storing(target) == Pass::copy ? from_js(js, array, Pass::copy)
                                                : Value::list(items_from_js(js, array));
}

/// portion(handler, start, count)
Handle portion(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const std::int64_t start = bound_from_js(arguments[1]);
  const std::int64_t count = bound_from_js(arguments[2]);
  return to_js(js, abroad(js, [&] { return target.portion(start, count); }));
}

/// splice(handler, start, count, items)
Handle splice(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const std::int64_t start = bound_from_js(arguments[1]);
  const std::int64_t count = bound_from_js(arguments[2]);
  const Value items = items_for(js, target, arguments[3]);
  return to_js(js, Value::list(abroad(js, [&] { return target.splice(start, count, items.as_list().items); })));
}

/// insert(handler, start, items) gives the length that the list has by this edit.
Handle insert(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const std::int64_t start = bound_from_js(arguments[1]);
  const Value items = items_for(js, target, arguments[2]);
  return js.number(abroad(js, [&] { return static_cast<double>(insert_items(target, start, items.as_list().items)); }));
}

/// revise(handler, edit) has `edit` change an array of a list's items, and stores that as one edit.
Handle revise_list(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const Ref revision = abroad(js, [&] { return revise(target.shared_from_this()); });
  while (true) {
    const v8::HandleScope handles(js.isolate());
    Handle items = to_js(js, revision->contents());
    const Value seen = Value::list(items_from_js(js, items));
    js.apply(arguments[1], js.undefined(), {&items, 1});
    const std::array versions{seen, Value::list(items_from_js(js, items))};
    if (abroad(js, [&] { return revision->call({.arguments = versions}).as_boolean(); })) break;
  }
  return js.undefined();
}

Value clear(KObject& container) {
  const Ref revision = revise(container.shared_from_this());
  while (!revision->call({.arguments = std::array{revision->contents(), Value::list()}}).as_boolean()) {
  }
  return {};
}

Handle operate(InJs& js, const Arguments& arguments) {
  KObject& target = handled_object(js, arguments[0]);
  const Operator what = operator_named(js.text(arguments[1]));
  const bool copies = what == Operator::send || what == Operator::derive;
  const Operation operation{.what = what, .operand = from_js(js, arguments[2], copies ? Pass::copy : Pass::live)};
  return optional_to_js(js, abroad(js, [&] { return target.operate(operation); }));
}

Handle handler_of(InJs& js, const Arguments& arguments) {
  return target_of(js, arguments[0]) != nullptr ? arguments[0].As<v8::Proxy>()->GetHandler() : js.undefined();
}

Handle registry(InJs& js, const Arguments& /*arguments*/) { return to_js(js, runtime().host->registry()); }

Handle library_api(InJs& js, const Arguments& /*arguments*/) { return to_js(js, runtime().host->api()); }

}  // namespace

Handle proxy_for(InJs& js, const Ref& object) {
  if (const auto known = proxies.find(object.get()); known != proxies.end()) return known->second->companion(js);
  const Handle proxy = js.glue("makeProxy", traits_to_js(js, object->traits()));
  attach_object(js, proxy, object);
  return proxy;
}

const Ref* target_of(InJs& js, Handle value) {
  if (!value->IsProxy()) return nullptr;
  const Foreign* const foreign = Attachment::of<Foreign>(js, value.As<v8::Proxy>()->GetHandler());
  return foreign != nullptr ? &foreign->object : nullptr;
}

KObject& handled_object(InJs& js, Handle handler) {
  const Foreign* const foreign = Attachment::of<Foreign>(js, handler);
  if (foreign == nullptr) throw Error(Fault::invalid, "the receiver is not an object of another language");
  return *foreign->object;
}

std::size_t count_proxies() { return script_proxies; }

void add_proxy_natives(Natives& natives) {
  using Key = const Value&;
  natives.add<forward_call<&KObject::call>>("call");
  natives.add<forward_call<&KObject::construct>>("construct");
  natives.add<forward_key<[](KObject& it, Key key) { return it.get(key, Access::either, Pass::live); }>>("get");
  natives.add<forward_key<[](KObject& it, Key key) { return it.get(key, Access::item, Pass::live); }>>("item");
  natives.add<forward_key<[](KObject& it, Key key) { return it.has(key, Access::either); }>>("has");
  natives.add<forward_key<[](KObject& it, Key key) { return it.remove(key, Access::either); }>>("remove");
  natives.add<forward<[](KObject& it) { return Value::list(it.keys()); }>>("keys");
  natives.add<forward<data_keys>>("dataKeys");
  natives.add<forward<[](KObject& it) { return it.size(); }>>("size");
  natives.add<forward<[](KObject& it) { return it.contents(); }>>("contents");
  natives.add<forward<[](KObject& it) { return it.display(); }>>("display");
  natives.add<forward<[](KObject& it) { return it.iterate(); }>>("iterate");
  natives.add<forward<[](KObject& it) { return it.iterate_async(); }>>("iterateAsync");
  natives.add<forward<[](KObject& it) { return it.next(Pass::copy); }>>("next");
  natives.add<forward<[](KObject& it) {
    it.close();
    return Value();
  }>>("close");
  natives.add<forward<[](KObject& it) {
    const auto names = it.members();
    return Value::list({names.begin(), names.end()});
  }>>("members");
  natives.add<set<Access::either>>("set");
  natives.add<set<Access::item>>("setItem");
  natives.add<construct_half>("constructHalf");
  natives.add<adopt_half>("adopt");
  natives.add<note_spelt>("noteSpelt");
  natives.add<last_spelt>("lastSpelt");
  natives.add<portion>("portion");
  natives.add<splice>("splice");
  natives.add<insert>("insert");
  natives.add<revise_list>("revise");
  natives.add<forward<clear>>("clear");
  natives.add<operate>("operate");
  natives.add<handler_of>("handlerOf");
  natives.add<registry>("registry");
  natives.add<library_api>("libraryApi");
}

}  // namespace koine::js
