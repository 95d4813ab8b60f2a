// Frees the realms of ended workspaces. PHP itself frees code only when its one request ends, which here is never.
#include "engines/php/sweep.h"

#include <zend_fibers.h>
#include <zend_generators.h>

#include <deque>
#include <list>
#include <unordered_set>

#include "engines/php/chores.h"
#include "engines/php/executor.h"
#include "engines/php/proxy.h"

namespace koine::php {
namespace {

constexpr std::size_t least_batch = 16;
/// About what a realm's own tables take of PHP's heap.
constexpr std::size_t realm_bytes = std::size_t{256} << 10U;

struct Realms {
  std::mutex mutex;
  std::unordered_map<const Realm*, std::unique_ptr<Realm>> in_use;
  /// Keys of `in_use` to look at. Some may be held again, or be there no more.
  std::deque<const Realm*> let_go;
  /// Their values have been dropped, and their code is left. Guarded by PHP's lock.
  std::list<std::unique_ptr<Realm>> emptied;
  std::size_t survivors = 0;
};

Realms& realms() {
  static auto* const made = new Realms;
  return *made;
}

std::atomic<bool> sweep_asked = false;

/// In place, because caches and closures point at the slot.
void drop(zval* slot) {
  if (Z_TYPE_P(slot) == IS_INDIRECT) return;
  ZVAL_DEREF(slot);
  if (Z_TYPE_P(slot) != IS_OBJECT && Z_TYPE_P(slot) != IS_ARRAY && Z_TYPE_P(slot) != IS_RESOURCE) return;
  const Owned dropped = Owned::adopt(*slot);
  ZVAL_NULL(slot);
}

using SlotVisitor = FunctionRef<void(zval*)>;

void for_each_static(const Realm& realm, SlotVisitor visit) {
  const auto visit_function = [&](zend_function& function) {
    if (function.type != ZEND_USER_FUNCTION || function.op_array.static_variables == nullptr) return;
    if (auto* statics = static_cast<HashTable*>(ZEND_MAP_PTR_GET(function.op_array.static_variables_ptr))) {
      for_each_value(statics, visit);
    }
  };
  realm.for_each_function(visit_function);
  realm.for_each_class([&](zend_class_entry& type) {
    for_each_value(&type.function_table, [&](zval* method) { visit_function(*Z_FUNC_P(method)); });
    if (type.default_static_members_count == 0 || CE_STATIC_MEMBERS(&type) == nullptr) return;
    for (zval& member : std::span(CE_STATIC_MEMBERS(&type), type.default_static_members_count)) visit(&member);
  });
}

/// Enum cases live in these.
void drop_constants_of_class(zend_class_entry& type) {
  for_each_value(&type.constants_table, [&](zval* entry) {
    auto* constant = static_cast<zend_class_constant*>(Z_PTR_P(entry));
    if (constant->ce == &type || (Z_CONSTANT_FLAGS(constant->value) & CONST_OWNED) != 0) drop(&constant->value);
  });
  for (zval& value : std::span(type.default_properties_table, type.default_properties_count)) drop(&value);
}

void drop_handlers() {
  for (zval* handler : {&EG(user_error_handler), &EG(user_exception_handler)}) {
    const Owned dropped = Owned::adopt(*handler);
    ZVAL_UNDEF(handler);
  }
  for (zend_stack* handlers : {&EG(user_error_handlers), &EG(user_exception_handlers)}) {
    zend_stack_clean(handlers, [](void* handler) { zval_ptr_dtor(static_cast<zval*>(handler)); }, true);
  }
}

void drop_autoloaders(Realm& realm) {
  const Owned autoloaders = Owned::adopt(realm.autoloaders);
  ZVAL_EMPTY_ARRAY(&realm.autoloaders);
}

void drop_values(Realm& realm) {
  Realm::switch_to(&realm);
  while (zend_hash_num_elements(&EG(symbol_table)) > 0 && EG(exception) == nullptr) {
    zend_hash_reverse_apply(&EG(symbol_table), [](zval*) { return ZEND_HASH_APPLY_REMOVE; });
  }
  for_each_static(realm, [](zval* slot) { drop(slot); });
  drop_handlers();
  drop_autoloaders(realm);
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

/// Null where no other has ended.
Realm* take_ended_realm() {
  const std::lock_guard lock(realms().mutex);
  for (auto& let_go = realms().let_go; !let_go.empty(); let_go.pop_front()) {
    const auto found = realms().in_use.find(let_go.front());
    if (found == realms().in_use.end()) continue;
    const Realm& realm = *found->second;
    if (realm.holds > 0 || (realm.pinned && !realm.is_lost())) continue;
    return realms().emptied.emplace_back(std::move(realms().in_use.extract(found).mapped())).get();
  }
  return nullptr;
}

void empty_ended_realms(InPhp& php) {
  while (Realm* ended = take_ended_realm()) {
    if (ended->is_set_up() && !ended->is_lost()) drop_values(*ended);
    // For the others that have ended.
    if (EG(exception) != nullptr) ask_for_sweep(ended);
    php.check();
  }
}

/// Freeing takes a pass over the whole heap, so it waits until it gains a share of that, or of the room that is left.
bool is_worth_freeing() {
  const std::size_t waiting = realms().emptied.size() - realms().survivors;
  const std::size_t used = zend_memory_usage(false);
  const std::size_t room = std::max(static_cast<std::size_t>(PG(memory_limit)), used) - used;
  return waiting >= least_batch && waiting * realm_bytes >= std::min(used, room) / 3;
}

void sweep(InPhp& php, bool thorough) {
  // A frame further out may be running the very code, so this waits until there is none.
  if (!php.is_outermost()) return defer_until_idle([thorough](InPhp& later) { sweep(later, thorough); });
  sweep_asked = false;
  empty_ended_realms(php);
  if (thorough || is_worth_freeing()) free_unused();
}

using ObjectTest = FunctionRef<bool(zend_object*)>;

bool reaches(zval* root, ObjectTest is_wanted) {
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
    if (is_wanted(Z_OBJ(next))) return true;
    zval* members = nullptr;
    int count = 0;
    const HashTable* const more = Z_OBJ(next)->handlers->get_gc(Z_OBJ(next), &members, &count);
    for (zval& member : std::span(members, count)) add(&member);
    if (more != nullptr) for_each_value(more, add);
  }
  return false;
}

void unbind_where(ObjectTest is_wanted) {
  std::vector<Owned> names;
  for_each(&EG(symbol_table), [&](zend_string* name, zend_long, zval* value) {
    if (name != nullptr && reaches(value, is_wanted)) names.push_back(Owned::adopt(zend_string_copy(name)));
  });
  for (const Owned& name : names) zend_hash_del_ind(&EG(symbol_table), name.string());
}

void pin_and_call(zend_execute_data* call, zval* result) {
  Realm::current()->pinned = true;
  proceed(call, result);
}

}  // namespace

RealmHold make_realm(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope) {
  auto made = std::make_unique<Realm>(std::move(workspace), std::move(scope));
  RealmHold hold(made.get());
  const std::lock_guard lock(realms().mutex);
  realms().in_use.emplace(hold.get(), std::move(made));
  return hold;
}

void ask_for_sweep(const Realm* realm) {
  {
    const std::lock_guard lock(realms().mutex);
    realms().let_go.push_back(realm);
  }
  if (!sweep_asked.exchange(true)) add_chore([](InPhp& php) { sweep(php, false); });
}

void collect_garbage(InPhp& php) {
  zend_gc_collect_cycles();
  sweep(php, true);
}

void unbind_foreign_objects(InPhp&) {
  unbind_where([](zend_object* object) { return as_proxy(object) != nullptr; });
}

void drop_native_objects(InPhp&) {
  const auto is_native = [](zend_object* object) {
    return object->handlers->free_obj != zend_object_std_dtor && object->ce != zend_ce_closure &&
           as_proxy(object) == nullptr;
  };
  const auto drop_if_native = [&](zval* slot) {
    if (reaches(slot, is_native)) drop(slot);
  };
  Realm& realm = *Realm::current();
  unbind_where(is_native);
  for_each_static(realm, drop_if_native);
  realm.for_each_constant([&](zend_constant& constant) { drop_if_native(&constant.value); });
  drop_handlers();
  if (reaches(&realm.autoloaders, is_native)) drop_autoloaders(realm);
}

void install_pinning() {
  for (const char* name :
       {"stream_wrapper_register", "stream_register_wrapper", "stream_filter_register", "register_tick_function",
        "header_register_callback", "session_set_save_handler", "libxml_set_external_entity_loader",
        "register_shutdown_function", "session_register_shutdown"}) {
    intercept(find_function(name), pin_and_call);
  }
}

}  // namespace koine::php
