#include "worker/keeper/fork_gate.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <thread>
#include <vector>

#include "worker/control/descriptor.h"
#include "worker/control/process_facts.h"
#include "worker/keeper/tracing.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

#ifdef __aarch64__
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#endif

std::vector<sock_filter> fork_filter() {
  constexpr std::uint32_t absent = SECCOMP_RET_ERRNO | ENOSYS;
  std::vector<sock_filter> steps;
  const auto load = [&](std::uint32_t offset) { steps.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)); };
  const auto give = [&](std::uint32_t verdict) { steps.push_back(BPF_STMT(BPF_RET | BPF_K, verdict)); };
  const auto give_if = [&](std::uint16_t test, std::uint32_t operand, std::uint32_t verdict) {
    steps.push_back(BPF_JUMP(static_cast<std::uint16_t>(BPF_JMP | test), operand, 0, 1));
    give(verdict);
  };
  const auto give_unless = [&](std::uint32_t operand, std::uint32_t verdict) {
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ, operand, 1, 0));
    give(verdict);
  };
  load(offsetof(seccomp_data, arch));
  give_unless(own_architecture, absent);
  load(offsetof(seccomp_data, nr));
#ifndef __aarch64__
  give_if(BPF_JGE, __X32_SYSCALL_BIT, absent);
  give_if(BPF_JEQ, SYS_fork, SECCOMP_RET_TRACE);
  give_if(BPF_JEQ, SYS_vfork, SECCOMP_RET_TRACE);
#endif
  // A filter cannot read its flags, and the C library falls back to clone.
  give_if(BPF_JEQ, SYS_clone3, absent);
  give_unless(SYS_clone, SECCOMP_RET_ALLOW);
  load(offsetof(seccomp_data, args));
  give_if(BPF_JSET, CLONE_THREAD, SECCOMP_RET_ALLOW);
  give(SECCOMP_RET_TRACE);
  return steps;
}

/// Once it has stopped, a thread that it was making is listed. The stop is left for `hear`.
bool trace_and_stop(int thread) {
  if (!trace_thread(thread)) return false;
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  siginfo_t stop{};
  for (int tries = 10'000; tries > 0 && stop.si_pid == 0; --tries) {
    if (waitid(P_PID, thread, &stop, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) break;
    if (stop.si_pid == 0) std::this_thread::sleep_for(100us);
  }
  return true;
}

}  // namespace

void submit_forks_to_gate() {
  auto steps = fork_filter();
  const sock_fprog filter{.len = static_cast<unsigned short>(steps.size()), .filter = steps.data()};
  constexpr unsigned flags = SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) != 0) {
    control::throw_errno("use seccomp, which the limit 'processes' needs");
  }
}

ForkGate::ForkGate(std::int64_t most_processes, int worker, Descendants& descendants)
    : most_processes_(most_processes), descendants_(descendants) {
  if (!trace_and_stop(worker)) control::throw_errno("use ptrace, which the limit 'processes' needs");
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const auto& thread : control::list_processes("/proc/" + std::to_string(worker) + "/task")) {
      if (trace_and_stop(thread.pid)) found_more = true;
    }
  }
}

void ForkGate::hear(int thread, int status) {
  forking_.erase(thread);
  if (!WIFSTOPPED(status)) return;
  if (asks_tracer(status)) {
    if (std::ssize(descendants_.list()) + std::ssize(forking_) < most_processes_) {
      forking_.insert(thread);
    } else {
      fail_call(thread, EAGAIN);
    }
  }
  resume(thread, status);
}

}  // namespace koine
