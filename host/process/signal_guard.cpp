// The program's own definitions of these functions come before the C library's, for every library that it loads.
#include "host/process/signal_guard.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "host/process/faults.h"
#include "kobject/thread.h"

namespace koine {
namespace {

template <class Function>
Function* next_definition(Function& /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// Looked up all at once, since a forked child and a signal handler cannot do that.
struct Libc {
  decltype(&::sigaction) sigaction = next_definition(::sigaction, "sigaction");
  decltype(&::signal) signal = next_definition(::signal, "signal");
  decltype(&::sigaltstack) sigaltstack = next_definition(::sigaltstack, "sigaltstack");
  decltype(&::kill) kill = next_definition(::kill, "kill");
  decltype(&::raise) raise = next_definition(::raise, "raise");
  decltype(&::pthread_kill) pthread_kill = next_definition(::pthread_kill, "pthread_kill");
  decltype(&::execve) execve = next_definition(::execve, "execve");
  decltype(&::execvpe) execvpe = next_definition(::execvpe, "execvpe");
  decltype(&::fexecve) fexecve = next_definition(::fexecve, "fexecve");
};

const Libc& libc() {
  static const Libc found;
  return found;
}

constexpr std::array ending_signals{SIGTERM, SIGINT, SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
constexpr std::array ignored_by_default{SIGCHLD, SIGCONT, SIGURG, SIGWINCH};
constexpr std::array timer_signals{SIGALRM, SIGVTALRM, SIGPROF};

std::atomic<pid_t> guarded_process = 0;
std::atomic<bool> guards_only_faults = false;
std::array<std::atomic<bool>, NSIG> taken;
/// Whoever was denied an alternate stack will try to remove it later, and would remove its owner's.
thread_local bool stack_was_denied = false;

bool is_among(int number, const auto& signals) { return std::ranges::find(signals, number) != signals.end(); }

bool is_signal(int number) { return number > 0 && number < NSIG; }

sighandler_t handler_of(int number) {
  struct sigaction action{};
  libc().sigaction(number, nullptr, &action);
  return action.sa_handler;
}

int stack_flags() {
  stack_t stack{};
  libc().sigaltstack(nullptr, &stack);
  return stack.ss_flags;
}

/// A handler that cannot mend a fault must be free to restore the default and to raise it again.
bool is_guarded() { return guarded_process == getpid() && !SignalSetup::active() && (stack_flags() & SS_ONSTACK) == 0; }

/// Whether the process has other work than the script's, so that the script must not end it.
bool must_survive() { return !guards_only_faults && is_guarded(); }

/// The child of a vfork shares this memory, and resets its handlers.
bool set_if_fault(int number, const struct sigaction* wanted, struct sigaction* before) {
  return guards_only_faults && guarded_process == getpid() && set_fault_action(number, wanted, before);
}

bool may_install(int number) {
  if (!is_signal(number) || guards_only_faults) return true;
  if (SignalSetup::active()) taken.at(number) = true;
  return !taken.at(number) || !is_guarded();
}

bool would_harm(int number) {
  return is_signal(number) && !is_among(number, ignored_by_default) &&
         (is_among(number, ending_signals) || handler_of(number) == SIG_DFL) && must_survive();
}

/// A signal for any of its threads goes to the whole process.
bool reaches_daemon(pid_t target) {
  return target > 0 ? syscall(SYS_tgkill, getpid(), target, 0) == 0 : target == 0 || target == -getpgrp();
}

int refuse() {
  errno = EPERM;
  return -1;
}

}  // namespace

void guard_signals() {
  // Libraries hand SIGCHLD on among themselves, and libuv needs it whenever it has a child.
  for (int number = 1; number < NSIG; ++number) taken.at(number) = number != SIGCHLD && handler_of(number) != SIG_DFL;
  // A timer that a script left running must not end the daemon.
  struct sigaction ignore{};
  ignore.sa_handler = [](int) {};
  ignore.sa_flags = SA_RESTART;
  for (const int number : timer_signals) {
    if (!taken.at(number)) libc().sigaction(number, &ignore, nullptr);
  }
  guarded_process = getpid();
}

void guard_faults() {
  if (!guards_only_faults.exchange(true)) split_fault_actions(libc().sigaction);
  guarded_process = getpid();
}

void restore_default_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGPROF}) {
    libc().signal(number, SIG_DFL);
  }
}

}  // namespace koine

using namespace koine;

// A change of handlers that is denied still reports success, since libraries such as faulthandler raise otherwise.

int sigaction(int number, const struct sigaction* wanted, struct sigaction* before) noexcept {
  if (set_if_fault(number, wanted, before)) return 0;
  return libc().sigaction(number, wanted != nullptr && may_install(number) ? wanted : nullptr, before);
}

sighandler_t signal(int number, sighandler_t wanted) noexcept {
  struct sigaction action{};
  action.sa_handler = wanted;
  if (set_if_fault(number, &action, &action)) return action.sa_handler;
  return may_install(number) ? libc().signal(number, wanted) : handler_of(number);
}

int sigaltstack(const stack_t* wanted, stack_t* before) noexcept {
  if (wanted == nullptr || (stack_flags() & SS_DISABLE) != 0 || !is_guarded())
    return libc().sigaltstack(wanted, before);
  if ((wanted->ss_flags & SS_DISABLE) == 0) stack_was_denied = true;
  return libc().sigaltstack(stack_was_denied ? nullptr : wanted, before);
}

int kill(pid_t target, int number) noexcept {
  return would_harm(number) && reaches_daemon(target) ? refuse() : libc().kill(target, number);
}

int killpg(pid_t group, int number) noexcept {
  if (group >= 0) return kill(-group, number);
  errno = EINVAL;
  return -1;
}

int raise(int number) noexcept { return would_harm(number) ? refuse() : libc().raise(number); }

int pthread_kill(pthread_t thread, int number) noexcept {
  return would_harm(number) ? EPERM : libc().pthread_kill(thread, number);
}

int execve(const char* path, char* const* arguments, char* const* variables) noexcept {
  return must_survive() ? refuse() : libc().execve(path, arguments, variables);
}

int execvpe(const char* name, char* const* arguments, char* const* variables) noexcept {
  return must_survive() ? refuse() : libc().execvpe(name, arguments, variables);
}

int fexecve(int descriptor, char* const* arguments, char* const* variables) noexcept {
  return must_survive() ? refuse() : libc().fexecve(descriptor, arguments, variables);
}

int execv(const char* path, char* const* arguments) noexcept { return execve(path, arguments, environ); }

int execvp(const char* name, char* const* arguments) noexcept { return execvpe(name, arguments, environ); }
