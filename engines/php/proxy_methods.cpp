// The methods of Koine\Proxy: calls, and what PHP's interfaces ask for.
#include "engines/php/convert.h"
#include "engines/php/heirs.h"
#include "engines/php/memory.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"
#include "engines/php/signatures.h"
#include "engines/php/stand_ins.h"

namespace koine::php {
namespace {

using Type = Value::Type;

zend_object* self_of(zend_execute_data* call) { return Z_OBJ(call->This); }

bool is_callable(const Value& value) { return value.is(Type::object) && can_be_called(*value.as_object()); }

void give(Owned value, zval* result) {
  if (value) value.move_to(result);
}

void invoke(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const Ref callee = as_proxy(self_of(call))->bound();
    give(call_foreign(php, callee, OutgoingCall(php, *callee, call).call()), result);
  });
}

void construct(zend_execute_data* call, zval*) {
  from_script([&](InPhp& php) {
    zend_object* const self = self_of(call);
    if (as_proxy(self)->target) throw Error(Fault::invalid, "this proxy has been constructed already");
    const Ref made = construct_abroad(php, call);
    if (!as_proxy(self)->target) bind_proxy(self, made);
  });
}

/// Countable's method, unless the owner has one of that name.
void count(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const auto own = inherited_member(php, as_proxy(self_of(call))->bound(), self_of(call), "count");
    if (own && is_callable(*own)) {
      const OutgoingCall arguments(php, *own->as_object(), call);
      give(call_foreign(php, own->as_object(), arguments.call(as_proxy(self_of(call))->bound())), result);
    } else {
      ZVAL_LONG(result, count_of(php, self_of(call)));
    }
  });
}

void to_string(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const Value text = ask(php, self_of(call), [](KObject& target) -> Value {
      const auto own =
          target.operate({.what = target.traits().role == Role::path ? Operator::path_text : Operator::to_text});
      return own && (own->is(Type::string) || own->is(Type::bytes)) ? *own : target.display();
    });
    to_php(php, text).move_to(result);
  });
}

void json_serialize(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    zend_object* const self = self_of(call);
    const auto stated = ask(php, self, [](KObject& target) {
      return target.traits().plain ? std::nullopt : target.operate({.what = Operator::json_value});
    });
    if (stated) return to_php(php, *stated).move_to(result);
    Owned data = contents_of(php, self);
    const bool is_list = as_proxy(self)->target->kind() == Kind::list;
    if (!is_list && is_heir(self->ce)) {
      const Owned heir = Owned::share(self);
      SEPARATE_ARRAY(data.get());
      zend_hash_merge(data.table(), call_glue(php, "public_data", {&heir}).table(), zval_add_ref, true);
    }
    data.move_to(result);
    if (!is_list) convert_to_object(result);
  });
}

void get_iterator(zend_execute_data* call, zval* result) { zend_create_internal_iterator_zval(result, &call->This); }

/// Null, with an exception pending, where the call has another number of arguments.
zval* first_of(zend_execute_data* call, std::uint32_t count) {
  if (ZEND_CALL_NUM_ARGS(call) == count) return ZEND_CALL_ARG(call, 1);
  zend_wrong_parameters_count_error(count, count);
  return nullptr;
}

void offset_exists(zend_execute_data* call, zval* result) {
  zend_object* const self = self_of(call);
  if (zval* offset = first_of(call, 1)) ZVAL_BOOL(result, handlers_for_proxies().has_dimension(self, offset, 0));
}

void offset_get(zend_execute_data* call, zval* result) {
  zend_object* const self = self_of(call);
  if (zval* offset = first_of(call, 1)) handlers_for_proxies().read_dimension(self, offset, BP_VAR_R, result);
}

void offset_set(zend_execute_data* call, zval*) {
  zend_object* const self = self_of(call);
  zval* const offset = first_of(call, 2);
  if (offset != nullptr)
    handlers_for_proxies().write_dimension(self, Z_ISNULL_P(offset) ? nullptr : offset, offset + 1);
}

