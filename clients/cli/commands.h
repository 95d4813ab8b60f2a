#pragma once

#include "clients/cli/base/invocation.h"

/// Each gives the exit status, or throws Failure.
namespace koine::cli {

int eval(const Invocation& invocation);
int repl(const Invocation& invocation);
int call(const Invocation& invocation);
int get(const Invocation& invocation);
int set(const Invocation& invocation);
int keys(const Invocation& invocation);
int watch(const Invocation& invocation);
int wait(const Invocation& invocation);
int job(const Invocation& invocation);
int backup(const Invocation& invocation);
int restore(const Invocation& invocation);
int status(const Invocation& invocation);
int workspace(const Invocation& invocation);
int kernel(const Invocation& invocation);
int mcp(const Invocation& invocation);
int completions(const Invocation& invocation);

}  // namespace koine::cli
