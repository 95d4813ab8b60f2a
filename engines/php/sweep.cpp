// Frees the top levels of ended workspaces. PHP itself frees code only when its one request ends, which here is never.
#include "engines/php/sweep.h"
#include "engines/php/heirs.h"
#include "engines/php/stand_ins.h"

#include <zend_fibers.h>
#include <zend_generators.h>

#include <deque>
#include <list>
#include <unordered_set>

#include "engines/php/executor.h"
#include "engines/php/memory.h"
#include "engines/php/proxy.h"

namespace koine::php {
namespace {

constexpr std::size_t least_batch = 16;
/// About what a top level's own tables take of PHP's heap.
constexpr std::size_t top_level_bytes = std::size_t{256} << 10U;

struct TopLevels {
  std::mutex mutex;
  std::unordered_map<const TopLevel*, std::unique_ptr<TopLevel>> in_use;
  /// Keys of `in_use` to look at. Some may be held again, or be there no more.
  std::deque<const TopLevel*> let_go;
  /// Their values have been dropped, and their code is left. Guarded by PHP's lock.
  std::list<std::unique_ptr<TopLevel>> emptied;
  std::size_t survivors = 0;
};

TopLevels& top_levels() {
  static auto* const made = new TopLevels;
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

void for_each_static(const TopLevel& top_level, SlotVisitor visit) {
  const auto visit_function = [&](zend_function& function) {
    if (function.type != ZEND_USER_FUNCTION || function.op_array.static_variables == nullptr) return;
    if (auto* statics = static_cast<HashTable*>(ZEND_MAP_PTR_GET(function.op_array.static_variables_ptr))) {
      for_each_value(statics, visit);
    }
  };
  top_level.for_each_function(visit_function);
  top_level.for_each_class([&](zend_class_entry& type) {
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

void drop_autoloaders(TopLevel& top_level) {
  const Owned autoloaders = Owned::adopt(top_level.autoloaders);
  ZVAL_EMPTY_ARRAY(&top_level.autoloaders);
}

void forget_foreign_classes(const TopLevel* top_level) {
  forget_heirs(top_level);
  forget_stand_ins(top_level);
}

void drop_values(TopLevel& top_level) {
  TopLevel::switch_to(&top_level);
  while (zend_hash_num_elements(&EG(symbol_table)) > 0 && EG(exception) == nullptr) {
    zend_hash_reverse_apply(&EG(symbol_table), [](zval*) { return ZEND_HASH_APPLY_REMOVE; });
  }
  for_each_static(top_level, [](zval* slot) { drop(slot); });
  drop_handlers();
  drop_autoloaders(top_level);
  forget_foreign_classes(&top_level);
}

/// Only once the top level's destructors have run, and only where no other top level can be using its classes.
void drop_constants(TopLevel& top_level) {
  if (top_level.mingled || top_level.references > 0 || top_level.is_lost() || !top_level.is_set_up()) return;
  TopLevel::switch_to(&top_level);
  top_level.for_each_constant([](zend_constant& constant) { drop(&constant.value); });
  top_level.for_each_class(drop_constants_of_class);
}

/// The top levels and classes that some object refers to.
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
    used.insert(top_level_of(*function));
    used.insert(function->common.scope);
  }

  [[nodiscard]] bool needs(TopLevel& top_level) const {
    bool needed = top_level.references > 0 || used.contains(&top_level) || (top_level.mingled && has_opaque_objects);
    top_level.for_each_class([&](zend_class_entry& type) { needed = needed || used.contains(&type); });
    return needed;
  }

  std::unordered_set<const void*> used;
  /// Objects that may point into any top level that theirs has met.
  bool has_opaque_objects = false;
};

void free_unused() {
  zend_gc_collect_cycles();
  for (const auto& top_level : top_levels().emptied) drop_constants(*top_level);
  const Census census;
  top_levels().emptied.remove_if([&](const std::unique_ptr<TopLevel>& top_level) {
    if (top_level->is_lost() || !top_level->is_set_up()) return top_level->references == 0;
    TopLevel::switch_to(top_level.get());
    if (census.needs(*top_level)) return false;
    forget_foreign_classes(top_level.get());
    top_level->destroy();
    return true;
  });
  top_levels().survivors = top_levels().emptied.size();
}

/// Null where no other has ended.
TopLevel* take_ended_top_level() {
  const std::lock_guard lock(top_levels().mutex);
  for (auto& let_go = top_levels().let_go; !let_go.empty(); let_go.pop_front()) {
    const auto found = top_levels().in_use.find(let_go.front());
    if (found == top_levels().in_use.end()) continue;
    const TopLevel& top_level = *found->second;
    if (top_level.references > 0 || (top_level.pinned && !top_level.is_lost())) continue;
    return top_levels().emptied.emplace_back(std::move(top_levels().in_use.extract(found).mapped())).get();
  }
  return nullptr;
}

void empty_ended_top_levels(InPhp& php) {
  while (TopLevel* ended = take_ended_top_level()) {
    if (ended->is_set_up() && !ended->is_lost()) drop_values(*ended);
    // For the others that have ended.
    if (EG(exception) != nullptr) ask_for_sweep(ended);
    php.check();
  }
}

/// Freeing takes a pass over the whole heap, so it waits until it gains a share of that, or of the room that is left.
bool is_worth_freeing() {
  const std::size_t waiting = top_levels().emptied.size() - top_levels().survivors;
  const std::size_t used = zend_memory_usage(false);
  const std::size_t room = std::max(static_cast<std::size_t>(PG(memory_limit)), used) - used;
  return waiting >= least_batch && waiting * top_level_bytes >= std::min(used, room) / 3;
}

void sweep(InPhp& php, bool thorough) {
  // A frame further out may be running the very code, so this waits until there is none.
  if (!php.is_outermost()) return release_when_idle([thorough](InPhp& later) { sweep(later, thorough); });
  sweep_asked = false;
  empty_ended_top_levels(php);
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
  TopLevel::current()->pinned = true;
  proceed(call, result);
}

}  // namespace

TopLevelRef make_top_level(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope) {
  auto made = std::make_unique<TopLevel>(std::move(workspace), std::move(scope));
  TopLevelRef ref(made.get());
  const std::lock_guard lock(top_levels().mutex);
  top_levels().in_use.emplace(ref.get(), std::move(made));
  return ref;
}

void ask_for_sweep(const TopLevel* top_level) {
  {
    const std::lock_guard lock(top_levels().mutex);
    top_levels().let_go.push_back(top_level);
  }
  if (!sweep_asked.exchange(true)) queue_release([](InPhp& php) { sweep(php, false); });
}

void collect_garbage(InPhp& php) {
  zend_gc_collect_cycles();
  sweep(php, true);
}

void unbind_foreign_objects(InPhp&) {
  unbind_where([](zend_object* object) { return as_proxy(object) != nullptr; });
  forget_foreign_classes(TopLevel::current());
}

void drop_native_objects(InPhp&) {
  const auto is_native = [](zend_object* object) {
    return object->handlers->free_obj != zend_object_std_dtor && object->ce != zend_ce_closure &&
           as_proxy(object) == nullptr;
  };
  const auto drop_if_native = [&](zval* slot) {
    if (reaches(slot, is_native)) drop(slot);
  };
  TopLevel& top_level = *TopLevel::current();
  unbind_where(is_native);
  for_each_static(top_level, drop_if_native);
  top_level.for_each_constant([&](zend_constant& constant) { drop_if_native(&constant.value); });
  drop_handlers();
  if (reaches(&top_level.autoloaders, is_native)) drop_autoloaders(top_level);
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