void offset_unset(zend_execute_data* call, zval*) {
  zend_object* const self = self_of(call);
  if (zval* offset = first_of(call, 1)) handlers_for_proxies().unset_dimension(self, offset);
}

}  // namespace

Owned call_foreign(InPhp& php, const Ref& callee, const Call& call, Value (KObject::*how)(const Call&)) {
  Owned result = to_php(php, abroad(php, [&] { return ((*callee).*how)(call); }));
  // A loop that calls abroad may never leave PHP, and the objects that it passed would pile up.
  if (has_releases(false)) try_in_php(nullptr, [](InPhp& inner) { run_releases(inner); });
  return result;
}

Ref function_behind(zval* object) {
  if (Z_OBJCE_P(object) != zend_ce_closure) return nullptr;
  const zend_function* const function = zend_get_closure_method_def(Z_OBJ_P(object));
  if (function->common.scope != proxy_class() || view(function->common.function_name) != "__invoke") return nullptr;
  return as_proxy(Z_OBJ_P(zend_get_closure_this_ptr(object)))->target;
}

Owned call_method(InPhp& php, const Ref& receiver, zend_object* self, const Value& name, HashTable* given) {
  auto member = inherited_member(php, receiver, self, name);
  if (!member && receiver->kind() == Kind::map) {
    member = abroad(php, [&] { return receiver->get(name, Access::item, Pass::live); });
  }
  if (!member && receiver->traits().is_class && name == "new") {
    return call_foreign(php, receiver, OutgoingCall(php, *receiver, {}, given).call(), &KObject::construct);
  }
  if (member && is_callable(*member)) {
    const OutgoingCall arguments(php, *member->as_object(), {}, given);
    return call_foreign(php, member->as_object(), arguments.call(receiver));
  }
  // What is a method to Ruby's programmers may be a property to Koine.
  if (member && zend_hash_num_elements(given) == 0) return to_php(php, *member);
  zend_throw_error(nullptr, "Call to undefined method %s::%s()", receiver->type_name().c_str(),
                   name.is(Type::string) ? name.as_string().c_str() : "");
  return {};
}

void call_any_method(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  HashTable* given = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "Sh", &name, &given) != SUCCESS) return;
  from_script([&](InPhp& php) {
    zend_object* const self = Z_TYPE(call->This) == IS_OBJECT ? self_of(call) : nullptr;
    const Ref receiver = self != nullptr ? as_proxy(self)->bound() : foreign_class(php, zend_get_called_scope(call));
    const bool is_iterator = self != nullptr && receiver->traits().iterator && !is_heir(self->ce);
    Owned value = is_iterator ? call_generator_method(php, self, view(name), given) : Owned();
    give(value ? std::move(value) : call_method(php, receiver, self, from_string(name), given), result);
  });
}

const zend_function_entry* proxy_methods() {
  const std::initializer_list<Parameter> name_and_arguments{{"name", MAY_BE_STRING}, {"arguments", MAY_BE_ARRAY}};
  static const std::array methods{
      declare("__construct", construct, {any_arguments}),
      declare("__invoke", invoke, {any_arguments}),
      declare("__call", call_any_method, name_and_arguments),
      declare("__callStatic", call_any_method, name_and_arguments, ZEND_TYPE_INIT_NONE(0), ZEND_ACC_STATIC),
      declare("__toString", to_string, {}, returning(MAY_BE_STRING)),
      declare("count", count, {any_arguments}, returning(MAY_BE_LONG)),
      declare("jsonSerialize", json_serialize, {}, returning(MAY_BE_ANY)),
      declare("getIterator", get_iterator, {}, ZEND_TYPE_INIT_CLASS_CONST("Iterator", 0, 0)),
      declare("offsetExists", offset_exists, {{"offset"}}, returning(MAY_BE_BOOL)),
      declare("offsetGet", offset_get, {{"offset"}}, returning(MAY_BE_ANY)),
      declare("offsetSet", offset_set, {{"offset"}, {"value"}}, returning(MAY_BE_VOID)),
      declare("offsetUnset", offset_unset, {{"offset"}}, returning(MAY_BE_VOID)),
      zend_function_entry{}};
  return methods.data();
}

}  // namespace koine::php
