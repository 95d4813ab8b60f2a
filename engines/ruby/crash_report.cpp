#include "engines/ruby/crash_report.h"

#include <ruby.h>
#include <ruby/thread.h>

#include <array>
#include <csignal>

#include "kobject/thread.h"

namespace koine::ruby {
namespace {

std::array<struct sigaction, NSIG> rubys_actions;

void on_crash(int number, siginfo_t* info, void* context) {
  if (ruby_thread_has_gvl_p() != 0) rubys_actions.at(number).sa_sigaction(number, info, context);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void report_own_crashes() {
  for (const int number : {SIGSEGV, SIGBUS, SIGILL}) {
    {
      const SignalSetup runtimes;
      sigaction(number, nullptr, &rubys_actions.at(number));
    }
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_DFL || (rubys_actions.at(number).sa_flags & SA_SIGINFO) == 0) continue;
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace koine::ruby
