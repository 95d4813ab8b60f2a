#include "daemon/guests/plain_data.h"

#include "kobject/copier.h"
#include "kobject/text.h"
#include "peer/encoding.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

/// Copies data as a tree, within the limit on results, with what `leaf` makes of all that is no list or map.
class TreeCopier {
 public:
  explicit TreeCopier(Value (*leaf)(const Value&)) : leaf_(leaf) {}

  Value copy(const Value& value) {
    const bool is_leaf = value.is_back_reference() || !(value.is(Value::Type::list) || value.is(Value::Type::map));
    weight_ += is_leaf && !value.is_back_reference() ? peer::weight_of(value) : sizeof(Value) + sizeof(List);
    if (const std::size_t limit = copy_limits().result_bytes; weight_ > limit) {
      throw Error::past_limit("size of the data", limit, "max-result-bytes");
    }
    if (is_leaf) return leaf_(value);
    if (value.is(Value::Type::list)) {
      std::vector<Value> items;
      for (const Value& item : value.as_list().items) items.push_back(copy(item));
      return Value::list(std::move(items)).in_form(value.form());
    }
    std::vector<Entry> entries;
    for (const auto& [key, item] : value.as_map().entries) entries.emplace_back(copy(key), copy(item));
    return Value::map(std::move(entries));
  }

 private:
  Value (*leaf_)(const Value&);
  std::size_t weight_ = 0;
};

Value checked_scalar(const Value& value) {
  using Type = Value::Type;
  if (value.is(Type::object)) {
    const KObject& object = *value.as_object();
    throw Error(Fault::denied, "only plain data can leave a sandbox, not a " + std::string(object.language()) + " " +
                                   object.type_name());
  }
  if (value.is_back_reference()) throw Error(Fault::conversion, "data that holds a cycle cannot leave a sandbox");
  if (value.is(Type::string) && scrub_utf8(value.as_string()) != value.as_string()) {
    throw Error(Fault::conversion, "a string that is not UTF-8 cannot leave a sandbox");
  }
  if (value.is(Type::instant) && !instant_text(value.as_instant())) {
    throw Error(Fault::conversion, "an instant so far off cannot leave a sandbox");
  }
  // A byte makes more than 12/5 of a digit.
  const std::size_t digits = wire_limits().integer_digits;
  if (value.is(Type::big_integer) && (value.as_big_integer().magnitude.size() - 1) * 12 / 5 > digits) {
    throw Error::past_limit("number of an integer's digits", digits, "max-integer-digits");
  }
  return value;
}

}  // namespace

Value plain_data(const Value& value) { return TreeCopier(checked_scalar).copy(expand(value, Pass::copy)); }

Value without_objects(const Value& copy) {
  const auto or_null = [](const Value& leaf) {
    return leaf.is(Value::Type::object) || leaf.is_back_reference() ? Value() : leaf;
  };
  return TreeCopier(or_null).copy(copy);
}

}  // namespace koine
