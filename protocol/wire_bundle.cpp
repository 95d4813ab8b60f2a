#include "protocol/wire_bundle.h"

#include <cmath>

#include "kobject/copier.h"
#include "kobject/text.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

Value as_json(const Value& value, Copier& budget) {
  using Type = Value::Type;
  if (value.is(Type::object) || value.is_back_reference()) {
    throw Error(Fault::conversion, "a display may hold only plain data, with no cycle");
  }
  budget.charge(2);
  switch (value.type()) {
    case Type::string:
      budget.charge(value.as_string().size());
      return scrub_utf8(value.as_string());
    case Type::bytes: {
      budget.charge(value.as_bytes().size() / 3 * 4);
      std::string text;
      append_base64(text, value.as_bytes());
      return text;
    }
    case Type::real:
      // Charts take null for a gap.
      return std::isfinite(value.as_real()) ? value : Value();
    case Type::big_integer:
      budget.charge(integer_text(value.as_big_integer()).size());
      return value;
    case Type::instant:
      return instant_text(value.as_instant()).value_or(to_text(value));
    case Type::list: {
      std::vector<Value> items;
      for (const Value& item : value.as_list().items) items.push_back(as_json(item, budget));
      return Value::list(std::move(items));
    }
    case Type::map: {
      std::vector<Entry> entries;
      for (const auto& [key, item] : value.as_map().entries) {
        Value name = as_json(key, budget);
        entries.emplace_back(name.is(Type::string) ? std::move(name) : to_text(name), as_json(item, budget));
      }
      return Value::map(std::move(entries));
    }
    default:
      return value;
  }
}

}  // namespace

Value wire_bundle(const Value& bundle) {
  if (bundle.is_null()) return {};
  const Value* const text = bundle.is(Value::Type::map) ? bundle.as_map().find("text/plain") : nullptr;
  if (text == nullptr || !text->is(Value::Type::string)) {
    throw Error(Fault::conversion, "a display must be a map of MIME types, with a string as text/plain");
  }
  Copier budget(Pass::wire);
  return as_json(bundle, budget);
}

}  // namespace koine
