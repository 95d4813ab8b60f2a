#include "engines/php/names.h"

#include <set>

#include "engines/php/bare_names.h"
#include "engines/php/convert.h"
#include "engines/php/executor.h"
#include "engines/php/native_object.h"
#include "engines/php/stand_ins.h"
#include "kobject/bundle.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

/// Empty for a key that is no string.
std::string_view bare(const Value& key) {
  if (!key.is(Value::Type::string)) return {};
  return std::string_view(key.as_string()).substr(key.as_string().starts_with('$') ? 1 : 0);
}

zval* find_variable(std::string_view name) { return find_in(&EG(symbol_table), Owned::text(name)); }

/// PHP ignores the case of these names, but other languages would be surprised to find `counter` for `Counter`.
zend_function* function_named(std::string_view name) {
  zend_function* const function = find_function(name);
  return function != nullptr && view(function->common.function_name) == name ? function : nullptr;
}

zend_class_entry* exactly(zend_class_entry* type, std::string_view name) {
  const bool fits = type != nullptr && view(type->name) == name && (type->ce_flags & ZEND_ACC_LINKED) != 0;
  return fits && !stands_for_foreign_class(type) ? type : nullptr;
}

}  // namespace

zval* Names::slot_of(InPhp&, const Value& key, bool) { return find_variable(bare(key)); }

std::optional<Value> Names::find(InPhp& php, const Value& key, Pass pass) {
  const std::string_view name = bare(key);
  if (name.empty()) return std::nullopt;
  if (zval* variable = find_variable(name)) return hand_out(php, name, variable, pass);
  if (key.as_string().starts_with('$')) return std::nullopt;
  Ref found;
  if (zend_function* function = function_named(name)) {
    found = wrap(php, *function);
  } else if (zval* constant = zend_get_constant_str(name.data(), name.size())) {
    return from_php(php, constant, pass);
  } else if (zend_class_entry* type = exactly(load_own_class(php, name), name)) {
    found = wrap(php, *type);
  }
  if (!found) return std::nullopt;
  if (pass == Pass::bundle) return plain_bundle(std::string(name));
  return pass == Pass::display ? Value(std::string(name)) : pass == Pass::discard ? Value() : found;
}

std::optional<Value> Names::get(const Value& key, Access, Pass pass) {
  return in_php([&](InPhp& php) { return find(php, key, pass); });
}

void Names::set(const Value& key, const Value& value, Access) {
  const std::string_view name = bare(key);
  if (name.empty() || name == "this" || name == "GLOBALS") refuse("have a variable named " + to_text(key));
  in_php([&](InPhp& php) {
    Owned assigned = to_php(php, value);
    detach_view(php, name);
    const Owned text = Owned::text(name);
    zval* slot = zend_hash_lookup(&EG(symbol_table), text.string());
    if (Z_TYPE_P(slot) == IS_INDIRECT) slot = Z_INDIRECT_P(slot);
    if (Z_ISREF_P(slot)) {
      zval moved = assigned.release();
      zend_try_assign_typed_ref(Z_REF_P(slot), &moved);
    } else {
      const Owned old = Owned::adopt(*slot);
      assigned.move_to(slot);
    }
    php.check();
  });
}

bool Names::remove(const Value& key, Access) {
  const std::string_view name = bare(key);
  return in_php([&](InPhp& php) {
    if (find_variable(name) != nullptr) {
      detach_view(php, name);
      return zend_hash_str_del_ind(&EG(symbol_table), name.data(), name.size()) == SUCCESS;
    }
    const std::size_t before = top_level()->retirements();
    if (function_named(name) != nullptr) {
      top_level()->retire(EG(function_table), Owned::text(lower_case(name)).string());
    } else if (exactly(find_class(name), name) != nullptr) {
      top_level()->retire(EG(class_table), Owned::text(lower_case(name)).string());
    }
    top_level()->has_new_code = true;
    return top_level()->retirements() > before;
  });
}

std::vector<Value> Names::keys() {
  return in_php([&](InPhp&) {
    std::vector<Value> names;
    std::set<std::string> seen;
    const auto add = [&](std::string_view name) {
      if (seen.insert(scrub_utf8(name)).second) names.emplace_back(scrub_utf8(name));
    };
    for_each(&EG(symbol_table), [&](zend_string* name, zend_long, zval*) {
      if (name == nullptr || zend_hash_exists(CG(auto_globals), name)) return;
      if (view(name) != "argv" && view(name) != "argc") add(view(name));
    });
    for (const std::string& name : top_level()->definitions()) add(name);
    top_level()->for_each_constant([&](zend_constant& constant) {
      if (ZEND_CONSTANT_MODULE_NUMBER(&constant) == PHP_USER_CONSTANT) add(view(constant.name));
    });
    return names;
  });
}

std::optional<Value> find_definition(InPhp& php, std::string_view name) {
  zend_function* const function = function_named(name);
  if (function != nullptr && top_level_of(*function) != nullptr) return wrap(php, *function);
  zend_class_entry* const type = exactly(find_class(name), name);
  if (type != nullptr && type->type == ZEND_USER_CLASS) return wrap(php, *type);
  zval* const variable = find_variable(name);
  const bool is_closure =
      variable != nullptr && Z_TYPE_P(variable) == IS_OBJECT && Z_OBJCE_P(variable) == zend_ce_closure;
  return is_closure ? std::optional<Value>(wrap(php, variable)) : std::nullopt;
}

}  // namespace koine::php
