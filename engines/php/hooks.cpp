#include "engines/php/hooks.h"

#include <map>
#include <set>

#include "engines/php/native_object.h"
#include "kobject/announce.h"

namespace koine::php {
namespace {

/// The handlers of one observed object. PHP finds them through the object, and they lead back to the rest.
struct Hooked : zend_object_handlers {
  const zend_object_handlers* usual = nullptr;
  std::weak_ptr<KObject> wrapper;
  /// A key is in here twice where its next hook has overtaken its unhook.
  std::multiset<std::string, std::less<>> keys;
  /// Those that are being assigned, so that a `__set` which assigns the same key announces once.
  std::set<std::string, std::less<>> changing;
};

std::map<const KObject*, std::shared_ptr<Hooked>>& hooked_objects() {
  static auto* const table = new std::map<const KObject*, std::shared_ptr<Hooked>>;
  return *table;
}

const Hooked& hooks_of(const zend_object* object) { return *static_cast<const Hooked*>(object->handlers); }

bool is_manual(zend_class_entry* type, const std::string& key) {
  const auto* constant = static_cast<zend_class_constant*>(
      zend_hash_str_find_ptr(CE_CONSTANTS_TABLE(type), ZEND_STRL("KOINE_MANUAL_KEYS")));
  if (constant == nullptr || Z_TYPE(constant->value) != IS_ARRAY) return false;
  bool listed = false;
  for_each_value(Z_ARRVAL(constant->value),
                 [&](zval* name) { listed = listed || (Z_TYPE_P(name) == IS_STRING && view(Z_STR_P(name)) == key); });
  return listed;
}

/// Runs `assign` with the object's usual handlers.
void announcing(zend_object* object, zend_string* name, FunctionRef<void(const zend_object_handlers&)> assign) {
  const Hooked& found = hooks_of(object);
  if (!found.keys.contains(view(name)) || found.changing.contains(view(name))) return assign(*found.usual);
  from_script([&](InPhp& php) {
    // An observer may cancel itself, or drop the object.
    const Owned alive = Owned::share(object);
    const Ref wrapper = found.wrapper.lock();
    const std::shared_ptr<Hooked> hooked = hooked_objects().at(wrapper.get());
    const std::string key(view(name));
    abroad(php, [&] { will_change(*wrapper, key); });
    hooked->changing.insert(key);
    assign(*hooked->usual);
    hooked->changing.erase(key);
    const auto conclude = EG(exception) == nullptr ? did_change : abandon_change;
    abroad(php, [&] { conclude(*wrapper, key); });
  });
}

zval* write_property(zend_object* object, zend_string* name, zval* value, void**) {
  announcing(object, name,
             [&](const zend_object_handlers& usual) { usual.write_property(object, name, value, nullptr); });
  return EG(exception) == nullptr ? value : &EG(error_zval);
}

void unset_property(zend_object* object, zend_string* name, void**) {
  announcing(object, name, [&](const zend_object_handlers& usual) { usual.unset_property(object, name, nullptr); });
}

/// With no pointer, `+=` and `++` read and then write.
zval* get_property_ptr_ptr(zend_object* object, zend_string* name, int type, void** cache) {
  const Hooked& hooked = hooks_of(object);
  if (type == BP_VAR_RW && hooked.keys.contains(view(name))) return nullptr;
  return hooked.usual->get_property_ptr_ptr(object, name, type, cache);
}

/// An assignment that has seen another instance of the class would write past the handlers.
int assign_property(zend_execute_data* frame) {
  if (!hooked_objects().empty() && frame->opline->op2_type == IS_CONST) {
    frame->run_time_cache[frame->opline->extended_value / sizeof(void*)] = nullptr;
  }
  return ZEND_USER_OPCODE_DISPATCH;
}

}  // namespace

void install_hooks() { zend_set_user_opcode_handler(ZEND_ASSIGN_OBJ, assign_property); }

void hook_property(InPhp&, NativeObject& wrapper, zend_object* object, const std::string& key) {
  const auto refuse = [&](const char* reason) {
    throw Error(Fault::invalid, "this php " + wrapper.type_name() + " cannot be observed: " + reason);
  };
  const auto* property =
      static_cast<zend_property_info*>(zend_hash_str_find_ptr(&object->ce->properties_info, key.data(), key.size()));
  if (property != nullptr && (property->flags & ZEND_ACC_READONLY) != 0) refuse("the property is read-only");
  if (!hooked_objects().contains(&wrapper) && object->handlers != &std_object_handlers) refuse("it is built in");
  if (is_manual(object->ce, key)) return;

  std::shared_ptr<Hooked>& hooked = hooked_objects()[&wrapper];
  if (!hooked) {
    hooked = std::make_shared<Hooked>(*object->handlers, object->handlers, wrapper.weak_from_this());
    hooked->write_property = write_property;
    hooked->unset_property = unset_property;
    hooked->get_property_ptr_ptr = get_property_ptr_ptr;
    object->handlers = hooked.get();
  }
  hooked->keys.insert(key);
}

void unhook_property(InPhp&, NativeObject& wrapper, zend_object* object, const std::string& key) {
  const auto entry = hooked_objects().find(&wrapper);
  if (entry == hooked_objects().end()) return;
  Hooked& hooked = *entry->second;
  hooked.keys.extract(key);
  if (!hooked.keys.empty()) return;
  if (object != nullptr) object->handlers = hooked.usual;
  hooked_objects().erase(entry);
}

}  // namespace koine::php
