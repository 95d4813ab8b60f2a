#include <node_buffer.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cstring>
#include <utility>

#include "engines/common/names.h"
#include "engines/js/convert.h"
#include "engines/js/dates.h"
#include "engines/js/native_object.h"
#include "engines/js/proxy.h"
#include "kobject/activity_frame.h"
#include "kobject/text.h"
#include "kobject/thread.h"

namespace koine::js {
namespace {

using Type = Value::Type;

constexpr std::int64_t max_safe_integer = (std::int64_t{1} << 53) - 1;
/// A shape keeps its keys alive.
constexpr std::size_t max_record_key_bytes = 128;
/// A template pays for itself only over several records.
constexpr std::size_t records_without_template = 3;
constexpr std::size_t containers_between_checks = 1024;

Handle big_integer_to_js(InJs& js, const BigInteger& integer) {
  std::vector<std::uint64_t> words((integer.magnitude.size() + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t));
  std::memcpy(words.data(), integer.magnitude.data(), integer.magnitude.size());
  return check(
      v8::BigInt::NewFromWords(js.context(), integer.negative ? 1 : 0, static_cast<int>(words.size()), words.data()));
}

Handle object_to_js(InJs& js, const Ref& object) {
  if (const JsObject* const own = JsObject::from(*object)) return own->value(js);
  const bool is_undefined =
      object->traits().role == Role::literal && object->pass(Pass::copy).form() == Form::undefined;
  return is_undefined ? js.undefined() : proxy_for(js, object);
}

Handle leaf_to_js(InJs& js, const Value& value) {
  switch (value.type()) {
    case Type::boolean:
      return js.boolean(value.as_boolean());
    case Type::integer: {
      const std::int64_t integer = value.as_integer();
      if (integer < -max_safe_integer || integer > max_safe_integer) return v8::BigInt::New(js.isolate(), integer);
      return js.number(static_cast<double>(integer));
    }
    case Type::big_integer:
      return big_integer_to_js(js, value.as_big_integer());
    case Type::real:
      return js.number(value.as_real());
    case Type::string:
      return js.string(value.as_string());
    case Type::bytes:
      return check(node::Buffer::Copy(js.isolate(), value.as_bytes().data(), value.as_bytes().size()));
    case Type::instant:
      return instant_to_js(js, value.as_instant());
    case Type::object:
      return object_to_js(js, value.as_object());
    default:
      return value.form() == Form::undefined ? js.undefined() : Handle(v8::Null(js.isolate()));
  }
}

bool is_container(const Value& value) { return value.is(Type::list) || value.is(Type::map); }

/// V8's templates take Latin-1 names that are no indices.
bool suits_template(const std::string& key) {
  return !key.empty() && key.size() <= max_record_key_bytes && (key.front() < '0' || key.front() > '9') &&
         is_ascii(key);
}

[[noreturn]] void refuse_merged_keys() {
  throw Error(Fault::conversion, "two keys of the map would become one in JavaScript");
}

const std::string& key_of(const Entry& entry) { return entry.first.as_string(); }

std::uint32_t hash_of(const Value& key) {
  return key.name() != nullptr ? key.name()->hash : hash_name(key.as_string());
}

/// `known` becomes a Name once the other is one, which the next look need not read.
bool is_same_key(Value& known, const Entry& entry) {
  const Name* const name = entry.first.name();
  if (name != nullptr && name == known.name()) return true;
  if (known.as_string() != key_of(entry)) return false;
  if (name != nullptr) known = *name;
  return true;
}

/// The keys of maps that have been copied, in the hope that others have the same.
struct Shape {
  std::uint32_t hash = 0;
  std::size_t count = 0;
  /// Both are empty until it has been seen often enough.
  std::vector<Value> keys{};
  v8::Global<v8::DictionaryTemplate> mould{};
};

// These need the lock.
auto& recent_shapes = *new std::array<Shape, 1024>;
auto& native_names = *new NativeNames<std::optional<v8::Eternal<v8::String>>>;

/// The next call may put another in its place.
Shape& recent_shape(InJs& /*js*/, const Map& map) {
  std::uint32_t hash = 0;
  for (const Entry& entry : map.entries) hash = hash * 31 + hash_of(entry.first);
  Shape& shape = recent_shapes[(hash ^ hash >> 16U) % recent_shapes.size()];
  if (shape.hash != hash) shape = {.hash = hash};
  return shape;
}

bool may_be_moulded(const Map& map) {
  const auto has_repeat = [&](const Entry& entry) { return map.find(key_of(entry)) != &entry.second; };
  return std::ranges::all_of(map.entries, suits_template, key_of) && std::ranges::none_of(map.entries, has_repeat);
}

/// One copy into JavaScript.
class Importer {
 public:
  explicit Importer(InJs& js) : js_(js) {}

  Handle build(const Value& value) {
    if (is_int32(value)) return int32_to_js(js_, value);
    return is_container(value) ? build_container(value) : leaf_to_js(js_, value);
  }

