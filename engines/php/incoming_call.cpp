#include "engines/php/incoming_call.h"

#include <algorithm>

#include "engines/php/convert.h"
#include "engines/php/lent_array.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"

namespace koine::php {
namespace {

bool is_variadic(const zend_function& function) { return (function.common.fn_flags & ZEND_ACC_VARIADIC) != 0; }

/// Such a closure declares no parameters, and takes any.
bool goes_to_magic_call(const zend_function& function) {
  return function.type == ZEND_INTERNAL_FUNCTION && function.common.arg_info == nullptr;
}

/// Null past the last parameter.
const zend_arg_info* parameter_at(const zend_function& function, std::size_t position) {
  const auto& common = function.common;
  if (common.arg_info == nullptr || (position >= common.num_args && !is_variadic(function))) return nullptr;
  return &common.arg_info[std::min<std::size_t>(position, common.num_args)];
}

const zend_arg_info* parameter_named(const zend_function& function, std::string_view name) {
  const auto name_at = [&](std::uint32_t at) {
    return function.type == ZEND_USER_FUNCTION ? view(function.common.arg_info[at].name)
                                               : function.internal_function.arg_info[at].name;
  };
  std::uint32_t at = 0;
  while (at < function.common.num_args && name_at(at) != name) ++at;
  return parameter_at(function, at);
}

bool names_class(const zend_type& type, std::string_view name) {
  if (ZEND_TYPE_HAS_LIST(type)) {
    const std::span members(ZEND_TYPE_LIST(type)->types, ZEND_TYPE_LIST(type)->num_types);
    return std::ranges::any_of(members, [&](const zend_type& member) { return names_class(member, name); });
  }
  return ZEND_TYPE_HAS_NAME(type) &&
         zend_binary_strcasecmp(ZSTR_VAL(ZEND_TYPE_NAME(type)), ZSTR_LEN(ZEND_TYPE_NAME(type)), name.data(),
                                name.size()) == 0;
}

bool accepts(const zend_arg_info& parameter, std::uint32_t mask) {
  return !ZEND_TYPE_IS_SET(parameter.type) || (ZEND_TYPE_PURE_MASK(parameter.type) & mask) != 0;
}

void add_class_names(const zend_type& type, const Owned& names) {
  if (ZEND_TYPE_HAS_NAME(type)) names.append(Owned::text(view(ZEND_TYPE_NAME(type))));
  if (!ZEND_TYPE_HAS_LIST(type)) return;
  for (const zend_type& member : std::span(ZEND_TYPE_LIST(type)->types, ZEND_TYPE_LIST(type)->num_types)) {
    add_class_names(member, names);
  }
}

/// Whether it can fit only as the value or the name of an enum's case.
bool may_stand_for_case(const Owned& argument, const zend_arg_info& parameter) {
  if (!ZEND_TYPE_IS_COMPLEX(parameter.type)) return false;
  if (argument.type() == IS_LONG) return !accepts(parameter, MAY_BE_LONG | MAY_BE_DOUBLE);
  return argument.type() == IS_STRING && !accepts(parameter, MAY_BE_STRING);
}

class IncomingCall {
 public:
  IncomingCall(InPhp& php, const zend_function& function, const Call& call) : php_(php) {
    arguments_.reserve(call.arguments.size() + 1);
    for (const Value& argument : call.arguments) {
      const zend_arg_info* const parameter = parameter_at(function, arguments_.size());
      if (parameter != nullptr || !call.drops_surplus || goes_to_magic_call(function)) {
        arguments_.push_back(fitted(argument, parameter));
      } else if (function.type != ZEND_USER_FUNCTION || !add_surplus(argument)) {
        break;
      }
    }
    if (call.block) arguments_.push_back(fitted(call.block, parameter_at(function, arguments_.size())));
    if (!call.keywords.empty()) named_ = Owned::array();
    for (const auto& [name, value] : call.keywords) {
      zval argument = fitted(value, parameter_named(function, name.as_string())).release();
      zend_hash_str_update(named_.table(), name.as_string().data(), name.as_string().size(), &argument);
    }
  }

  Owned run(zend_fcall_info_cache& callee) {
    static_assert(sizeof(Owned) == sizeof(zval));
    Owned result;
    zend_fcall_info info{.size = sizeof(info),
                         .retval = result.get(),
                         .params = arguments_.empty() ? nullptr : arguments_.front().get(),
                         .object = callee.object,
                         .param_count = static_cast<std::uint32_t>(arguments_.size()),
                         .named_params = named_ ? named_.table() : nullptr};
    zend_call_function(&info, &callee);
    try {
      php_.check();
    } catch (const Error& error) {
      if (error.fault() == Fault::script) give_back();
      throw;
    }
    give_back();
    return result;
  }

 private:
  /// A script's function may read it with `func_get_args`, but need not fail for one that PHP cannot hold.
  bool add_surplus(const Value& argument) {
    try {
      arguments_.push_back(to_php(php_, argument));
      return true;
    } catch (const Error& error) {
      if (error.fault() != Fault::conversion) throw;
      return false;
    }
  }

  Owned fitted(const Value& value, const zend_arg_info* parameter) {
    if (parameter == nullptr) return to_php(php_, value);
    const KObject* const object = value.is(Value::Type::object) ? value.as_object().get() : nullptr;
    const bool by_reference = ZEND_ARG_SEND_MODE(parameter) != ZEND_SEND_BY_VAL;
    if (by_reference && object != nullptr && is_list_or_map(*object) && accepts(*parameter, MAY_BE_ARRAY)) {
      return lent_.emplace_back(php_, value.as_object(), accepts(*parameter, MAY_BE_OBJECT)).reference();
    }
    Owned argument = to_php(php_, value);
    if (object != nullptr && argument.type() == IS_OBJECT && as_proxy(argument.object()) != nullptr) {
      if (can_be_called(*object) && names_class(parameter->type, "Closure")) {
        argument = call_glue(php_, "closure_for", {&argument});
      } else if (object->traits().role == Role::path && names_class(parameter->type, "SplFileInfo")) {
        argument = call_glue(php_, "file_info_for", {&argument});
      }
    } else if (may_stand_for_case(argument, *parameter)) {
      const Owned classes = Owned::array();
      add_class_names(parameter->type, classes);
      argument = call_glue(php_, "case_for", {&argument, &classes});
    }
    if (by_reference) ZVAL_MAKE_REF(argument.get());
    return argument;
  }

  void give_back() {
    if (lent_.empty()) return;
    arguments_.clear();
    named_ = {};
    for (LentArray& array : lent_) array.give_back(php_);
  }

  InPhp& php_;
  std::vector<Owned> arguments_;
  Owned named_;
  std::vector<LentArray> lent_;
};

}  // namespace

Owned invoke(InPhp& php, zend_fcall_info_cache& callee, const Call& call) {
  return IncomingCall(php, *callee.function_handler, call).run(callee);
}

}  // namespace koine::php
