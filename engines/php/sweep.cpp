// Frees the realms of ended workspaces. PHP itself frees code only when its one request ends, which here is never.
#include "engines/php/sweep.h"

#include <zend_fibers.h>
#include <zend_generators.h>

#include <list>
#include <unordered_set>

#include "engines/php/chores.h"
#include "engines/php/executor.h"
#include "engines/php/proxy.h"

namespace koine::php {
namespace {

/// Freeing takes a pass over all objects, so it waits for this many realms.
constexpr std::size_t batch = 16;

struct Realms {
  std::mutex mutex;
  std::list<std::unique_ptr<Realm>> in_use;
  /// Their values have been dropped, and their code is left. Guarded by PHP's lock.
  std::list<std::unique_ptr<Realm>> emptied;
  std::size_t survivors = 0;
};

Realms& realms() {
  static auto* const made = new Realms;
  return *made;
}

std::atomic<bool> sweep_asked = false;
std::unordered_map<const zend_string*, zif_handler> pinning_functions;

/// In place, because caches and closures point at the slot.
void drop(zval* slot) {
  if (Z_TYPE_P(slot) == IS_INDIRECT) return;
  ZVAL_DEREF(slot);
  if (Z_TYPE_P(slot) != IS_OBJECT && Z_TYPE_P(slot) != IS_ARRAY && Z_TYPE_P(slot) != IS_RESOURCE) return;
  const Owned dropped = Owned::adopt(*slot);
  ZVAL_NULL(slot);
}

void drop_statics(zend_function& function) {
  if (function.type != ZEND_USER_FUNCTION || function.op_array.static_variables == nullptr) return;
  if (auto* statics = static_cast<HashTable*>(ZEND_MAP_PTR_GET(function.op_array.static_variables_ptr))) {
    for_each_value(statics, drop);
  }
}

void drop_statics_of_class(zend_class_entry& type) {
  for_each_value(&type.function_table, [](zval* method) { drop_statics(*Z_FUNC_P(method)); });
  if (type.default_static_members_count == 0 || CE_STATIC_MEMBERS(&type) == nullptr) return;
  for (zval& member : std::span(CE_STATIC_MEMBERS(&type), type.default_static_members_count)) drop(&member);
}

/// Enum cases live in these.
void drop_constants_of_class(zend_class_entry& type) {
  for_each_value(&type.constants_table, [&](zval* entry) {
    auto* constant = static_cast<zend_class_constant*>(Z_PTR_P(entry));
    if (constant->ce == &type || (Z_CONSTANT_FLAGS(constant->value) & CONST_OWNED) != 0) drop(&constant->value);
  });
  for (zval& value : std::span(type.default_properties_table, type.default_properties_count)) drop(&value);
}

void drop_values(Realm& realm) {
  Realm::switch_to(&realm);
  while (zend_hash_num_elements(&EG(symbol_table)) > 0 && EG(exception) == nullptr) {
    zend_hash_reverse_apply(&EG(symbol_table), [](zval*) { return ZEND_HASH_APPLY_REMOVE; });
  }
  realm.for_each_function(drop_statics);
  realm.for_each_class(drop_statics_of_class);
  for (zval* handler : {&EG(user_error_handler), &EG(user_exception_handler)}) {
    const Owned dropped = Owned::adopt(*handler);
    ZVAL_UNDEF(handler);
  }
  for (zend_stack* handlers : {&EG(user_error_handlers), &EG(user_exception_handlers)}) {
    zend_stack_clean(handlers, [](void* handler) { zval_ptr_dtor(static_cast<zval*>(handler)); }, true);
  }
  const Owned autoloaders = Owned::adopt(realm.autoloaders);
  ZVAL_EMPTY_ARRAY(&realm.autoloaders);
}

/// Only once the realm's destructors have run, and only where no other realm can be using its classes.
void drop_constants(Realm& realm) {
  if (realm.mingled || realm.holds > 0 || realm.is_lost() || !realm.is_set_up()) return;
  Realm::switch_to(&realm);
  realm.for_each_constant([](zend_constant& constant) { drop(&constant.value); });
  realm.for_each_class(drop_constants_of_class);
}

/// The realms and classes that some object refers to.
struct Census {
  Census() {
    const zend_class_entry* const reflector = find_class("Reflector");
    for (zend_object* object : std::span(EG(objects_store).object_buckets, EG(objects_store).top).subspan(1)) {
      if (!IS_OBJ_VALID(object)) continue;
      used.insert(object->ce);
      if (object->ce == zend_ce_closure) note(zend_get_closure_method_def(object));
      if (object->ce == zend_ce_generator) {
        if (const zend_execute_data* frame = reinterpret_cast<zend_generator*>(object)->execute_data) note(frame->func);
      }
      if (object->ce == zend_ce_fiber || instanceof_function(object->ce, reflector)) has_opaque_objects = true;
    }
  }

