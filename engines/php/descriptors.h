#pragma once

#include "engines/php/zend.h"

namespace koine::php {

// Operations of a stream that stands for a standard descriptor, and has none of its own.

template <int Descriptor>
int cast_to(php_stream*, int form, void** result) {
  if (form != PHP_STREAM_AS_FD && form != PHP_STREAM_AS_FD_FOR_SELECT) return FAILURE;
  if (result != nullptr) *reinterpret_cast<int*>(result) = Descriptor;
  return SUCCESS;
}

template <int Descriptor>
int stat_of(php_stream*, php_stream_statbuf* result) {
  return fstat(Descriptor, &result->sb);
}

}  // namespace koine::php
