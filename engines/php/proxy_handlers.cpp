// What PHP's operators do to a proxy.
#include <unordered_map>

#include "engines/php/convert.h"
#include "engines/php/proxy.h"
#include "kobject/path.h"

namespace koine::php {
namespace {

using Type = Value::Type;

bool is_container(zend_object* object) {
  const Proxy* proxy = as_proxy(object);
  return proxy != nullptr && proxy->target && is_list_or_map(*proxy->target);
}

/// As `from_script`. A built-in function may go on to its next item after a throw or a stop, and then nothing runs.
void unless_unwinding(FunctionRef<void(InPhp&)> body) {
  if (EG(exception) == nullptr) from_script(body);
}

/// A name, or what stands between brackets, which may be nothing.
struct Key {
  zend_string* name = nullptr;
  zval* offset = nullptr;

  [[nodiscard]] Access access() const { return name != nullptr ? Access::either : Access::item; }
  [[nodiscard]] Value value(InPhp& php) const {
    if (name == nullptr && offset == nullptr) throw Error(Fault::invalid, "[] can only append to a proxy");
    return name != nullptr ? from_string(name) : from_php(php, offset, Pass::copy);
  }
};

/// To PHP, "1" and 1 are one key of an array. Gives the other of the two, where there is such a pair.
std::optional<Value> other_spelling(const KObject& target, const Value& key) {
  if (target.kind() == Kind::map && key.is(Type::integer)) return std::to_string(key.as_integer());
  zend_ulong index = 0;
  const bool is_number = is_list_or_map(target) && key.is(Type::string) &&
                         ZEND_HANDLE_NUMERIC_STR(key.as_string().c_str(), key.as_string().size(), index);
  return is_number ? std::optional<Value>(static_cast<zend_long>(index)) : std::nullopt;
}

std::optional<Value> look_up(KObject& target, const Value& key, Access access) {
  auto found = target.get(key, access, Pass::live);
  const auto other = found || access != Access::item ? std::nullopt : other_spelling(target, key);
  return other ? target.get(*other, access, Pass::live) : found;
}

/// The key to write or remove: as the container has it already, if it does.
Value as_stored(KObject& target, const Value& key, Access access) {
  const auto other = access == Access::item ? other_spelling(target, key) : std::nullopt;
  return other && target.has(*other, access) && !target.has(key, access) ? *other : key;
}

zval* read(zend_object* object, Key place, int purpose, zval* result) {
  ZVAL_NULL(result);
  bool is_missing = false;
  unless_unwinding([&](InPhp& php) {
    const Value key = place.value(php);
    const auto found = ask(php, object, [&](KObject& target) { return look_up(target, key, place.access()); });
    if (purpose == BP_VAR_RW && place.name == nullptr && found && !found->is(Type::object)) {
      throw Error(Fault::invalid, "the item at " + to_text(key) + " cannot be edited in place: write += 1 for ++");
    }
    if ((purpose == BP_VAR_W || purpose == BP_VAR_RW) && !(found && found->is(Type::object))) {
      throw Error(Fault::invalid, "there is no list, map or object at " + to_text(key) + " to edit: assign one first");
    }
    is_missing = !found && purpose == BP_VAR_R;
    if (found) to_php(php, *found).move_to(result);
  });
  if (is_missing && place.name != nullptr) {
    zend_error(E_WARNING, "Undefined property: %s::$%s", as_proxy(object)->target->type_name().c_str(),
               ZSTR_VAL(place.name));
  } else if (is_missing) {
    const bool is_scalar = Z_TYPE_P(place.offset) <= IS_STRING;
    const Owned text = is_scalar ? Owned::adopt(zval_get_string(place.offset)) : Owned::text("");
    zend_error(E_WARNING, "Undefined array key \"%s\"", ZSTR_VAL(text.string()));
  }
  return result;
}

void write(zend_object* object, Key place, zval* assigned) {
  unless_unwinding([&](InPhp& php) {
    const Value value = from_php(php, assigned, Pass::copy);
    if (place.name == nullptr && place.offset == nullptr) {
      ask(php, object, [&](KObject& target) { target.splice(KObject::to_end, 0, {&value, 1}); });
    } else {
      ask(php, object, [&, key = place.value(php)](KObject& target) {
        target.set(as_stored(target, key, place.access()), value, place.access());
      });
    }
  });
}

int has(zend_object* object, Key place, int check) {
  bool answer = false;
  unless_unwinding([&](InPhp& php) {
    const Value key = place.value(php);
    const auto found = ask(php, object, [&](KObject& target) { return look_up(target, key, place.access()); });
    if (!found) return;
    answer = check == ZEND_PROPERTY_NOT_EMPTY ? zend_is_true(to_php(php, *found).get()) != 0
                                              : check == ZEND_PROPERTY_EXISTS || !found->is_null();
  });
  return static_cast<int>(answer);
}

void unset(zend_object* object, Key place) {
  unless_unwinding([&](InPhp& php) {
    const Value key = place.value(php);
    const bool removed = ask(php, object, [&](KObject& target) {
      return target.remove(as_stored(target, key, place.access()), place.access());
    });
    if (const auto index = removed ? index_in(key) : std::nullopt) note_unset(php, *as_proxy(object)->target, *index);
  });
}

/// Sets `result` only where the owner has the operation.
zend_result operate(zend_object* object, Operator what, zval* operand, bool reflected, zval* result) {
  bool is_answered = false;
  unless_unwinding([&](InPhp& php) {
    const Operation operation{what, operand == nullptr ? Value() : from_php(php, operand, Pass::copy), reflected};
    const auto answer = ask(php, object, [&](KObject& target) { return target.operate(operation); });
    if (answer) to_php(php, *answer).move_to(result);
    is_answered = answer.has_value();
  });
  return is_answered ? SUCCESS : FAILURE;
}

bool is_proxy(const zval* value) { return Z_TYPE_P(value) == IS_OBJECT && as_proxy(Z_OBJ_P(value)) != nullptr; }

zend_result operate_on_either(Operator what, zval* left, zval* right, zval* result) {
  return is_proxy(left) ? operate(Z_OBJ_P(left), what, right, false, result)
                        : operate(Z_OBJ_P(right), what, left, true, result);
}

zend_result do_operation(zend_uchar instruction, zval* result, zval* left, zval* right) {
  static const std::unordered_map<int, Operator> operators{
      {ZEND_ADD, Operator::add},       {ZEND_SUB, Operator::subtract},   {ZEND_MUL, Operator::multiply},
      {ZEND_DIV, Operator::divide},    {ZEND_MOD, Operator::modulo},     {ZEND_POW, Operator::power},
      {ZEND_SL, Operator::shift_left}, {ZEND_SR, Operator::shift_right}, {ZEND_BW_AND, Operator::bit_and},
      {ZEND_BW_OR, Operator::bit_or},  {ZEND_BW_XOR, Operator::bit_xor}, {ZEND_BW_NOT, Operator::invert}};
  const auto known = operators.find(instruction);
  Owned answer;
  if (known == operators.end()) return FAILURE;
  if (operate_on_either(known->second, left, right, answer.get()) == FAILURE) {
    if (EG(exception) == nullptr) return FAILURE;
    if (result != left) ZVAL_UNDEF(result);
    return SUCCESS;
  }
  // With `+=` the result takes the place of the left operand.
  const Owned replaced = result == left ? Owned::adopt(*left) : Owned();
  answer.move_to(result);
  return SUCCESS;
}

/// A list or map as an array, and anything else as it is.
Owned comparable(InPhp& php, zval* value) {
  return is_live_container(value) ? copy_of(php, Z_OBJ_P(value)) : Owned::share(value);
}

int compare(zval* left, zval* right) {
  if (EG(exception) != nullptr) return ZEND_UNCOMPARABLE;
  if (Z_TYPE_P(left) <= IS_TRUE || Z_TYPE_P(right) <= IS_TRUE) return zend_std_compare_objects(left, right);
  if (is_container(Z_OBJ_P(is_proxy(left) ? left : right))) {
    int order = ZEND_UNCOMPARABLE;
    unless_unwinding(
        [&](InPhp& php) { order = zend_compare(comparable(php, left).get(), comparable(php, right).get()); });
    return order;
  }
  const auto holds = [&](Operator what) {
    const Owned answer;
    return operate_on_either(what, left, right, answer.get()) == SUCCESS && answer.type() == IS_TRUE;
  };
  if (holds(Operator::equal)) return 0;
  // PHP asks for an order even for `==`, so objects that have none must not raise.
  const bool is_less = EG(exception) == nullptr && holds(Operator::less);
  if (EG(exception) != nullptr && instanceof_function(EG(exception)->ce, zend_ce_throwable)) zend_clear_exception();
  return is_less ? -1 : ZEND_UNCOMPARABLE;
}

zend_result cast(zend_object* object, zval* result, int type) {
  if (is_container(object) && (type == _IS_BOOL || type == IS_LONG || type == IS_DOUBLE)) {
    ZVAL_FALSE(result);
    unless_unwinding([&](InPhp& php) { ZVAL_BOOL(result, count_of(php, object) > 0); });
    if (type == IS_LONG) convert_to_long(result);
    if (type == IS_DOUBLE) convert_to_double(result);
    return SUCCESS;
  }
  if (type == IS_LONG) return operate(object, Operator::to_integer, nullptr, false, result);
  if (type == IS_DOUBLE) return operate(object, Operator::to_real, nullptr, false, result);
  return zend_std_cast_object_tostring(object, result, type);
}

/// JSON asks for an object's table only to mark it, and reflection only to list what is there.
bool wants_no_data() {
  const zend_function* const asker = EG(current_execute_data) == nullptr ? nullptr : EG(current_execute_data)->func;
  if (asker == nullptr || asker->type != ZEND_INTERNAL_FUNCTION) return false;
  const zend_class_entry* const owner = asker->common.scope;
  return owner == nullptr ? view(asker->common.function_name) == "json_encode"
                          : view(owner->name).starts_with("Reflection");
}

/// Whoever else asks this way takes the table for the object's own storage, and would find it empty or edit it in vain.
HashTable* refuse_properties(zend_object* object) {
  unless_unwinding([](InPhp&) {
    if (wants_no_data()) return;
    throw Error(Fault::invalid, "this function cannot reach into a Koine\\Proxy: give it a copy, as (array) makes");
  });
  return zend_std_get_properties(object);
}

HashTable* properties_for(zend_object* object, zend_prop_purpose purpose) {
  Owned shown = Owned::array();
  unless_unwinding([&](InPhp& php) {
    if (purpose != ZEND_PROP_PURPOSE_DEBUG || is_container(object)) {
      shown = contents_of(php, object);
    } else {
      const std::string text = ask(php, object, [](KObject& target) { return target.display(); });
      add_assoc_stringl(shown.get(), std::string(as_proxy(object)->target->language()).c_str(), text.data(),
                        text.size());
    }
  });
  SEPARATE_ARRAY(shown.get());
  return Z_ARR(shown.release());
}

}  // namespace

bool is_live_container(const zval* value) { return Z_TYPE_P(value) == IS_OBJECT && is_container(Z_OBJ_P(value)); }

Owned copy_of(InPhp& php, zend_object* object) {
  return to_php(php, ask(php, object, [](KObject& target) { return expand(target.shared_from_this(), Pass::deep); }));
}

Owned contents_of(InPhp& php, zend_object* object) {
  return to_php(php, ask(php, object, [](KObject& target) { return target.contents(); }));
}

zend_long count_of(InPhp& php, zend_object* object) {
  return ask(php, object, [](KObject& target) {
    const auto length = is_list_or_map(target) ? std::nullopt : target.operate({.what = Operator::length});
    return length ? length->as_integer() : static_cast<zend_long>(target.size());
  });
}

void set_proxy_handlers(zend_object_handlers& handlers) {
  handlers.read_property = [](zend_object* object, zend_string* name, int purpose, void**, zval* result) {
    return read(object, {.name = name}, purpose, result);
  };
  handlers.read_dimension = [](zend_object* object, zval* offset, int purpose, zval* result) {
    return read(object, {.offset = offset}, purpose, result);
  };
  handlers.write_property = [](zend_object* object, zend_string* name, zval* value, void**) {
    write(object, {.name = name}, value);
    return value;
  };
  handlers.write_dimension = [](zend_object* object, zval* at, zval* value) { write(object, {.offset = at}, value); };
  handlers.has_property = [](zend_object* object, zend_string* name, int check, void**) {
    return has(object, {.name = name}, check);
  };
  handlers.has_dimension = [](zend_object* object, zval* at, int check) { return has(object, {.offset = at}, check); };
  handlers.unset_property = [](zend_object* object, zend_string* name, void**) { unset(object, {.name = name}); };
  handlers.unset_dimension = [](zend_object* object, zval* offset) { unset(object, {.offset = offset}); };
  handlers.get_property_ptr_ptr = [](zend_object*, zend_string*, int, void**) -> zval* { return nullptr; };
  handlers.count_elements = [](zend_object* object, zend_long* count) -> zend_result {
    *count = 0;
    unless_unwinding([&](InPhp& php) { *count = count_of(php, object); });
    return SUCCESS;
  };
  handlers.get_closure = [](zend_object* object, zend_class_entry** type, zend_function** function, zend_object** self,
                            bool only_checking) -> zend_result {
    const Ref& target = as_proxy(object)->target;
    if (!target || !can_be_called(*target)) return FAILURE;
    return zend_std_get_closure(object, type, function, self, only_checking);
  };
  handlers.do_operation = do_operation;
  handlers.compare = compare;
  handlers.cast_object = cast;
  handlers.get_properties_for = properties_for;
  handlers.get_properties = refuse_properties;
  handlers.get_gc = [](zend_object*, zval** members, int* count) -> HashTable* {
    *members = nullptr;
    *count = 0;
    return nullptr;
  };
}

}  // namespace koine::php