  void note(const zend_function* function) {
    used.insert(realm_of(*function));
    used.insert(function->common.scope);
  }

  [[nodiscard]] bool needs(Realm& realm) const {
    bool needed = realm.holds > 0 || used.contains(&realm) || (realm.mingled && has_opaque_objects);
    realm.for_each_class([&](zend_class_entry& type) { needed = needed || used.contains(&type); });
    return needed;
  }

  std::unordered_set<const void*> used;
  /// Objects that may point into any realm that theirs has met.
  bool has_opaque_objects = false;
};

void free_unused() {
  zend_gc_collect_cycles();
  for (const auto& realm : realms().emptied) drop_constants(*realm);
  const Census census;
  realms().emptied.remove_if([&](const std::unique_ptr<Realm>& realm) {
    if (realm->is_lost() || !realm->is_set_up()) return realm->holds == 0;
    Realm::switch_to(realm.get());
    if (census.needs(*realm)) return false;
    realm->destroy();
    return true;
  });
  realms().survivors = realms().emptied.size();
}

void empty_ended_realms(InPhp& php) {
  for (;;) {
    Realm* ended = nullptr;
    {
      const std::lock_guard lock(realms().mutex);
      auto& in_use = realms().in_use;
      const auto found = std::ranges::find_if(
          in_use, [](const auto& realm) { return realm->holds == 0 && (!realm->pinned || realm->is_lost()); });
      if (found == in_use.end()) return;
      ended = found->get();
      realms().emptied.splice(realms().emptied.end(), in_use, found);
    }
    if (ended->is_set_up() && !ended->is_lost()) drop_values(*ended);
    if (EG(exception) != nullptr) ask_for_sweep();
    php.check();
  }
}

void sweep(InPhp& php, bool thorough) {
  // A frame further out may be running the very code, so this waits until there is none.
  if (!php.is_outermost()) return defer_until_idle([thorough](InPhp& later) { sweep(later, thorough); });
  sweep_asked = false;
  empty_ended_realms(php);
  if (thorough || realms().emptied.size() >= realms().survivors + batch) free_unused();
}

bool reaches_proxy(zval* root) {
  std::unordered_set<const void*> seen;
  std::vector<zval> open{*root};
  const auto add = [&](zval* value) {
    ZVAL_DEREF(value);
    if (Z_COLLECTABLE_P(value) && seen.insert(Z_COUNTED_P(value)).second) open.push_back(*value);
  };
  while (!open.empty()) {
    zval* value = &open.back();
    ZVAL_DEREF(value);
    const zval next = *value;
    open.pop_back();
    if (Z_TYPE(next) == IS_ARRAY) for_each_value(Z_ARRVAL(next), add);
    if (Z_TYPE(next) != IS_OBJECT) continue;
    if (as_proxy(Z_OBJ(next)) != nullptr) return true;
    zval* members = nullptr;
    int count = 0;
    const HashTable* const more = Z_OBJ(next)->handlers->get_gc(Z_OBJ(next), &members, &count);
    for (zval& member : std::span(members, count)) add(&member);
    if (more != nullptr) for_each_value(more, add);
  }
  return false;
}

void pin_and_call(zend_execute_data* call, zval* result) {
  Realm::current()->pinned = true;
  pinning_functions.at(call->func->common.function_name)(call, result);
}

}  // namespace

RealmHold make_realm(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope) {
  const std::lock_guard lock(realms().mutex);
  return RealmHold(realms().in_use.emplace_back(std::make_unique<Realm>(std::move(workspace), std::move(scope))).get());
}

void ask_for_sweep() {
  if (!sweep_asked.exchange(true)) add_chore([](InPhp& php) { sweep(php, false); });
}

void collect_garbage(InPhp& php) {
  zend_gc_collect_cycles();
  sweep(php, true);
}

void unbind_foreign_objects(InPhp&) {
  std::vector<Owned> names;
  for_each(&EG(symbol_table), [&](zend_string* name, zend_long, zval* value) {
    if (name != nullptr && reaches_proxy(value)) names.push_back(Owned::adopt(zend_string_copy(name)));
  });
  for (const Owned& name : names) zend_hash_del_ind(&EG(symbol_table), name.string());
}

void install_pinning() {
  for (const char* name :
       {"stream_wrapper_register", "stream_register_wrapper", "stream_filter_register", "register_tick_function",
        "header_register_callback", "session_set_save_handler", "libxml_set_external_entity_loader"}) {
    if (zend_function* function = find_function(name)) {
      pinning_functions[function->common.function_name] =
          std::exchange(function->internal_function.handler, pin_and_call);
    }
  }
}

}  // namespace koine::php
