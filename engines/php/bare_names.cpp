#include "engines/php/bare_names.h"

#include "engines/php/autoloaders.h"
#include "engines/php/convert.h"
#include "engines/php/executor.h"
#include "engines/php/process.h"
#include "engines/php/proxy.h"
#include "engines/php/signatures.h"
#include "engines/php/stand_ins.h"
#include "engines/php/top_level.h"

namespace koine::php {
namespace {

/// Code in a namespace falls back on the name without it.
std::string_view unqualified(const zend_string* name) { return view(name).substr(view(name).rfind('\\') + 1); }

/// The name is looked up at each call, so that it follows a new definition.
void call_bare_function(zend_execute_data* call, zval* result) {
  from_script([&](InPhp& php) {
    const zend_string* const name = call->func->common.function_name;
    if (const Ref callee = find_foreign(php, top_level_of(*call->func), unqualified(name))) {
      call_foreign(php, callee, OutgoingCall(php, *callee, call).call()).move_to(result);
    } else {
      zend_throw_error(nullptr, "Call to undefined function %s()", ZSTR_VAL(name));
    }
  });
}

/// Null for a name that no other language has defined so far.
zend_function* bare_function(TopLevel& top_level, zend_string* name) {
  static const zend_function_entry model = declare("", call_bare_function, {any_arguments});
  auto known = top_level.bare_functions.find(view(name));
  if (known == top_level.bare_functions.end()) {
    bool is_defined = false;
    from_script([&](InPhp& php) { is_defined = find_foreign(php, &top_level, unqualified(name)) != nullptr; });
    if (!is_defined) return nullptr;
    zend_internal_function function{.type = ZEND_INTERNAL_FUNCTION,
                                    .fn_flags = ZEND_ACC_PUBLIC | ZEND_ACC_VARIADIC,
                                    .function_name = zend_string_copy(name),
                                    .arg_info = const_cast<zend_internal_arg_info*>(model.arg_info + 1),
                                    .handler = model.handler};
    set_top_level_of(function, &top_level);
    known = top_level.bare_functions.emplace(view(name), function).first;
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
  if (is_qualified || TopLevel::current() == nullptr || zend_hash_exists(EG(function_table), Z_STR(names[1])) ||
      (has_fallback && zend_hash_exists(EG(function_table), Z_STR(names[2])))) {
    return ZEND_USER_OPCODE_DISPATCH;
  }
  zend_function* const function = bare_function(*TopLevel::current(), Z_STR(names[0]));
  if (function == nullptr) return EG(exception) == nullptr ? ZEND_USER_OPCODE_DISPATCH : ZEND_USER_OPCODE_CONTINUE;
  zend_execute_data* const call =
      zend_vm_stack_push_call_frame(ZEND_CALL_NESTED_FUNCTION, function, instruction->extended_value, nullptr);
  call->prev_execute_data = std::exchange(frame->call, call);
  ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

zend_class_entry* autoload(zend_string* name, zend_string*) {
  if (TopLevel::current() == nullptr) return nullptr;
  run_autoloaders(name);
  if (EG(exception) == nullptr && find_class(view(name)) == nullptr) {
    from_script([&](InPhp& php) { autoload_stand_in(php, name); });
  }
  return EG(exception) == nullptr ? find_class(view(name)) : nullptr;
}

}  // namespace

void install_bare_names() {
  zend_set_user_opcode_handler(ZEND_INIT_FCALL_BY_NAME, begin_call);
  zend_set_user_opcode_handler(ZEND_INIT_NS_FCALL_BY_NAME, begin_call);
  zend_autoload = autoload;
}

zend_class_entry* load_own_class(InPhp& php, std::string_view name) {
  const Owned text = Owned::text(name);
  if (find_class(name) == nullptr && zend_is_valid_class_name(text.string())) run_autoloaders(text.string());
  php.check();
  return find_class(name);
}

Ref find_foreign(InPhp& php, const TopLevel* top_level, std::string_view name) {
  const auto asker = top_level == nullptr ? nullptr : top_level->scope.lock();
  if (!asker || in_forked_child()) return nullptr;
  const auto found = abroad(php, [&] { return top_level->workspace->find_name(name, *asker); });
  return found && found->is(Value::Type::object) ? found->as_object() : nullptr;
}

}  // namespace koine::php
