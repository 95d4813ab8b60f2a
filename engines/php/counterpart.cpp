#include "engines/php/counterpart.h"

#include <algorithm>

#include "engines/php/convert.h"
#include "engines/php/model_class.h"
#include "engines/php/native_object.h"
#include "engines/php/proxy.h"
#include "engines/php/signatures.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

const Value& field_of(const Value& description, std::string_view name, Value::Type type) {
  const Value* const found = description.is(Value::Type::map) ? description.as_map().find(name) : nullptr;
  if (found != nullptr && found->is(type)) return *found;
  throw Error(Fault::invalid,
              "the description of a subclass needs " + std::string(describe(type)) + " as its " + std::string(name));
}

std::vector<std::string> names_in(const Value& description, std::string_view field) {
  std::vector<std::string> names;
  for (const Value& name : field_of(description, field, Value::Type::list).as_list().items) {
    if (name.is(Value::Type::string)) names.push_back(name.as_string());
  }
  return names;
}

std::shared_ptr<NativeObject> half_of(InPhp& php, zend_execute_data* call) {
  return std::static_pointer_cast<NativeObject>(wrap(php, Owned::share(Z_OBJ(call->This)).get()));
}

void call_override(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const auto half = half_of(php, call);
    if (!half->subclass) {
      throw Error(Fault::invalid,
                  "this " + half->type_name() + " has only its PHP half: its own language did not make it");
    }
    const std::array asked{Value(half), from_string(call->func->common.function_name)};
    const Value method =
        abroad(php, [&] { return half->subclass->read->call({.arguments = asked, .result = Pass::live}); });
    if (!method.is(Value::Type::object))
      throw Error(Fault::invalid, "the member " + to_text(asked[1]) + " is no method");
    call_foreign(php, method.as_object(), OutgoingCall(php, *method.as_object(), call).call(half)).move_to(result);
  });
}

/// Gives the same call to the base's magic method, if it has one.
bool pass_to_base(zend_execute_data* call, zend_function* zend_class_entry::* magic, zval* result) {
  zend_object* const self = Z_OBJ(call->This);
  zend_function* const inherited = self->ce->parent == nullptr ? nullptr : self->ce->parent->*magic;
  if (inherited == nullptr) return false;
  zend_call_known_instance_method(inherited, self, result, ZEND_CALL_NUM_ARGS(call), ZEND_CALL_ARG(call, 1));
  return true;
}

std::optional<Value> overriding_member(InPhp& php, zend_execute_data* call, const zend_string* name) {
  const auto half = half_of(php, call);
  return half->subclass ? half->subclass->member(php, half, from_string(name)) : std::nullopt;
}

const zend_property_info* declared_property(const zend_object* object, zend_string* name) {
  return static_cast<zend_property_info*>(zend_hash_find_ptr(&object->ce->properties_info, name));
}

void get_overridden(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) != SUCCESS) return;
  zend_object* const self = Z_OBJ(call->This);
  bool is_missing = false;
  from_script([&](InPhp& php) {
    auto found = overriding_member(php, call, name);
    is_missing = !found;
    // The base was written for a real array there.
    if (found && declared_property(self, name) != nullptr)
      found = abroad(php, [&] { return expand(found->is_pinned() ? Value(found->as_object()) : *found, Pass::copy); });
    if (found) to_php(php, *found).move_to(result);
  });
  if (is_missing && !pass_to_base(call, &zend_class_entry::__get, result)) {
    zend_error(E_WARNING, "Undefined property: %s::$%s", ZSTR_VAL(self->ce->name), ZSTR_VAL(name));
  }
}

void isset_overridden(zend_execute_data* call, zval* result) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) != SUCCESS) return;
  bool is_missing = false;
  from_script([&](InPhp& php) {
    const auto found = overriding_member(php, call, name);
    is_missing = !found;
    ZVAL_BOOL(result, found && !found->is_null());
  });
  if (is_missing) pass_to_base(call, &zend_class_entry::__isset, result);
}

