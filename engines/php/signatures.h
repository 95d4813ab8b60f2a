#pragma once

#include <initializer_list>
#include <vector>

#include "engines/php/zend.h"

namespace koine::php {

struct Parameter {
  const char* name;
  /// A mask such as MAY_BE_STRING, or 0 for any type.
  std::uint32_t type = 0;
  bool is_variadic = false;
  int sending = ZEND_SEND_BY_VAL;
};

inline constexpr Parameter any_arguments{.name = "arguments", .is_variadic = true};

/// Describes a built-in function or public method, for the life of the process.
inline zend_function_entry declare(const char* name, zif_handler body, std::initializer_list<Parameter> parameters = {},
                                   zend_type result = ZEND_TYPE_INIT_NONE(0), std::uint32_t flags = 0) {
  auto& info = *new std::vector<zend_internal_arg_info>(1);
  std::uintptr_t required = 0;
  for (const Parameter& parameter : parameters) {
    const std::uint32_t how = _ZEND_ARG_INFO_FLAGS(parameter.sending, parameter.is_variadic, 0);
    info.push_back({parameter.name, ZEND_TYPE_INIT_MASK(parameter.type | how), nullptr});
    if (!parameter.is_variadic) ++required;
  }
  info.front() = {reinterpret_cast<const char*>(required), result, nullptr};
  return {name, body, info.data(), static_cast<std::uint32_t>(parameters.size()), ZEND_ACC_PUBLIC | flags};
}

inline zend_type returning(std::uint32_t mask) { return ZEND_TYPE_INIT_MASK(mask); }

}  // namespace koine::php
