#pragma once

#include <cerrno>
#include <cstring>
#include <string>

#include "kobject/error.h"
#include "worker/control/descriptor.h"

namespace koine::sandbox {

/// Gives the result of a system call. Where that failed, throws "the sandbox cannot ACTION", with the text of errno.
inline int must(long result, std::string_view action) {
  if (result >= 0) return static_cast<int>(result);
  const char* const cause = std::strerror(errno);
  throw Error(Fault::invalid, "the sandbox cannot " + std::string(action) + ": " + cause);
}

inline control::Descriptor must_open(long result, std::string_view action) {
  return control::Descriptor(must(result, action));
}

}  // namespace koine::sandbox
