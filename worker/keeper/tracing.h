#pragma once

// A keeper traces processes to hear of the calls for which their seccomp filter asks. A `status` is that of a stop, as
// `waitpid` gave it.
namespace koine {

/// The threads and processes that it starts are traced too. False, with errno, where the system refuses.
bool trace_thread(int thread);

/// Whether it has stopped on its way into such a call.
bool asks_tracer(int status);
/// Whether it has stopped on its way out, after PTRACE_SYSCALL.
bool has_made_call(int status);

/// For a thread that has stopped on its way into a call.
void fail_call(int thread, int cause);
void resume(int thread, int status);

}  // namespace koine
