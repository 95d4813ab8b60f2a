#include "engines/php/stand_ins.h"

#include <map>

#include "engines/php/bare_names.h"
#include "engines/php/executor.h"
#include "engines/php/foreign_error.h"
#include "engines/php/model_class.h"
#include "engines/php/proxy.h"
#include "engines/php/top_level.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

struct Alias {
  const TopLevel* top_level;
  Ref target;
};

struct StandIns {
  /// Those that stand for one class, and not for a name.
  std::map<const zend_class_entry*, Alias> aliases;
  /// Those of them that have no name, and so are never pointed at another class.
  std::map<std::pair<const TopLevel*, const KObject*>, zend_class_entry*> nameless;
};

/// Guarded by PHP's lock.
StandIns& stand_ins() {
  static auto* const tables = new StandIns;
  return *tables;
}

zend_class_entry* parent_for(const KObject& target) {
  return target.traits().role == Role::error_class ? error_proxy_class() : proxy_class();
}

/// Null for anything but a proxy of a class.
Ref class_behind(zval* value) {
  ZVAL_DEREF(value);
  const Proxy* const proxy = Z_TYPE_P(value) == IS_OBJECT ? as_proxy(Z_OBJ_P(value)) : nullptr;
  return proxy != nullptr && proxy->target && proxy->target->traits().is_class ? proxy->target : nullptr;
}

zend_class_entry* declare_stand_in(InPhp& php, const KObject& target, std::string_view name, Listing listing) {
  zend_class_entry* const type = declare_subclass(php, *parent_for(target), name, listing);
  type->ce_flags &= ~ZEND_ACC_EXPLICIT_ABSTRACT_CLASS;
  // A subclass keeps what its base's half has no member for.
  type->ce_flags |= ZEND_ACC_ALLOW_DYNAMIC_PROPERTIES;
  return type;
}

void alias_class(zend_execute_data* call, zval* result) {
  if (ZEND_CALL_NUM_ARGS(call) < 2 || !class_behind(ZEND_CALL_ARG(call, 1))) return proceed(call, result);
  zval* given = nullptr;
  zend_string* written = nullptr;
  bool autoloads = true;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "zS|b", &given, &written, &autoloads) != SUCCESS) return;
  from_script([&](InPhp& php) {
    const Ref target = class_behind(given);
    const std::string_view name = view(written).substr(view(written).starts_with('\\') ? 1 : 0);
    if (name.empty() || !zend_is_valid_class_name(written)) {
      throw Error(Fault::conversion, "class_alias() cannot name a class " + to_text(scrub_utf8(name)));
    }
    zend_class_entry* type = find_class(name);
    if (type != nullptr && !stands_for_foreign_class(type)) {
      throw Error(Fault::invalid, "class_alias() cannot use the name " + name_of(type) + ", which PHP has a class for");
    }
    if (type != nullptr && find_foreign_class(php, type, name) != target) {
      TopLevel::current()->retire(EG(class_table), Owned::text(lower_case(name)).string());
      type = nullptr;
    }
    if (type == nullptr) type = declare_stand_in(php, *target, name, Listing::by_name);
    stand_ins().aliases[type] = {.top_level = TopLevel::current(), .target = target};
    ZVAL_TRUE(result);
  });
}

zend_class_entry* nameless_stand_in(InPhp& php, const Ref& target) {
  const std::pair<const TopLevel*, const KObject*> key(TopLevel::current(), target.get());
  if (const auto known = stand_ins().nameless.find(key); known != stand_ins().nameless.end()) return known->second;
  zend_class_entry* const type = declare_stand_in(php, *target, name_of(parent_for(*target)), Listing::hidden);
  stand_ins().aliases[type] = {.top_level = key.first, .target = target};
  return stand_ins().nameless[key] = type;
}

/// Given an object, PHP would take that object's own class, which here is Koine\Proxy.
int fetch_class(zend_execute_data* frame) {
  const zend_op* const instruction = frame->opline;
  if ((instruction->op2_type & (IS_CV | IS_TMP_VAR | IS_VAR)) == 0) return ZEND_USER_OPCODE_DISPATCH;
  zval* const given = ZEND_CALL_VAR(frame, instruction->op2.var);
  if (TopLevel::current() == nullptr || !class_behind(given)) return ZEND_USER_OPCODE_DISPATCH;
  from_script([&](InPhp& php) {
    const Owned used_up = instruction->op2_type == IS_CV ? Owned() : Owned::adopt(*given);
    Z_CE_P(ZEND_CALL_VAR(frame, instruction->result.var)) = nameless_stand_in(php, class_behind(given));
  });
  if (EG(exception) == nullptr) ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

}  // namespace

void install_stand_ins() {
  intercept(find_function("class_alias"), alias_class);
  zend_set_user_opcode_handler(ZEND_FETCH_CLASS, fetch_class);
}

void autoload_stand_in(InPhp& php, zend_string* name) {
  const Ref found = find_foreign_class(php, nullptr, view(name));
  if (found && find_class(view(name)) == nullptr) declare_stand_in(php, *found, view(name), Listing::by_name);
}

bool stands_for_foreign_class(const zend_class_entry* type) {
  return type->type == ZEND_USER_CLASS && (type->parent == proxy_class() || type->parent == error_proxy_class());
}

bool has_class_aliases() { return !stand_ins().aliases.empty(); }

const zend_class_entry* stand_in_above(const zend_class_entry* type) {
  while (type != nullptr && !stands_for_foreign_class(type)) type = type->parent;
  return type;
}

Ref find_foreign_class(InPhp& php, const zend_class_entry* stand_in, std::string_view name) {
  if (const auto alias = stand_ins().aliases.find(stand_in); alias != stand_ins().aliases.end()) {
    return alias->second.target;
  }
  Ref found = find_foreign(php, TopLevel::current(), name);
  return found && found->traits().is_class ? found : nullptr;
}

Ref foreign_class(InPhp& php, const zend_class_entry* type) {
  const zend_class_entry* const stand_in = stand_in_above(type);
  if (Ref found = stand_in == nullptr ? nullptr : find_foreign_class(php, stand_in, view(stand_in->name))) return found;
  throw Error(Fault::not_found,
              "no other language of this workspace has a class " + name_of(stand_in == nullptr ? type : stand_in));
}

void forget_stand_ins(const TopLevel* top_level) {
  const auto is_meant = [top_level](const TopLevel* owner) { return top_level == nullptr || owner == top_level; };
  std::erase_if(stand_ins().nameless, [&](const auto& entry) { return is_meant(entry.first.first); });
  std::erase_if(stand_ins().aliases, [&](const auto& entry) { return is_meant(entry.second.top_level); });
}

}  // namespace koine::php
