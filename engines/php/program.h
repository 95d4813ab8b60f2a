#pragma once

#include <filesystem>
#include <memory>

#include "engines/php/crossing.h"

namespace koine::php {

/// Turns the fatal errors of compiling and linking into CompileError exceptions, for `include` and `eval` too.
void install_compiler();

/// Compiled code of the current top level. Make, run and destroy it under the lock.
class Program {
 public:
  explicit Program(zend_op_array* code) : code_(code) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Code whose last expression is its result. Its functions, classes and constants replace those of the same name.
  static std::shared_ptr<Program> from_source(InPhp& php, const Source& source);
  static std::shared_ptr<Program> from_file(InPhp& php, const std::filesystem::path& file);

  /// What it throws is left pending.
  Owned run(InPhp& php) const;

 private:
  zend_op_array* code_;
};

}  // namespace koine::php
