#include "engines/php/bare_names.h"

#include "engines/php/convert.h"
#include "engines/php/executor.h"
#include "engines/php/proxy.h"
#include "engines/php/realm.h"
#include "engines/php/runtime.h"
#include "engines/php/signatures.h"

namespace koine::php {
namespace {

/// Null where no other language defines it.
Ref find_foreign(InPhp& php, const Realm* realm, std::string_view name) {
  const auto asker = realm == nullptr ? nullptr : realm->scope.lock();
  if (!asker) return nullptr;
  const auto found = outside(php, [&] { return realm->workspace->find_name(name, *asker); });
  return found && found->is(Value::Type::object) ? found->as_object() : nullptr;
}

/// The name is looked up at each call, so that it follows a new definition.
void call_bare_function(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const zend_string* const name = call->func->common.function_name;
    // Code in a namespace falls back on the name without it.
    const std::string_view bare = view(name).substr(view(name).rfind('\\') + 1);
    if (const Ref callee = find_foreign(php, realm_of(*call->func), bare)) {
      call_foreign(php, callee, Arguments(php, *callee, call).call()).move_to(result);
    } else {
      zend_throw_error(nullptr, "Call to undefined function %s()", ZSTR_VAL(name));
    }
  });
}

zend_function* bare_function(Realm& realm, zend_string* name) {
  static const zend_function_entry model = declare("", call_bare_function, {any_arguments});
  auto known = realm.bare_functions.find(view(name));
  if (known == realm.bare_functions.end()) {
    zend_internal_function function{.type = ZEND_INTERNAL_FUNCTION,
                                    .fn_flags = ZEND_ACC_PUBLIC | ZEND_ACC_VARIADIC,
                                    .function_name = zend_string_copy(name),
                                    .arg_info = const_cast<zend_internal_arg_info*>(model.arg_info + 1),
                                    .handler = model.handler};
    set_realm_of(function, &realm);
    known = realm.bare_functions.emplace(view(name), function).first;
  }
  return reinterpret_cast<zend_function*>(&known->second);
}