void set_overridden(zend_execute_data* call, zval*) {
  zend_string* name = nullptr;
  zval* value = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "Sz", &name, &value) != SUCCESS) return;
  zend_object* const self = Z_OBJ(call->This);
  from_script([&](InPhp& php) {
    const auto half = half_of(php, call);
    const auto subclass = half->subclass;
    const std::array asked{Value(half), from_string(name)};
    if (subclass && (std::ranges::count(subclass->properties, view(name)) > 0 ||
                     abroad(php, [&] { return subclass->has->call({.arguments = asked}); }) == true)) {
      const std::array given{asked[0], asked[1], from_php(php, value, Pass::copy)};
      abroad(php, [&] { subclass->write->call({.arguments = given, .result = Pass::discard}); });
      return;
    }
    if (pass_to_base(call, &zend_class_entry::__set, Owned().get())) return;
    const zend_property_info* const declared = declared_property(self, name);
    if (declared != nullptr && (declared->flags & ZEND_ACC_PROTECTED) != 0 &&
        !Z_ISUNDEF_P(OBJ_PROP(self, declared->offset))) {
      return zend_throw_error(nullptr, "Cannot access protected property %s::$%s", ZSTR_VAL(self->ce->name),
                              ZSTR_VAL(name));
    }
    self->handlers->write_property(self, name, value, nullptr);
  });
}

/// PHP would free the name of a built-in method as memory of the process. Those made here are the request's.
void drop_method(zval* entry) {
  const zend_function& method = *Z_FUNC_P(entry);
  if (method.type == ZEND_INTERNAL_FUNCTION && method.common.scope->type == ZEND_USER_CLASS) {
    zend_string_release(method.common.function_name);
  } else {
    zend_function_dtor(entry);
  }
}

/// After linking, so that PHP does not hold it to the signature of what it overrides.
void add_method(zend_class_entry& type, std::string_view name, zif_handler body) {
  static const zend_function_entry model = declare("", nullptr, {any_arguments});
  const Owned key = Owned::text(lower_case(name));
  const auto* overridden = static_cast<zend_function*>(zend_hash_find_ptr(&type.function_table, key.string()));
  const std::uint32_t old_flags = overridden == nullptr ? 0 : overridden->common.fn_flags;
  if ((old_flags & ZEND_ACC_STATIC) != 0 || (overridden != nullptr && overridden->common.scope == &type)) return;
  const bool hides_private = (old_flags & (ZEND_ACC_PRIVATE | ZEND_ACC_CHANGED)) != 0;
  if ((old_flags & ZEND_ACC_FINAL) != 0 && (old_flags & ZEND_ACC_PRIVATE) == 0) {
    throw Error(Fault::invalid,
                "cannot override the final method " + name_of(overridden->common.scope) + "::" + std::string(name));
  }
  auto* const method =
      static_cast<zend_internal_function*>(zend_arena_alloc(&CG(arena), sizeof(zend_internal_function)));
  *method = {.type = ZEND_INTERNAL_FUNCTION,
             .fn_flags = ZEND_ACC_PUBLIC | ZEND_ACC_VARIADIC | ZEND_ACC_ARENA_ALLOCATED |
                         (hides_private ? ZEND_ACC_CHANGED : 0U),
             .function_name = zend_string_init(name.data(), name.size(), false),
             .scope = &type,
             .arg_info = const_cast<zend_internal_arg_info*>(model.arg_info + 1),
             .handler = body};
  zend_hash_update_ptr(&type.function_table, key.string(), method);
  zend_add_magic_method(&type, reinterpret_cast<zend_function*>(method), key.string());
}

