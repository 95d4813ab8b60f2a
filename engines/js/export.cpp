#include "engines/common/names.h"
#include "engines/js/convert.h"
#include "engines/js/dates.h"
#include "engines/js/display.h"
#include "engines/js/exporter.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"

namespace koine::js {
namespace {

Value big_integer_from_js(v8::Local<v8::BigInt> integer) {
  int negative = 0;
  int count = integer->WordCount();
  std::vector<std::uint64_t> words(count);
  integer->ToWordsArray(&negative, &count, words.data());
  return Value::integer(negative != 0, {reinterpret_cast<const char*>(words.data()), count * sizeof(std::uint64_t)});
}

Value bytes_from_js(v8::Local<v8::Uint8Array> array) {
  Bytes bytes{std::string(array->ByteLength(), '\0')};
  array->CopyContents(bytes.data.data(), bytes.data.size());
  return bytes;
}

/// A literal leaves as the value that it holds.
Value reference_from_js(InJs& js, Handle value) {
  Ref object = wrap(js, value);
  return object->traits().role == Role::literal ? object->pass(Pass::copy) : Value(std::move(object));
}

bool is_awaitable(InJs& js, Handle value) {
  if (!value->IsObject()) return false;
  if (const Ref* const foreign = target_of(js, value)) return (*foreign)->kind() == Kind::promise;
  return js.glue("isAwaitable", value)->IsTrue();
}

Value display(InJs& js, Handle value) {
  if (const Ref* const foreign = target_of(js, value)) return abroad(js, [&] { return (*foreign)->display(); });
  return js.text(js.glue("display", value));
}

Handle mark(InJs& js, const Arguments& arguments) {
  const std::string role = js.text(arguments[0]);
  auto marker = std::make_unique<Marker>(role == "ref"     ? Marker::Role::ref
                                         : role == "block" ? Marker::Role::block
                                                           : Marker::Role::keywords);
  const Marker& attached = *marker;
  const Handle holder = Attachment::attach(js, std::move(marker));
  attached.set_companion(js, arguments[1]);
  return holder;
}

/// For the check of heap_layout.h: the data as a copy takes it, or `missing` where its class does not tell its members.
Handle copy_by_layout(InJs& js, const Arguments& arguments) {
  const bool is_evident = HiddenClasses::instance().layout_of(js, address_of(arguments[0])) != nullptr;
  return is_evident ? to_js(js, from_js(js, arguments[0], Pass::copy)) : js.missing();
}

/// placeOf(function) gives the name of its script, and the index of its line there.
Handle place_of(InJs& js, const Arguments& arguments) {
  const auto function = arguments[0].As<v8::Function>();
  const Handle name = function->GetScriptOrigin().ResourceName();
  std::array place{name.IsEmpty() ? js.undefined() : name, js.number(function->GetScriptLineNumber())};
  return v8::Array::New(js.isolate(), place.data(), place.size());
}

}  // namespace

Value leaf_from_js(InJs& js, Handle value) {
  if (value->IsString()) return js.text(value);
  if (value->IsNumber()) return number_from_js(value.As<v8::Number>()->Value());
  if (value->IsNullOrUndefined()) return {};
  if (value->IsBoolean()) return value->IsTrue();
  if (value->IsBigInt()) return big_integer_from_js(value.As<v8::BigInt>());
  if (value->IsUint8Array()) return bytes_from_js(value.As<v8::Uint8Array>());
  if (value->IsDate()) return instant_from_js(js, value.As<v8::Date>());
  const Marker* const marker = Attachment::of<Marker>(js, value);
  if (marker == nullptr) return reference_from_js(js, value);
  if (marker->role != Marker::Role::ref) {
    throw Error(Fault::conversion,
                "koine.kwargs and koine.block only mark the arguments of a call to another language");
  }
  const Handle marked = marker->companion(js);
  if (!marked->IsObject()) return leaf_from_js(js, marked);
  // The glue marks a method together with its object.
  if (const Handle receiver = js.member(value, "receiver"); receiver->IsObject()) return wrap(js, marked, receiver);
  const Value live = reference_from_js(js, marked);
  return live.is(Value::Type::object) ? Value::pinned(live.as_object()) : live;
}

Value key_from_js(InJs& js, Handle key) {
  // Needs the lock.
  static constinit RecurringNames recurring_names;
  const auto text = is_small_integer(key) ? std::nullopt : short_ascii_of(address_of(key));
  return text ? recurring_names.value_of(*text, hash_name(*text)) : from_js(js, key, Pass::live);
}

Value any_from_js(InJs& js, Handle value, Pass pass) {
  if (replaces_value(pass)) {
    if (is_awaitable(js, value)) return wrap(js, value);
    if (pass == Pass::bundle) return bundle_from_js(js, value);
    return pass == Pass::display ? display(js, value) : Value();
  }
  if (pass == Pass::live || !value->IsObject()) return leaf_from_js(js, value);
  return Exporter(js, pass).convert_last(value);
}

std::vector<Value> items_from_js(InJs& js, Handle array) {
  const std::uint32_t length = array.As<v8::Array>()->Length();
  if (length > most_items_between_languages) throw Error(Fault::limit, "the array has too many items to read at once");
  std::vector<Value> items;
  items.reserve(length);
  while (items.size() < length) {
    const v8::HandleScope handles(js.isolate());
    items.push_back(leaf_from_js(js, js.item(array, items.size())));
  }
  return items;
}

void add_convert_natives(Natives& natives) {
  HiddenClasses::prepare(natives.js());
  natives.add<copy_by_layout>("copyByLayout");
  natives.add<mark>("mark");
  natives.add<place_of>("placeOf");
}

}  // namespace koine::js
