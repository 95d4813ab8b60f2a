#include "engines/php/top_level.h"

#include <ranges>
#include <span>

#include "engines/php/executor.h"
#include "engines/php/output.h"
#include "engines/php/program.h"
#include "engines/php/stand_ins.h"
#include "engines/php/sweep.h"

extern "C" {
#include <ext/standard/basic_functions.h>
}

namespace koine::php {
namespace {

constexpr std::size_t arena_bytes = std::size_t{16} << 10U;

/// How many entries of each table are built in. They come first.
struct {
  std::uint32_t functions, classes, constants;
} built_in;

std::uint64_t top_levels_set_up = 0;

/// The copy owns no entry: `TopLevel::destroy` frees those that scripts add.
HashTable* copy_of(HashTable* table) {
  HashTable* const copy = zend_new_array(zend_hash_num_elements(table));
  copy->pDestructor = nullptr;
  zend_hash_real_init_mixed(copy);
  for_each(table, [copy](zend_string* key, zend_long, zval* entry) { _zend_hash_append(copy, key, entry); });
  return copy;
}

/// PHP would make the cache of a function, or of a closure in it, at first use, in the arena of whichever top level is
/// calling.
void give_cache(zend_function& function) {
  if (function.type != ZEND_USER_FUNCTION) return;
  zend_op_array& code = function.op_array;
  zend_init_func_run_time_cache(&code);
  for (zend_op_array* inner : std::span(code.dynamic_func_defs, code.num_dynamic_func_defs)) {
    // Closures share the cache only within the scope that it is noted for.
    if ((inner->fn_flags & ZEND_ACC_CLOSURE) != 0 && RUN_TIME_CACHE(inner) == nullptr) inner->scope = code.scope;
    give_cache(*reinterpret_cast<zend_function*>(inner));
  }
}

void give_caches(zend_class_entry& type) {
  for_each_value(&type.function_table, [](zval* method) { give_cache(*Z_FUNC_P(method)); });
}

bool is_closure(zval* value) {
  ZVAL_DEREF(value);
  return Z_TYPE_P(value) == IS_OBJECT && Z_OBJCE_P(value) == zend_ce_closure;
}

}  // namespace

void Globals::swap_with_php() {
  std::swap(functions, EG(function_table));
  std::swap(classes, EG(class_table));
  std::swap(constants, EG(zend_constants));
  CG(function_table) = EG(function_table);
  CG(class_table) = EG(class_table);
  std::swap(arena, CG(arena));
  std::swap(variables, EG(symbol_table));
  std::swap(included_files, EG(included_files));
  std::swap(error_handler, EG(user_error_handler));
  std::swap(exception_handler, EG(user_exception_handler));
  std::swap(error_handler_levels, EG(user_error_handler_error_reporting));
  std::swap(error_reporting, EG(error_reporting));
  std::swap(error_handlers, EG(user_error_handlers));
  std::swap(error_handlers_levels, EG(user_error_handlers_error_reporting));
  std::swap(exception_handlers, EG(user_exception_handlers));
  std::swap(shutdown_functions, BG(user_shutdown_function_names));
}

TopLevel::TopLevel(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope)
    : workspace(std::move(workspace)), scope(std::move(scope)) {}

TopLevel::~TopLevel() = default;

TopLevelRef::~TopLevelRef() {
  if (--top_level_->references == 0) ask_for_sweep(top_level_);
}

std::map<std::uint64_t, TopLevel*>& TopLevel::all() {
  static auto* const top_levels = new std::map<std::uint64_t, TopLevel*>;
  return *top_levels;
}

void TopLevel::finish_booting() {
  built_in = {zend_hash_num_elements(EG(function_table)), zend_hash_num_elements(EG(class_table)),
              zend_hash_num_elements(EG(zend_constants))};
  // What PHP makes in its arena at first use must not land in a top level's, which is freed.
  for_each_value(EG(function_table), [](zval* function) { give_cache(*Z_FUNC_P(function)); });
  for_each_value(EG(class_table), [](zval* type) {
    give_caches(*Z_CE_P(type));
    zend_update_class_constants(Z_CE_P(type));
  });
}

void TopLevel::lose_all() {
  if (in_use != nullptr) std::exchange(in_use, nullptr)->parked_.swap_with_php();
  for (const auto& [serial, top_level] : std::exchange(all(), {})) {
    top_level->programs.clear();
    top_level->lost_ = true;
    if (top_level->pinned) ask_for_sweep(top_level);
  }
}

void TopLevel::check_not_lost() const {
  if (!lost_) return;
  throw Error(Fault::not_found, "this PHP object is gone: a fatal error made PHP restart afresh after it was made");
}

void TopLevel::change_to(TopLevel* top_level) {
  if (in_use != nullptr) in_use->leave();
  if (top_level == nullptr) return;
  const bool is_new = !top_level->set_up_;
  if (is_new) top_level->set_up();
  top_level->parked_.swap_with_php();
  in_use = top_level;
  {
    const std::lock_guard lock(top_level->published_mutex_);
    top_level->is_current_ = true;
  }
  if (is_new) define_standard_streams();
}

void TopLevel::set_up() {
  parked_ = {.functions = copy_of(EG(function_table)),
             .classes = copy_of(EG(class_table)),
             .constants = copy_of(EG(zend_constants)),
             .arena = zend_arena_create(arena_bytes),
             .error_reporting = EG(error_reporting)};
  zend_hash_init(&parked_.variables, 16, nullptr, ZVAL_PTR_DTOR, false);
  zend_hash_copy(&parked_.variables, &EG(symbol_table), zval_add_ref);
  zend_hash_init(&parked_.included_files, 0, nullptr, nullptr, false);
  zend_stack_init(&parked_.error_handlers, sizeof(zval));
  zend_stack_init(&parked_.error_handlers_levels, sizeof(int));
  zend_stack_init(&parked_.exception_handlers, sizeof(zval));
  ZVAL_EMPTY_ARRAY(&autoloaders);
  serial_ = ++top_levels_set_up;
  all().emplace(serial_, this);
  set_up_ = true;
}

void TopLevel::leave() {
  if (has_new_code) {
    for_each_function(give_cache);
    for_each_class(give_caches);
  }
  std::size_t closures = 0;
  for_each(&EG(symbol_table), [&](zend_string* name, zend_long, zval* value) {
    if (name != nullptr && is_closure(value)) closures += zend_string_hash_val(name);
  });
  {
    const std::lock_guard lock(published_mutex_);
    if (std::exchange(published_closures_, closures) != closures || has_new_code) {
      const auto defined = definitions();
      published_ = {defined.begin(), defined.end()};
    }
    is_current_ = false;
  }
  has_new_code = false;
  parked_.swap_with_php();
  in_use = nullptr;
}

bool TopLevel::may_define(std::string_view name) const {
  const std::lock_guard lock(published_mutex_);
  return !lost_ && (is_current_ || published_.contains(name));
}

void TopLevel::for_each_own(HashTable* table, std::uint32_t built_in, const std::function<void(zval*)>& visit) const {
  for_each_value(table, visit, built_in);
  for (Retired entry : retired_) {
    if (entry.table == table) visit(&entry.entry);
  }
}

void TopLevel::for_each_function(const std::function<void(zend_function&)>& visit) const {
  for_each_own(EG(function_table), built_in.functions, [&](zval* entry) { visit(*Z_FUNC_P(entry)); });
}

void TopLevel::for_each_class(const std::function<void(zend_class_entry&)>& visit) const {
  for_each_own(EG(class_table), built_in.classes, [&](zval* entry) {
    if (Z_TYPE_P(entry) != IS_ALIAS_PTR) visit(*Z_CE_P(entry));
  });
}

void TopLevel::for_each_constant(const std::function<void(zend_constant&)>& visit) const {
  for_each_own(EG(zend_constants), built_in.constants,
               [&](zval* entry) { visit(*static_cast<zend_constant*>(Z_PTR_P(entry))); });
}

std::vector<std::string> TopLevel::definitions() const {
  std::vector<std::string> found;
  const auto add = [&](const zend_string* name) {
    constexpr std::string_view not_bare("\\\0", 2);
    if (view(name).find_first_of(not_bare) == std::string_view::npos) found.emplace_back(view(name));
  };
  for_each_value(
      EG(function_table), [&](zval* entry) { add(Z_FUNC_P(entry)->common.function_name); }, built_in.functions);
  for_each_value(
      EG(class_table),
      [&](zval* entry) {
        const zend_class_entry* type = Z_CE_P(entry);
        const bool has_name = (type->ce_flags & (ZEND_ACC_LINKED | ZEND_ACC_ANON_CLASS)) == ZEND_ACC_LINKED;
        if (has_name && !stands_for_foreign_class(type)) add(type->name);
      },
      built_in.classes);
  for_each(&EG(symbol_table), [&](zend_string* name, zend_long, zval* value) {
    if (name != nullptr && is_closure(value)) add(name);
  });
  return found;
}

void TopLevel::retire(HashTable* table, zend_string* key) {
  zval* const entry = zend_hash_find(table, key);
  if (entry == nullptr) return;
  const std::uint32_t fixed = table == EG(function_table) ? built_in.functions
                              : table == EG(class_table)  ? built_in.classes
                                                          : built_in.constants;
  if (reinterpret_cast<Bucket*>(entry) < table->arData + fixed) return;
  retired_.push_back({.table = table, .key = zend_string_copy(key), .entry = *entry});
  zend_hash_del(table, key);
  forget_inline_caches();
}

void TopLevel::reinstate(std::size_t count) {
  for (; retired_.size() > count; retired_.pop_back()) {
    Retired& last = retired_.back();
    zend_hash_update(last.table, last.key, &last.entry);
    zend_string_release(last.key);
  }
}

void TopLevel::destroy() {
  programs.clear();
  for (auto& [name, function] : bare_functions) zend_string_release(function.function_name);
  for_each_constant([](zend_constant& constant) {
    zval_ptr_dtor(&constant.value);
    zend_string_release(constant.name);
    efree(&constant);
  });
  std::vector<zend_class_entry*> classes;
  for_each_class([&](zend_class_entry& type) {
    zend_cleanup_internal_class_data(&type);
    for_each_value(&type.function_table, [](zval* method) {
      if (Z_FUNC_P(method)->type == ZEND_USER_FUNCTION) zend_destroy_static_vars(&Z_FUNC_P(method)->op_array);
    });
    classes.push_back(&type);
  });
  for_each_function([](zend_function& function) {
    zend_destroy_static_vars(&function.op_array);
    destroy_op_array(&function.op_array);
  });
  for (zend_class_entry* type : classes | std::views::reverse) {
    zval entry;
    ZVAL_PTR(&entry, type);
    // Its aliases have counted themselves in.
    type->refcount = 1;
    destroy_zend_class(&entry);
  }
  for (const Retired& entry : retired_) zend_string_release(entry.key);
  zval_ptr_dtor(&autoloaders);

  parked_.swap_with_php();
  in_use = nullptr;
  for (HashTable* table : {parked_.functions, parked_.classes, parked_.constants}) {
    zend_hash_destroy(table);
    efree(table);
  }
  zend_hash_destroy(&parked_.variables);
  zend_hash_destroy(&parked_.included_files);
  for (zend_stack* stack : {&parked_.error_handlers, &parked_.error_handlers_levels, &parked_.exception_handlers}) {
    zend_stack_destroy(stack);
  }
  zend_arena_destroy(parked_.arena);
  all().erase(serial_);
  forget_inline_caches();
}

}  // namespace koine::php
