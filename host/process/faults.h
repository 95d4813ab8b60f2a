#pragma once

#include <ucontext.h>

#include <csignal>

namespace koine {

/// Whether the fault is beside the stack pointer. Ruby and PHP turn such a one into an error, so it is no crash yet.
bool is_stack_overflow(const siginfo_t& info, const ucontext_t& context);

using SetSignalAction = int(int number, const struct sigaction* wanted, struct sigaction* before);

/// Gives SIGSEGV, SIGBUS and SIGILL two actions each. The runtimes', which is in place now, gets stack overflows. The
/// scripts', at first the default, gets all else. `set_real_action` is the C library's `sigaction`.
void split_fault_actions(SetSignalAction* set_real_action);

/// Stands for `sigaction` after that, and is false for another signal. Under a SignalSetup it means the runtimes'.
bool set_fault_action(int number, const struct sigaction* wanted, struct sigaction* before);

}  // namespace koine