/// The instruction's constants are the name as written, then each key to try.
int begin_call(zend_execute_data* frame) {
  const zend_op* const instruction = frame->opline;
  if (frame->run_time_cache[instruction->result.num / sizeof(void*)] != nullptr) return ZEND_USER_OPCODE_DISPATCH;
  const zval* const names = RT_CONSTANT(instruction, instruction->op2);
  const bool has_fallback = instruction->opcode == ZEND_INIT_NS_FCALL_BY_NAME;
  const bool is_qualified = !has_fallback && view(Z_STR(names[0])).find('\\') != std::string_view::npos;
  if (is_qualified || Realm::current() == nullptr || zend_hash_exists(EG(function_table), Z_STR(names[1])) ||
      (has_fallback && zend_hash_exists(EG(function_table), Z_STR(names[2])))) {
    return ZEND_USER_OPCODE_DISPATCH;
  }
  zend_execute_data* const call =
      zend_vm_stack_push_call_frame(ZEND_CALL_NESTED_FUNCTION, bare_function(*Realm::current(), Z_STR(names[0])),
                                    instruction->extended_value, nullptr);
  call->prev_execute_data = std::exchange(frame->call, call);
  ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

/// Declares the glue's model class, and renames it.
void declare_stand_in(InPhp& php, zend_string* name, zend_string* key) {
  constexpr std::string_view model = "koineforeignclass";
  run_glue_file(php, "foreign_class.php");
  zend_class_entry* const type = find_class(model);
  zend_hash_str_del(EG(class_table), model.data(), model.size());
  zend_string_release(std::exchange(type->name, zend_string_copy(name)));
  zend_hash_update_ptr(EG(class_table), key, type);
}

void run_autoloaders(zend_string* name) {
  const Owned loaders = Owned::share(&Realm::current()->autoloaders);
  for_each_value(loaders.table(), [&](zval* loader) {
    if (EG(exception) != nullptr || find_class(view(name)) != nullptr) return;
    const Owned argument = Owned::adopt(zend_string_copy(name));
    const Owned unused;
    call_user_function(nullptr, nullptr, loader, unused.get(), 1, argument.get());
  });
}

zend_class_entry* autoload(zend_string* name, zend_string* key) {
  const Realm* const realm = Realm::current();
  if (realm == nullptr) return nullptr;
  const auto declared = [name] { return find_class(view(name)); };
  run_autoloaders(name);
  if (EG(exception) == nullptr && declared() == nullptr) {
    from_script([&](InPhp& php) {
      const Ref found = find_foreign(php, realm, view(name));
      if (found && found->traits().is_class && declared() == nullptr) declare_stand_in(php, name, key);
    });
  }
  return EG(exception) == nullptr ? declared() : nullptr;
}

/// Replaces the realm's autoloaders with what the glue makes of them and of the call's arguments.
void edit_autoloaders(std::string_view edit, zend_execute_data* call, zval* result) {
  zend_fcall_info loader{};
  zend_fcall_info_cache resolved{};
  bool throws = true;
  bool first = false;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "|f!bb", &loader, &resolved, &throws, &first) != SUCCESS) return;
  from_script([&](InPhp& php) {
    const Owned before = Owned::share(&Realm::current()->autoloaders);
    const Owned named = loader.size == 0 ? Owned::text("spl_autoload") : Owned::share(&loader.function_name);
    // A private method can be named only from its class, so it is resolved now.
    const Owned closure;
    zend_function* const function = resolved.function_handler;
    if (function != nullptr && (function->common.fn_flags & ZEND_ACC_PUBLIC) == 0 &&
        function->common.scope != nullptr && named.type() != IS_OBJECT) {
      zend_create_fake_closure(closure.get(), function, function->common.scope, resolved.called_scope,
                               resolved.object == nullptr ? nullptr : Owned::share(resolved.object).get());
    }
    const Owned at_front;
    ZVAL_BOOL(at_front.get(), first);
    Owned after = call_glue(php, edit, {&before, closure ? &closure : &named, &at_front});
    ZVAL_BOOL(result, edit == "add_autoloader" || zend_array_count(after.table()) < zend_array_count(before.table()));
    const Owned replaced = Owned::adopt(std::exchange(Realm::current()->autoloaders, after.release()));
  });
}

}  // namespace

void install_bare_names() {
  zend_set_user_opcode_handler(ZEND_INIT_FCALL_BY_NAME, begin_call);
  zend_set_user_opcode_handler(ZEND_INIT_NS_FCALL_BY_NAME, begin_call);
  zend_autoload = autoload;
  replace_function("spl_autoload_register",
                   [](zend_execute_data* call, zval* result) { edit_autoloaders("add_autoloader", call, result); });
  replace_function("spl_autoload_unregister",
                   [](zend_execute_data* call, zval* result) { edit_autoloaders("drop_autoloader", call, result); });
  replace_function("spl_autoload_functions",
                   [](zend_execute_data*, zval* result) { ZVAL_COPY(result, &Realm::current()->autoloaders); });
  replace_function("spl_autoload_call", [](zend_execute_data* call, zval*) {
    zend_string* name = nullptr;
    if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "S", &name) == SUCCESS) zend_lookup_class(name);
  });
}

zend_class_entry* load_own_class(InPhp& php, std::string_view name) {
  const Owned text = Owned::text(name);
  if (zend_is_valid_class_name(text.string())) run_autoloaders(text.string());
  php.check();
  return find_class(name);
}

bool stands_for_foreign_class(const zend_class_entry* type) {
  return type->type == ZEND_USER_CLASS && type->parent == proxy_class();
}

Ref foreign_class(InPhp& php, const zend_class_entry* type) {
  Ref found = stands_for_foreign_class(type) ? find_foreign(php, Realm::current(), view(type->name)) : nullptr;
  if (!found) throw Error(Fault::not_found, "no other language of this workspace has a class " + name_of(type));
  return found;
}

}  // namespace koine::php
