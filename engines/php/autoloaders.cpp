#include "engines/php/autoloaders.h"

#include <algorithm>

#include "engines/php/runtime.h"
#include "engines/php/top_level.h"

namespace koine::php {
namespace {

Owned pair_of(Owned first, Owned second) {
  Owned pair = Owned::array(2);
  pair.append(std::move(first));
  pair.append(std::move(second));
  return pair;
}

/// An entry of `TopLevel::autoloaders`. Every spelling of one function or method is shown alike.
Owned entry_for(zval* given, const zend_fcall_info_cache& resolved) {
  zend_function* const function = resolved.function_handler;
  if (function == nullptr || Z_TYPE_P(given) == IS_OBJECT) return pair_of(Owned::share(given), Owned::share(given));
  Owned name = Owned::text(view(function->common.function_name));
  if (function->common.scope == nullptr) return pair_of(std::move(name), Owned::share(given));
  const bool is_static = resolved.object == nullptr || (function->common.fn_flags & ZEND_ACC_STATIC) != 0;
  const Owned owner = is_static ? Owned::text(view(resolved.calling_scope->name)) : Owned::share(resolved.object);
  Owned shown = pair_of(Owned::share(owner.get()), std::move(name));
  if ((function->common.fn_flags & ZEND_ACC_PUBLIC) != 0)
    return pair_of(Owned::share(shown.get()), Owned::share(shown.get()));
  // A private method can be named only from its class, so it is resolved now.
  Owned closure;
  zend_create_fake_closure(closure.get(), function, function->common.scope, resolved.called_scope,
                           is_static ? nullptr : owner.get());
  return pair_of(std::move(shown), std::move(closure));
}

/// Replaces the top level's autoloaders with what the glue makes of them, and gives the change in their number.
int edit(InPhp& php, std::string_view how, const Owned& entry, bool at_front) {
  const Owned before = Owned::share(&TopLevel::current()->autoloaders);
  const Owned first;
  ZVAL_BOOL(first.get(), at_front);
  Owned after = call_glue(php, how, {&before, &entry, &first});
  const auto change = static_cast<int>(zend_array_count(after.table()) - zend_array_count(before.table()));
  const Owned replaced = Owned::adopt(std::exchange(TopLevel::current()->autoloaders, after.release()));
  return change;
}

void add(zend_execute_data* call, zval* result) {
  zend_fcall_info loader{};
  zend_fcall_info_cache resolved{};
  bool throws = true;
  bool first = false;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "|f!bb", &loader, &resolved, &throws, &first) != SUCCESS) return;
  if (resolved.function_handler != nullptr && resolved.function_handler == find_function("spl_autoload_call")) {
    return zend_argument_value_error(1, "must not be \"spl_autoload_call\"");
  }
  from_script([&](InPhp& php) {
    const Owned given = loader.size == 0 ? Owned::text("spl_autoload") : Owned::share(&loader.function_name);
    edit(php, "add_autoloader", entry_for(given.get(), resolved), first);
    ZVAL_TRUE(result);
  });
}

void drop(zend_execute_data* call, zval* result) {
  zend_fcall_info loader{};
  zend_fcall_info_cache resolved{};
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "f", &loader, &resolved) != SUCCESS) return;
  from_script([&](InPhp& php) {
    ZVAL_BOOL(result, edit(php, "drop_autoloader", entry_for(&loader.function_name, resolved), false) < 0);
  });
}

void list(zend_execute_data*, zval* result) {
  Owned shown = Owned::array();
  for_each_value(Z_ARRVAL(TopLevel::current()->autoloaders),
                 [&](zval* entry) { shown.append(Owned::share(zend_hash_index_find(Z_ARRVAL_P(entry), 0))); });
  shown.move_to(result);
}

/// Read afresh each time, since an autoloader may add or drop others. Empty where none is left.
Owned first_untried(const std::vector<Owned>& tried) {
  Owned found;
  for_each_value(Z_ARRVAL(TopLevel::current()->autoloaders), [&](zval* entry) {
    if (!found && std::ranges::find(tried, Z_ARRVAL_P(entry), &Owned::table) == tried.end())
      found = Owned::share(entry);
  });
  return found;
}

}  // namespace

void install_autoloaders() {
  replace_function("spl_autoload_register", add);
  replace_function("spl_autoload_unregister", drop);
  replace_function("spl_autoload_functions", list);
  replace_function("spl_autoload_call", [](zend_execute_data* call, zval*) {
    zend_string* name = nullptr;
    if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) == SUCCESS) run_autoloaders(name);
  });
}

void run_autoloaders(zend_string* name) {
  std::vector<Owned> tried;
  while (Owned entry = first_untried(tried)) {
    const Owned argument = Owned::adopt(zend_string_copy(name));
    const Owned unused;
    call_user_function(nullptr, nullptr, zend_hash_index_find(entry.table(), 1), unused.get(), 1, argument.get());
    if (EG(exception) != nullptr || find_class(view(name)) != nullptr) return;
    tried.push_back(std::move(entry));
  }
}

}  // namespace koine::php
