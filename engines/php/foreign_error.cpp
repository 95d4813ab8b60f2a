#include "engines/php/foreign_error.h"

#include <ext/spl/spl_exceptions.h>

#include "engines/php/convert.h"
#include "engines/php/heirs.h"
#include "engines/php/proxy.h"
#include "engines/php/signatures.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

zend_class_entry* foreign_error_type = nullptr;
zend_class_entry* error_proxy_type = nullptr;

/// Lets a ForeignError keep its Error in a property.
class ErrorOrigin final : public KObject {
 public:
  explicit ErrorOrigin(Error error) : KObject("koine", "error", {}), error(std::move(error)) {}
  const Error error;
};

void fill_in(InPhp& php, zend_object* object, const Error& error) {
  const ErrorDetail& detail = error.detail();
  const auto put = [object](std::string_view name, const Owned& value) {
    zend_update_property(foreign_error_type, object, name.data(), name.size(), value.get());
  };
  put("message", Owned::text(detail.message));
  put("language", Owned::text(detail.language));
  put("type", Owned::text(detail.type));
  put("error", proxy_for(php, std::make_shared<ErrorOrigin>(error)));
  try {
    put("value", to_php(php, detail.thrown));
  } catch (const Error& unfit) {
    // A thrown value that PHP cannot hold must not hide the error: its text stands in for it.
    if (unfit.fault() != Fault::conversion) throw;
    put("value", Owned::text(scrub_utf8(to_text(detail.thrown))));
  }
}

/// Null where what was thrown is no object.
Ref thrown_object_of(zend_object* thrown) {
  const Value value = thrown_value_of(thrown);
  return value.is(Value::Type::object) ? value.as_object() : nullptr;
}

std::optional<Value> attribute_of(InPhp& php, zend_object* self, const zend_string* name) {
  const Ref thrown = thrown_object_of(self);
  if (!thrown) return std::nullopt;
  const Value key = from_string(name);
  return abroad(php, [&] { return thrown->get(key, Access::either, Pass::live); });
}

void get_attribute(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) != SUCCESS) return;
  bool is_missing = false;
  from_script([&](InPhp& php) {
    const auto found = attribute_of(php, Z_OBJ(call->This), name);
    if (found) to_php(php, *found).move_to(result);
    is_missing = !found;
  });
  if (is_missing)
    zend_error(E_WARNING, "Undefined property: %s::$%s", ZSTR_VAL(Z_OBJCE(call->This)->name), ZSTR_VAL(name));
}

void has_attribute(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) != SUCCESS) return;
  from_script(
      [&](InPhp& php) { ZVAL_BOOL(result, !attribute_of(php, Z_OBJ(call->This), name).value_or(Value()).is_null()); });
}

void call_thrown_method(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  HashTable* given = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "Sh", &name, &given) != SUCCESS) return;
  from_script([&](InPhp& php) {
    zend_object* const self = Z_OBJ(call->This);
    const Ref thrown = thrown_object_of(self);
    if (!thrown)
      return zend_throw_error(nullptr, "Call to undefined method %s::%s()", ZSTR_VAL(self->ce->name), ZSTR_VAL(name));
    if (Owned value = call_method(php, thrown, self, from_string(name), given)) value.move_to(result);
  });
}

void construct_error(zend_execute_data* call, zval*) {
  from_script([&](InPhp& php) {
    zend_object* const self = Z_OBJ(call->This);
    if (origin_of(self)) throw Error(Fault::invalid, "this error has been constructed already");
    fill_in(php, self, error_for_throwing(php, construct_abroad(php, call)));
  });
}

}  // namespace

void register_foreign_error() {
  const std::initializer_list<Parameter> name_and_arguments{{"name", MAY_BE_STRING}, {"arguments", MAY_BE_ARRAY}};
  static const std::array methods{declare("__get", get_attribute, {{"name", MAY_BE_STRING}}),
                                  declare("__isset", has_attribute, {{"name", MAY_BE_STRING}}),
                                  declare("__call", call_thrown_method, name_and_arguments), zend_function_entry{}};
  zend_class_entry entry;
  INIT_CLASS_ENTRY(entry, "Koine\\ForeignError", methods.data());
  foreign_error_type = zend_register_internal_class_ex(&entry, spl_ce_RuntimeException);
  for (const std::string_view name : {"language", "type", "value", "error"}) {
    zend_declare_property_null(foreign_error_type, name.data(), name.size(),
                               name == "error" ? ZEND_ACC_PRIVATE : ZEND_ACC_PUBLIC);
  }

  static const std::array class_methods{
      declare("__construct", construct_error, {any_arguments}),
      declare("__callStatic", call_any_method, name_and_arguments, ZEND_TYPE_INIT_NONE(0), ZEND_ACC_STATIC),
      zend_function_entry{}};
  INIT_CLASS_ENTRY(entry, "Koine\\ErrorProxy", class_methods.data());
  error_proxy_type = zend_register_internal_class_ex(&entry, foreign_error_type);
  error_proxy_type->ce_flags |= ZEND_ACC_EXPLICIT_ABSTRACT_CLASS;
  foreign_error_type->ce_flags |= ZEND_ACC_FINAL;
}

zend_class_entry* error_proxy_class() { return error_proxy_type; }

bool is_foreign_error(const zend_object* object) { return instanceof_function(object->ce, foreign_error_type); }

Owned make_foreign_error(InPhp& php, const Error& error) {
  Owned made;
  object_init_ex(made.get(), foreign_error_type);
  fill_in(php, made.object(), error);
  return made;
}

std::optional<Error> origin_of(zend_object* thrown) {
  if (!is_foreign_error(thrown)) return std::nullopt;
  const auto* declared = static_cast<zend_property_info*>(
      zend_hash_str_find_ptr(&foreign_error_type->properties_info, ZEND_STRL("error")));
  const zval* const carried = OBJ_PROP(thrown, declared->offset);
  const Proxy* const proxy = Z_TYPE_P(carried) == IS_OBJECT ? as_proxy(Z_OBJ_P(carried)) : nullptr;
  const auto* origin = proxy == nullptr ? nullptr : dynamic_cast<ErrorOrigin*>(proxy->target.get());
  return origin == nullptr ? std::nullopt : std::optional(origin->error);
}

Value thrown_value_of(zend_object* thrown) {
  const auto origin = origin_of(thrown);
  return origin ? origin->detail().thrown : Value();
}

Error error_for_throwing(InPhp& php, const Value& thrown) {
  if (!thrown.is(Value::Type::object)) {
    return Error({.message = thrown.is(Value::Type::string) ? thrown.as_string() : to_text(thrown),
                  .language = "koine",
                  .type = "Error",
                  .thrown = thrown});
  }
  KObject& object = *thrown.as_object();
  std::string message = abroad(php, [&] {
    auto text = object.get("message", Access::member, Pass::live);
    if (!text || !text->is(Value::Type::string)) text = object.operate({.what = Operator::to_text});
    return text && text->is(Value::Type::string) ? text->as_string() : object.display();
  });
  return Error({.message = std::move(message),
                .language = std::string(object.language()),
                .type = object.type_name(),
                .thrown = thrown});
}

}  // namespace koine::php
