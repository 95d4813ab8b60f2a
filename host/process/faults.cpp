#include "host/process/faults.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "kobject/thread.h"

namespace koine {
namespace {

struct FaultActions {
  int number;
  struct sigaction runtimes{};
  struct sigaction scripts{};
};

std::array<FaultActions, 3> faults{{{SIGSEGV}, {SIGBUS}, {SIGILL}}};
SetSignalAction* set_real = nullptr;

void on_fault(int number, siginfo_t* info, void* context) {
  FaultActions& both = *std::ranges::find(faults, number, &FaultActions::number);
  const bool is_runtimes =
      both.runtimes.sa_handler != SIG_DFL && is_stack_overflow(*info, *static_cast<ucontext_t*>(context));
  struct sigaction& chosen = is_runtimes ? both.runtimes : both.scripts;
  const struct sigaction action = chosen;
  if ((action.sa_flags & SA_RESETHAND) != 0) chosen = {};
  if (action.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    const struct sigaction by_default{};
    set_real(number, &by_default, nullptr);
    raise(number);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

}  // namespace

bool is_stack_overflow(const siginfo_t& info, const ucontext_t& context) {
#ifdef __aarch64__
  const auto stack_pointer = static_cast<std::intptr_t>(context.uc_mcontext.sp);
#else
  const std::intptr_t stack_pointer = context.uc_mcontext.gregs[REG_RSP];
#endif
  constexpr std::intptr_t near = 1 << 16;
  return info.si_code > 0 && std::abs(reinterpret_cast<std::intptr_t>(info.si_addr) - stack_pointer) < near;
}

void split_fault_actions(SetSignalAction* set_real_action) {
  set_real = set_real_action;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  // A runtime's handler may jump out instead of returning, which would leave the signal blocked.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (FaultActions& both : faults) set_real(both.number, &action, &both.runtimes);
}

bool set_fault_action(int number, const struct sigaction* wanted, struct sigaction* before) {
  const auto both = std::ranges::find(faults, number, &FaultActions::number);
  if (both == faults.end()) return false;
  struct sigaction& action = SignalSetup::active() ? both->runtimes : both->scripts;
  const struct sigaction earlier = action;
  if (wanted != nullptr) action = *wanted;
  if (before != nullptr) *before = earlier;
  return true;
}

}  // namespace koine
