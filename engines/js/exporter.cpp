#include "engines/js/exporter.h"

#include <cmath>

#include "engines/common/names.h"
#include "engines/js/proxy.h"
#include "kobject/thread.h"

namespace koine::js {
namespace {

/// What `typeof` calls a function.
bool is_function(Address value) {
  return Internals::HasHeapObjectTag(value) && Internals::GetInstanceType(value) >= Internals::kFirstNonstringType &&
         borrow_handle(value)->IsFunction();
}

bool has_function(Address object, const RecordLayout& layout) {
  for (std::size_t index = 0; index < layout.keys.size(); ++index) {
    if (is_function(layout.member_of(object, index))) return true;
  }
  return false;
}

/// Of the commonest objects that are no containers, the glue need not be asked.
bool is_surely_leaf(Handle object) {
  return object->IsDate() || object->IsFunction() || object->IsArrayBufferView() || object->IsPromise();
}

std::uint32_t length_of(Handle array) { return array.As<v8::Array>()->Length(); }

}  // namespace

template <class Decline>
Value Exporter::read_scalar(Address address, const Decline& decline) {
  if (!Internals::HasHeapObjectTag(address)) return Internals::SmiValue(address);
  const int type = Internals::GetInstanceType(address);
  if (type == v8dbg_type_HeapNumber__HEAP_NUMBER_TYPE) return number_from_js(boxed_number(address));
  if (is_root(js_, address, Internals::kTrueValueRootIndex)) return true;
  if (is_root(js_, address, Internals::kFalseValueRootIndex)) return false;
  if (is_root(js_, address, Internals::kNullValueRootIndex)) return {};
  const auto text = short_ascii_of(address);
  if (!text) return decline();
  copier_.charge(text->size());
  return *text;
}

Value Exporter::convert_at(Address address) {
  return read_scalar(address, [&] {
    if (copier_.copies_plain_data() && borrow_handle(address)->IsObject())
      return convert_object(new_handle(js_, address));
    const v8::HandleScope handles(js_.isolate());
    return convert_leaf(new_handle(js_, address));
  });
}

Value Exporter::convert_leaf(Handle value) {
  const v8::HandleScope handles(js_.isolate());
  if (value->IsString()) copier_.charge(value.As<v8::String>()->Length());
  if (value->IsUint8Array()) copier_.charge(value.As<v8::Uint8Array>()->ByteLength());
  return leaf_from_js(js_, value);
}

std::uintptr_t Exporter::identity_of(Handle container) {
  if (std::exchange(collections_, classes_.collections()) != classes_.collections())
    copier_.reidentify([this](std::size_t index) -> std::uintptr_t { return address_of(containers_[index]); });
  return address_of(container);
}

template <class Fill>
Value Exporter::copy_container(Handle container, Value::Type type, std::size_t size, const Fill& fill) {
  if (copier_.must_stay_live(identity_of(container))) return Value::pinned(wrap(js_, container));
  check_stack();
  // An array's length need not stand for any memory.
  items_ += size;
  if (items_ > (copier_.pass() == Pass::wire ? most_copied_items() : most_items_between_languages)) {
    copier_.charge(copy_limits().result_bytes + 1);
    throw Error(Fault::limit, "the data has too many items to copy");
  }
  copier_.charge(size);
  containers_.push_back(container);
  Value copy = type == Value::Type::map ? Value::map() : Value::list();
  copier_.open_in_place(identity_of(container), copy);
  fill(copy);
  copier_.close(identity_of(container));
  return copy;
}

Value Exporter::convert_object(Handle object) {
  if (auto known = copier_.recall(identity_of(object))) return *std::move(known);
  if (RecordLayout* const layout = classes_.layout_of(js_, address_of(object)))
    return has_function(address_of(object), *layout) ? convert_leaf(object) : copy_record(object, *layout);
  if (object->IsProxy())
    return copier_.pass() == Pass::deep && target_of(js_, object) == nullptr ? convert_examined(object)
                                                                             : convert_leaf(object);
  if (!classes_.is_plain_array(js_, address_of(object)))
    return is_surely_leaf(object) ? convert_leaf(object) : convert_examined(object);
  return copy_container(object, Value::Type::list, length_of(object),
                        [&](const Value& list) { copy_items(object, list.as_list().items); });
}

Value Exporter::copy_record(Handle object, RecordLayout& layout) {
  if (++layout.uses == uses_for_a_name) {
    for (Value& key : layout.keys) key = Value::named(key.as_string());
  }
  return copy_container(object, Value::Type::map, layout.keys.size(), [&](const Value& map) {
    std::vector<Entry>& entries = map.as_map().entries;
    entries.reserve(layout.keys.size());
    // All are read before anything runs that could change the object or its layout.
    const std::size_t first = pending_.size();
    for (std::size_t index = 0; index < layout.keys.size(); ++index) {
      const Address member = layout.member_of(address_of(object), index);
      const auto put_off = [&] {
        pending_.push_back({.value = new_handle(js_, member), .place = &entries.data()[index].second});
        return Value();
      };
      add_entry(entries, [&] { return layout.keys[index]; }, [&] { return read_scalar(member, put_off); });
    }
    for (std::size_t at = first; at < pending_.size(); ++at) {
      const auto [value, place] = pending_[at];
      *place = value->IsObject() ? convert_object(value) : convert_leaf(value);
    }
    pending_.resize(first);
  });
}

Value Exporter::item_of(Handle array, std::uint32_t index) {
  // Converting an earlier item may have run a script, which may have cut the array short.
  if (index < length_of(array)) {
    const Address store = elements_of(address_of(array));
    const int type = Internals::GetInstanceType(store);
    if (type == v8dbg_type_FixedArray__FIXED_ARRAY_TYPE) {
      const auto item = item_in<Address>(store, index);
      if (!is_root(js_, item, Internals::kTheHoleValueRootIndex)) return convert_at(item);
    } else if (type == v8dbg_type_FixedDoubleArray__FIXED_DOUBLE_ARRAY_TYPE) {
      // A hole is a NaN there.
      if (const auto item = item_in<double>(store, index); !std::isnan(item)) return number_from_js(item);
    }
  }
  const auto ask = [&] {
    const v8::HandleScope handles(js_.isolate());
    return address_of(js_.item(array, index));
  };
  return convert_at(ask());
}

void Exporter::copy_items(Handle array, std::vector<Value>& items) {
  const std::uint32_t length = length_of(array);
  items.reserve(length);
  for (std::uint32_t index = 0; index < length; ++index) add_item(items, [&] { return item_of(array, index); });
}

Value Exporter::convert_examined(Handle object) {
  const Handle parts = js_.glue("partsToCopy", object, js_.boolean(copier_.copies_subclasses()));
  if (parts->IsUndefined()) return convert_leaf(object);
  const Handle items = js_.item(parts, 0);
  const Handle rest = js_.item(parts, 1);
  if (rest->IsArray()) {
    return copy_container(object, Value::Type::map, length_of(items), [&](const Value& map) {
      std::vector<Entry>& entries = map.as_map().entries;
      entries.reserve(length_of(rest));
      for (std::uint32_t index = 0; index < length_of(rest); ++index)
        add_entry(entries, [&] { return item_of(rest, index); }, [&] { return item_of(items, index); });
    });
  }
  return copy_container(object, Value::Type::list, length_of(items), [&](const Value& list) {
    copy_items(items, list.as_list().items);
    if (const Value members = convert(rest); members.is(Value::Type::map))
      list.as_list().members = std::make_shared<Map>(members.as_map());
  });
}

}  // namespace koine::js
