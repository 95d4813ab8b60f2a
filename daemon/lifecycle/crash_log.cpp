#include "daemon/lifecycle/crash_log.h"

#include <ucontext.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "daemon/session/request_activity.h"
#include "daemon/session/request_description.h"
#include "host/process/faults.h"
#include "host/process/process.h"
#include "kobject/thread.h"

namespace koine {
namespace {

std::array<struct sigaction, NSIG> earlier_actions;
std::atomic_flag reported;

void report(int number, std::string_view verdict) {
  const int log = log_descriptor();
  write_fully(log, "critical SIG");
  write_fully(log, sigabbrev_np(number));
  write_fully(log, verdict);
  if (const RequestActivity* running = RequestActivity::current()) {
    describe_without_allocating(running->request(), [](std::string_view part) { write_fully(log_descriptor(), part); });
  } else {
    write_fully(log, "no request on this thread");
  }
  write_fully(log, "\n");
}

void pass_on(int number, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions.at(number);
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(number, info, context);
  const SignalSetup dying;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_fatal_signal(int number, siginfo_t* info, void* context) {
  if (is_stack_overflow(*info, *static_cast<const ucontext_t*>(context))) {
    report(number, ": a native stack overflowed while running ");
    // No destructor may be pending, since an engine jumps out of this.
    return pass_on(number, info, context);
  }
  if (!reported.test_and_set()) report(number, ": the daemon crashed while running ");
  const SignalSetup dying;
  pass_on(number, info, context);
}

}  // namespace

void log_crashes() {
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  // An engine's handler may jump out instead of returning, which would leave the signal blocked.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(number, &action, &earlier_actions.at(number));
}

}  // namespace koine
