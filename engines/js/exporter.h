#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "engines/js/convert.h"
#include "engines/js/hidden_class.h"

namespace koine::js {

/// One copy out of JavaScript. Use one for all the arguments of a call, so that their shared parts stay shared.
/// It is a HandleScope, so a handle that is made while it lives ends with it.
class Exporter {
 public:
  /// `pass` is `live`, `copy`, `deep` or `wire`.
  Exporter(InJs& js, Pass pass) : js_(js), handles_(js.isolate()), copier_(pass) {}

  Value convert(Handle value) {
    return is_small_integer(value) ? Value(Internals::SmiValue(address_of(value))) : convert_at(address_of(value));
  }
  /// For a value after which this converts no other.
  Value convert_last(Handle value) {
    copier_.expect_last(address_of(value));
    return convert(value);
  }

 private:
  /// A member of a record that takes more than reading to convert.
  struct Pending {
    Handle value;
    Value* place;
  };

  // Each of these may run a script, or set a collection off.
  Value convert_at(Address address);
  Value convert_leaf(Handle value);
  Value convert_object(Handle object);
  Value convert_examined(Handle object);
  Value copy_record(Handle object, RecordLayout& layout);
  Value item_of(Handle array, std::uint32_t index);
  void copy_items(Handle array, std::vector<Value>& items);

  /// A scalar that can simply be read, or else what `decline` gives.
  template <class Decline>
  Value read_scalar(Address address, const Decline& decline);
  template <class Fill>
  Value copy_container(Handle container, Value::Type type, std::size_t size, const Fill& fill);
  /// Its address, after the Copier has heard of any that have changed.
  std::uintptr_t identity_of(Handle container);

  InJs& js_;
  v8::HandleScope handles_;
  Copier copier_;
  HiddenClasses& classes_ = HiddenClasses::instance();
  std::size_t collections_ = classes_.collections();
  std::size_t items_ = 0;
  /// Those that the Copier knows, in its order.
  boost::container::small_vector<Handle, 8> containers_;
  boost::container::small_vector<Pending, 8> pending_;
};

}  // namespace koine::js
