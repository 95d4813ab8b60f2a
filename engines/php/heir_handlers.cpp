// What PHP's operators do to an instance of a script's class that extends a foreign one.
#include "engines/php/convert.h"
#include "engines/php/heirs.h"
#include "engines/php/proxy.h"

namespace koine::php {
namespace {

/// The member that the owner's half has, for a name that PHP's half has no property for.
std::optional<Value> base_property(zend_object* object, zend_string* name) {
  std::optional<Value> found;
  const bool is_own = zend_hash_exists(&object->ce->properties_info, name) ||
                      (object->properties != nullptr && zend_hash_exists(object->properties, name));
  if (is_own || !as_proxy(object)->target || EG(exception) != nullptr) return found;
  from_script([&](InPhp& php) { found = inherited_member(php, as_proxy(object)->target, object, from_string(name)); });
  return found;
}

zval* read_of_heir(zend_object* object, zend_string* name, int purpose, void** cache, zval* result) {
  const auto found = base_property(object, name);
  if (!found && EG(exception) == nullptr) return zend_std_read_property(object, name, purpose, cache, result);
  ZVAL_NULL(result);
  if (found) from_script([&](InPhp& php) { to_php(php, *found).move_to(result); });
  return result;
}

zval* write_of_heir(zend_object* object, zend_string* name, zval* value, void**) {
  if (base_property(object, name)) return handlers_for_proxies().write_property(object, name, value, nullptr);
  // With a cache, PHP would add a dynamic property to the next instance without asking.
  return EG(exception) == nullptr ? zend_std_write_property(object, name, value, nullptr) : &EG(error_zval);
}

zval* slot_of_heir(zend_object* object, zend_string* name, int purpose, void** cache) {
  if (base_property(object, name)) return nullptr;
  return EG(exception) == nullptr ? zend_std_get_property_ptr_ptr(object, name, purpose, cache) : &EG(error_zval);
}

int has_of_heir(zend_object* object, zend_string* name, int check, void** cache) {
  if (base_property(object, name)) return handlers_for_proxies().has_property(object, name, check, nullptr);
  return EG(exception) == nullptr ? zend_std_has_property(object, name, check, cache) : 0;
}

void unset_of_heir(zend_object* object, zend_string* name, void** cache) {
  if (base_property(object, name)) return handlers_for_proxies().unset_property(object, name, nullptr);
  if (EG(exception) == nullptr) zend_std_unset_property(object, name, cache);
}

zend_result closure_of_heir(zend_object* object, zend_class_entry** type, zend_function** function, zend_object** self,
                            bool only_checking) {
  const auto* method =
      static_cast<zend_function*>(zend_hash_str_find_ptr(&object->ce->function_table, ZEND_STRL("__invoke")));
  const auto get_closure =
      method->type == ZEND_USER_FUNCTION ? zend_std_get_closure : handlers_for_proxies().get_closure;
  return get_closure(object, type, function, self, only_checking);
}

}  // namespace

zend_object_handlers handlers_for_heirs() {
  const zend_object_handlers& of_proxies = handlers_for_proxies();
  zend_object_handlers handlers = std_object_handlers;
  handlers.offset = of_proxies.offset;
  handlers.free_obj = of_proxies.free_obj;
  handlers.clone_obj = nullptr;
  handlers.do_operation = of_proxies.do_operation;
  handlers.compare = of_proxies.compare;
  handlers.cast_object = of_proxies.cast_object;
  handlers.read_property = read_of_heir;
  handlers.write_property = write_of_heir;
  handlers.get_property_ptr_ptr = slot_of_heir;
  handlers.has_property = has_of_heir;
  handlers.unset_property = unset_of_heir;
  handlers.get_closure = closure_of_heir;
  return handlers;
}

}  // namespace koine::php
