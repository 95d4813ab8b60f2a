#include "engines/php/plain_arguments.h"

#include <algorithm>
#include <span>

#include "engines/php/executor.h"
#include "engines/php/heirs.h"
#include "engines/php/proxy.h"
#include "kobject/copier.h"

namespace koine::php {
namespace {

std::span<zval> arguments_of(zend_execute_data* call) { return {ZEND_CALL_ARG(call, 1), ZEND_CALL_NUM_ARGS(call)}; }

void replace(zval& argument, Owned copy) {
  if (!copy) return;
  const Owned replaced = Owned::adopt(argument);
  copy.move_to(&argument);
}

/// Empty where there is no live list or map in `value`. `around` has the arrays that hold it.
Owned without_live_parts(InPhp& php, zval* value, std::vector<const HashTable*>& around) {
  ZVAL_DEREF(value);
  if (is_live_container(value)) return copy_of(php, Z_OBJ_P(value));
  if (Z_TYPE_P(value) != IS_ARRAY || around.size() >= copy_limits().nesting ||
      std::ranges::count(around, Z_ARRVAL_P(value)) > 0) {
    return {};
  }
  const Owned array = Owned::share(value);
  Owned copy;
  around.push_back(array.table());
  for_each(array.table(), [&](zend_string* name, zend_long index, zval* item) {
    Owned plain = without_live_parts(php, item, around);
    if (!plain) return;
    if (!copy) ZVAL_ARR(copy.get(), zend_array_dup(array.table()));
    replace(*(name == nullptr ? zend_hash_index_find(copy.table(), index) : zend_hash_find(copy.table(), name)),
            std::move(plain));
  });
  around.pop_back();
  return copy;
}

Owned without_live_parts(InPhp& php, zval* value) {
  std::vector<const HashTable*> around;
  return count_proxies() == 0 ? Owned() : without_live_parts(php, value, around);
}

/// For a function that goes into nested arrays.
void copy_throughout(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    for (zval& argument : arguments_of(call)) replace(argument, without_live_parts(php, &argument));
  });
  if (EG(exception) == nullptr) proceed(call, result);
}

void count_items(zend_execute_data* call, zval* result) {
  const bool is_recursive = arguments_of(call).size() > 1 && zend_is_true(&arguments_of(call)[1]) != 0;
  (is_recursive ? copy_throughout : proceed)(call, result);
}

/// Its edits of a copy would be lost.
void walk_recursively(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    if (arguments_of(call).empty() || !without_live_parts(php, arguments_of(call).data())) return;
    throw Error(Fault::invalid, "array_walk_recursive() cannot edit a live list or map: use koine()->copy()");
  });
  if (EG(exception) == nullptr) proceed(call, result);
}

void get_own_data(zend_execute_data* call, zval* result) {
  zval* const subject = arguments_of(call).size() == 1 ? arguments_of(call).data() : nullptr;
  if (subject == nullptr || Z_TYPE_P(subject) != IS_OBJECT || as_proxy(Z_OBJ_P(subject)) == nullptr ||
      is_heir(Z_OBJCE_P(subject))) {
    return proceed(call, result);
  }
  from_script([&](InPhp& php) { contents_of(php, Z_OBJ_P(subject)).move_to(result); });
}

bool is_ambiguous(const zend_internal_arg_info& parameter) {
  const std::uint32_t types = ZEND_TYPE_PURE_MASK(parameter.type);
  return (types & MAY_BE_ARRAY) != 0 && (types & (MAY_BE_STRING | MAY_BE_OBJECT)) != 0 && types != MAY_BE_ANY &&
         ZEND_ARG_SEND_MODE(&parameter) == ZEND_SEND_BY_VAL;
}

std::span<const zend_internal_arg_info> parameters_of(const zend_function& function) {
  const bool is_variadic = (function.common.fn_flags & ZEND_ACC_VARIADIC) != 0;
  return {function.internal_function.arg_info, function.common.num_args + (is_variadic ? 1 : 0)};
}

void copy_where_ambiguous(zend_execute_data* call, zval* result) {
  const auto parameters = parameters_of(*call->func);
  for (std::size_t at = 0; zval& argument : arguments_of(call)) {
    const zend_internal_arg_info& parameter = parameters[std::min(at++, parameters.size() - 1)];
    if (!is_live_container(&argument) || !is_ambiguous(parameter)) continue;
    from_script([&](InPhp& php) { replace(argument, copy_of(php, Z_OBJ(argument))); });
    if (EG(exception) != nullptr) return;
  }
  proceed(call, result);
}

void watch_by_signature(zval* entry) {
  zend_function* const function = Z_FUNC_P(entry);
  if (std::ranges::any_of(parameters_of(*function), is_ambiguous)) intercept(function, copy_where_ambiguous);
}

}  // namespace

void install_plain_arguments() {
  // Their signatures do not tell that they treat arrays in a way of their own.
  for (const char* name :
       {"array_merge_recursive", "array_replace_recursive", "compact", "file_put_contents", "filter_var",
        "filter_var_array", "http_build_query", "print_r", "serialize", "var_dump", "var_export"}) {
    intercept(find_function(name), copy_throughout);
  }
  for (const char* name : {"count", "sizeof"}) intercept(find_function(name), count_items);
  intercept(find_function("array_walk_recursive"), walk_recursively);
  intercept(find_function("get_object_vars"), get_own_data);

  for_each_value(CG(function_table), watch_by_signature);
  for_each_value(CG(class_table),
                 [](zval* type) { for_each_value(&Z_CE_P(type)->function_table, watch_by_signature); });
}

}  // namespace koine::php
