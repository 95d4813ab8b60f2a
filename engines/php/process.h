#pragma once

#include <optional>

#include "engines/common/fork.h"
#include "engines/php/executor.h"

namespace koine::php {

/// Takes over the built-in functions that would harm the daemon's process, which PHP takes for its own.
void confine_process();

/// PHP trusts what it has learnt of files until its request ends, which here is never.
void forget_files();

/// For `getlastmod`, `getmyuid` and the like.
void note_script_file(std::string_view path);

/// Whether the process is a template, or the isolated workspace that it has become.
bool is_isolated();

/// Whether the process lives for one command or workspace, as PHP's own lives for one program.
bool serves_one_program();

/// The call that ran `pcntl_fork` has returned in the child, so its program is over.
[[noreturn]] void end_forked_child(const std::optional<Error>& failure);

/// Gives a built-in function another body, except in a forked child. Only while booting.
template <zif_handler Body>
void replace_in_daemon(std::string_view name) {
  intercept(find_function(name),
            [](zend_execute_data* call, zval* result) { (in_forked_child() ? proceed : Body)(call, result); });
}

}  // namespace koine::php
