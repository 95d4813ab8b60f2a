#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engines/php/zend.h"

namespace koine::php {

struct Prepared {
  std::string code;
  zend_compile_position start;
};

/// Code with or without `<?php`, as the compiler should take it. Line numbers and offsets are kept.
Prepared prepare(std::string_view code);

/// What `prepare` drops, and a file would print.
std::string_view space_before_tag(std::string_view code);

/// Whether what `prepare` takes for code has a tag further on, and so may be a template.
bool may_start_with_text(std::string_view code);

/// Whether more input could mend the parse error with this message.
bool could_be_mended(std::string_view message);

/// Lets the calls below edit a syntax tree before it is compiled.
void install_syntax();

/// The next tree is that of evaluated code: its last expression is returned, and its top-level declarations retire
/// those of the same name. An added semicolon may end a statement, but not stand as the body of a loop or an `if`.
void expect_evaluated_code(bool has_added_semicolon);
void finish_evaluated_code();
/// The CompileError for such a semicolon.
inline constexpr const char* missing_body = "the last statement has no body";

struct Retirements {
  std::uint32_t functions = 0;
  std::uint32_t classes = 0;
};

/// Those of the evaluated code that is being compiled.
Retirements retirements_of_compilation();
/// Whether the latest evaluated code has a top-level `const`.
bool declared_constants();

}  // namespace koine::php
