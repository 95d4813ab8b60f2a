#include "worker/keeper/tracing.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <csignal>

namespace koine {

bool trace_thread(int thread) {
  constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                           PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
  return ptrace(PTRACE_SEIZE, thread, nullptr, options) == 0;
}

bool asks_tracer(int status) { return status >> 16 == PTRACE_EVENT_SECCOMP; }

bool has_made_call(int status) { return WSTOPSIG(status) == (SIGTRAP | 0x80); }

void fail_call(int thread, int cause) {
  user_regs_struct registers{};
  iovec all{.iov_base = &registers, .iov_len = sizeof registers};
  if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all) != 0) return;
#ifdef __aarch64__
  int none = -1;
  iovec call{.iov_base = &none, .iov_len = sizeof none};
  ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &call);
  registers.regs[0] = -cause;
#else
  registers.orig_rax = -1;
  registers.rax = -cause;
#endif
  ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &all);
}

void resume(int thread, int status) {
  const int event = status >> 16;
  const long signal = WSTOPSIG(status);
  // A process that a signal has stopped stays so until SIGCONT, as one that is not traced does.
  const bool stays_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  const bool passes_signal = event == 0 && !has_made_call(status);
  ptrace(stays_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread, nullptr, passes_signal ? signal : 0);
}

}  // namespace koine