  Handle build_container(const Value& value) {
    if (++containers_ % containers_between_checks == 0) check_stop();
    check_stack();
    const bool is_list = value.is(Type::list);
    if (const auto* const known = is_list ? made_.copy_of(value.as_list()) : made_.copy_of(value.as_map()))
      return known->Get(js_.isolate());
    v8::EscapableHandleScope handles(js_.isolate());
    return handles.Escape(is_list ? build_list(value.as_list()) : build_map(value.as_map()));
  }

  [[gnu::noinline]] Handle build_object(std::span<const Entry> entries, const void* address_if_repeated = nullptr) {
    const auto object = v8::Object::New(js_.isolate());
    remember(address_if_repeated, object);
    add_properties(object, entries);
    return object;
  }

 private:
  void remember(const void* address, Handle container) {
    if (address != nullptr) made_.add(address, {js_.isolate(), container});
  }

  void add_properties(v8::Local<v8::Object> object, std::span<const Entry> entries) {
    for (const auto& [key, item] : entries) {
      const auto name = key_to_js(js_, key).As<v8::String>();
      if (check(object->HasRealNamedProperty(js_.context(), name))) refuse_merged_keys();
      check(object->CreateDataProperty(js_.context(), name, build(item)));
    }
  }

  Handle build_list(const List& list) {
    if (list.repeated || list.members) {
      const auto array = v8::Array::New(js_.isolate());
      if (list.repeated) remember(&list, array);
      std::uint32_t index = 0;
      for (const Value& item : list.items) check(array->CreateDataProperty(js_.context(), index++, build(item)));
      if (list.members) add_properties(array, list.members->entries);
      return array;
    }
    v8::LocalVector<v8::Value> items(js_.isolate());
    items.reserve(list.items.size());
    for (const Value& item : list.items) items.push_back(build(item));
    return v8::Array::New(js_.isolate(), items.data(), items.size());
  }

  Handle build_map(const Map& map) {
    const void* const address = map.repeated ? &map : nullptr;
    if (!has_only_string_keys(map.entries)) {
      const auto result = v8::Map::New(js_.isolate());
      remember(address, result);
      for (const auto& [key, item] : map.entries) check(result->Set(js_.context(), build(key), build(item)));
      if (result->Size() != map.entries.size()) refuse_merged_keys();
      return result;
    }
    if (map.repeated || map.entries.empty() || map.entries.size() > most_record_keys)
      return build_object(map.entries, address);

    Shape& shape = recent_shape(js_, map);
    if (++shape.count == records_without_template && may_be_moulded(map)) {
      make_mould(shape, map);
    }
    if (!std::equal(shape.keys.begin(), shape.keys.end(), map.entries.begin(), map.entries.end(), is_same_key))
      return build_object(map.entries);
    return build_record(map, shape.mould.Get(js_.isolate()));
  }

  [[gnu::noinline]] void make_mould(Shape& shape, const Map& map) {
    std::vector<std::string_view> names;
    for (const Entry& entry : map.entries) {
      shape.keys.push_back(entry.first);
      names.push_back(key_of(entry));
    }
    shape.mould.Reset(js_.isolate(), v8::DictionaryTemplate::New(js_.isolate(), {names.data(), names.size()}));
  }

  Handle build_record(const Map& map, v8::Local<v8::DictionaryTemplate> mould) {
    boost::container::static_vector<v8::MaybeLocal<v8::Value>, most_record_keys> items;
    for (const Entry& entry : map.entries) items.push_back(build(entry.second));
    return mould->NewInstance(js_.context(), {items.data(), items.size()});
  }

  InJs& js_;
  std::size_t containers_ = 0;
  RepeatedParts<v8::Global<v8::Value>> made_;
};

}  // namespace

Handle any_to_js(InJs& js, const Value& value) { return Importer(js).build(value); }

Handle key_to_js(InJs& js, const Value& key) {
  if (!key.is(Type::string)) return to_js(js, key);
  const auto make = [&] { return js.string(key.as_string(), v8::NewStringType::kInternalized); };
  if (key.name() == nullptr) return make();
  return native_names.find(*key.name(), [&] { return v8::Eternal<v8::String>(js.isolate(), make()); })
      ->Get(js.isolate());
}

IncomingCall::IncomingCall(InJs& js, const Call& call) {
  const std::size_t count = call.arguments.size() + (call.keywords.empty() ? 0 : 1) + (call.block ? 1 : 0);
  handles_ = {count <= few_.size() ? few_.data() : many_.emplace(js.isolate(), count).data(), count};
  Importer importer(js);
  auto next = handles_.begin();
  for (const Value& argument : call.arguments) *next++ = importer.build(argument);
  if (!call.keywords.empty()) *next++ = importer.build_object(call.keywords);
  if (call.block) *next = leaf_to_js(js, call.block);
}

}  // namespace koine::js
