#include "engines/php/class_tests.h"

#include "engines/php/counterpart.h"
#include "engines/php/foreign_error.h"
#include "engines/php/native_object.h"
#include "engines/php/proxy.h"
#include "engines/php/stand_ins.h"

namespace koine::php {
namespace {

/// What a class test names. `type` is null where PHP knows no such class.
struct Tested {
  const zend_class_entry* type;
  const zend_string* name;
};

Tested named_by(const zend_op* instruction, znode_op operand) {
  const zval* const names = RT_CONSTANT(instruction, operand);
  return {static_cast<zend_class_entry*>(zend_hash_find_ptr(EG(class_table), Z_STR(names[1]))), Z_STR(names[0])};
}

bool has_foreign_side(zend_object* object) {
  if (object->handlers == &std_object_handlers) return is_counterpart(object->ce);
  return as_proxy(object) != nullptr || is_foreign_error(object) || is_counterpart(object->ce);
}

/// An alias may stand for another workspace's PHP class, whose instances are ordinary objects.
bool may_need_owner(zend_object* object) { return has_foreign_side(object) || has_class_aliases(); }

bool needs_owner(zend_object* object, Tested tested) {
  if (tested.type == nullptr) return has_foreign_side(object);
  return stands_for_foreign_class(tested.type) && !instanceof_function(object->ce, tested.type);
}

Value foreign_side_of(InPhp& php, zend_object* object) {
  if (const Proxy* proxy = as_proxy(object)) return proxy->target ? Value(proxy->target) : Value();
  return is_foreign_error(object) ? thrown_value_of(object) : wrap(php, Owned::share(object).get());
}

bool owner_accepts(InPhp& php, zend_object* object, Tested tested) {
  const Value instance = foreign_side_of(php, object);
  const Ref type = instance.is(Value::Type::object) ? find_foreign_class(php, tested.type, view(tested.name)) : nullptr;
  if (!type) return false;
  return abroad(php, [&] { return type->operate({.what = Operator::instance_check, .operand = instance}); }) == true;
}

int test_instance(zend_execute_data* frame) {
  const zend_op* const instruction = frame->opline;
  zval* const slot = ZEND_CALL_VAR(frame, instruction->op1.var);
  zval* subject = slot;
  ZVAL_DEREF(subject);
  if (Z_TYPE_P(subject) != IS_OBJECT || instruction->op2_type == IS_UNUSED || !may_need_owner(Z_OBJ_P(subject))) {
    return ZEND_USER_OPCODE_DISPATCH;
  }
  const auto fetched = [&] {
    const zend_class_entry* const type = Z_CE_P(ZEND_CALL_VAR(frame, instruction->op2.var));
    return Tested{type, type->name};
  };
  const Tested tested = instruction->op2_type == IS_CONST ? named_by(instruction, instruction->op2) : fetched();
  if (!needs_owner(Z_OBJ_P(subject), tested)) return ZEND_USER_OPCODE_DISPATCH;
  bool is_instance = false;
  from_script([&](InPhp& php) {
    const Owned held = Owned::share(subject);
    if (instruction->op1_type != IS_CV) zval_ptr_dtor_nogc(slot);
    is_instance = owner_accepts(php, held.object(), tested);
  });
  ZVAL_BOOL(ZEND_CALL_VAR(frame, instruction->result.var), is_instance);
  if (EG(exception) == nullptr) ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

/// An owner that cannot answer, as at a stack overflow, must not replace the error in flight. A stop does.
bool owner_catches(InPhp& php, zend_object* thrown, Tested tested) {
  try {
    return owner_accepts(php, thrown, tested);
  } catch (const Error& error) {
    if (error.is_stop() || is_broken()) throw;
    return false;
  }
}

int test_thrown(zend_execute_data* frame) {
  const zend_op* const instruction = frame->opline;
  if (EG(exception) == nullptr || !may_need_owner(EG(exception)) ||
      !instanceof_function(EG(exception)->ce, zend_ce_throwable)) {
    return ZEND_USER_OPCODE_DISPATCH;
  }
  const Tested tested = named_by(instruction, instruction->op1);
  if (!needs_owner(EG(exception), tested)) return ZEND_USER_OPCODE_DISPATCH;
  bool passes_on = false;
  from_script([&](InPhp& php) {
    Owned thrown = Owned::adopt(std::exchange(EG(exception), nullptr));
    passes_on = !owner_catches(php, thrown.object(), tested);
    if (passes_on) {
      EG(exception) = Z_OBJ(thrown.release());
    } else if (instruction->result_type != IS_UNUSED) {
      zval caught = thrown.release();
      zend_assign_to_variable(ZEND_CALL_VAR(frame, instruction->result.var), &caught, IS_TMP_VAR, true);
    }
  });
  if (passes_on) return ZEND_USER_OPCODE_DISPATCH;
  if (EG(exception) == nullptr) ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

}  // namespace

void install_class_tests() {
  zend_set_user_opcode_handler(ZEND_INSTANCEOF, test_instance);
  zend_set_user_opcode_handler(ZEND_CATCH, test_thrown);
}

}  // namespace koine::php