void check_extensible(const zend_class_entry& base) {
  if ((base.ce_flags & ZEND_ACC_INTERFACE) != 0 && instanceof_function(&base, zend_ce_throwable)) {
    throw Error(Fault::invalid, "cannot implement PHP's " + name_of(&base) + ": extend Exception or Error instead");
  }
  const char* const reason = (base.ce_flags & ZEND_ACC_TRAIT) != 0            ? "a trait"
                             : (base.ce_flags & ZEND_ACC_FINAL) != 0          ? "final"
                             : (base.ce_flags & ZEND_ACC_READONLY_CLASS) != 0 ? "read-only"
                                                                              : nullptr;
  if (reason != nullptr) throw Error(Fault::invalid, "cannot extend PHP's " + name_of(&base) + ", which is " + reason);
}

void check_complete(const zend_class_entry& type) {
  if (type.get_iterator == nullptr && instanceof_function(&type, zend_ce_traversable)) {
    throw Error(Fault::invalid, name_of(&type) + " must implement Traversable as an Iterator or an IteratorAggregate");
  }
  for_each_value(&type.function_table, [&](zval* entry) {
    const auto& method = Z_FUNC_P(entry)->common;
    if ((method.fn_flags & ZEND_ACC_ABSTRACT) == 0) return;
    throw Error(Fault::invalid, name_of(&type) + " must implement the abstract method " + name_of(method.scope) +
                                    "::" + std::string(view(method.function_name)));
  });
}

}  // namespace

Subclass::Subclass(const Value& description)
    : name(field_of(description, "name", Value::Type::string).as_string()),
      methods(names_in(description, "methods")),
      properties(names_in(description, "properties")),
      has(field_of(description, "has", Value::Type::object).as_object()),
      read(field_of(description, "read", Value::Type::object).as_object()),
      write(field_of(description, "write", Value::Type::object).as_object()) {}

std::optional<Value> Subclass::member(InPhp& php, const Ref& half, const Value& key) const {
  const std::array asked{Value(half), key};
  return abroad(php, [&] {
    if (has->call({.arguments = asked}) != true) return std::optional<Value>();
    return std::optional(read->call({.arguments = asked, .result = Pass::live}));
  });
}

zend_class_entry* declare_counterpart(InPhp& php, zend_class_entry& base, const Subclass& subclass) {
  check_extensible(base);
  zend_class_entry& type =
      *declare_subclass(php, base, subclass.name.empty() ? "class@anonymous" : subclass.name, Listing::hidden);
  type.function_table.pDestructor = drop_method;
  add_method(type, "__get", get_overridden);
  add_method(type, "__isset", isset_overridden);
  add_method(type, "__set", set_overridden);
  for (const std::string& name : subclass.methods) {
    const std::string key = lower_case(name);
    if (key != "__construct" && key != "__destruct" && key != "__callstatic") add_method(type, name, call_override);
  }
  check_complete(type);
  type.ce_flags &= ~(ZEND_ACC_EXPLICIT_ABSTRACT_CLASS | ZEND_ACC_IMPLICIT_ABSTRACT_CLASS);
  type.ce_flags |= ZEND_ACC_FINAL | ZEND_ACC_ALLOW_DYNAMIC_PROPERTIES;
  // These keep the methods that `foreach` and subscripts call.
  for (zend_class_entry* interface : {zend_ce_iterator, zend_ce_aggregate, zend_ce_arrayaccess}) {
    if (instanceof_function(&type, interface)) interface->interface_gets_implemented(interface, &type);
  }
  return &type;
}

bool is_counterpart(const zend_class_entry* type) { return type->function_table.pDestructor == drop_method; }

void give_up_properties(zend_object* object, const Subclass& subclass) {
  for (const std::string& name : subclass.properties) {
    const zend_property_info* const declared = declared_property(object, Owned::text(name).string());
    if (declared == nullptr || (declared->flags & (ZEND_ACC_STATIC | ZEND_ACC_PRIVATE)) != 0) continue;
    zval* const slot = OBJ_PROP(object, declared->offset);
    const Owned dropped = Owned::adopt(*slot);
    ZVAL_UNDEF(slot);
    Z_PROP_FLAG_P(slot) = 0;
    if (object->properties != nullptr) HT_FLAGS(object->properties) |= HASH_FLAG_HAS_EMPTY_IND;
  }
}

}  // namespace koine::php
