#include "worker/keeper/sandbox_watch.h"

#include <linux/kcmp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "worker/control/process_facts.h"
#include "worker/keeper/tracing.h"

namespace koine {

using namespace std::chrono_literals;

void SandboxWatch::set_limits(const ProcessLimits& limits, int own_threads) {
  if (limits.processes) {
    most_tasks_ = std::min<std::int64_t>(*limits.processes, INT32_MAX) + own_threads - 1;
    // The worker may be starting the last of its own threads, which should not wait for a count.
    room_ = *most_tasks_ - std::max<std::int64_t>(own_threads, std::ssize(threads_)) - std::ssize(forking_);
  }
  shared_.set_limits(worker_, limits);
}

int SandboxWatch::take_news(int& status) {
  siginfo_t news{};
  if (waitid(P_ALL, 0, &news, WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) return -1;
  const int thread = news.si_pid;
  if (thread == 0) return 0;
  // A process's clock goes when it is waited for.
  const auto used = threads_.contains(thread) ? processor_time_of(thread) : std::nullopt;
  if (waitpid(thread, &status, WNOHANG | __WALL) != thread) return take_news(status);
  forking_.erase(thread);
  if (WIFSTOPPED(status)) {
    hear_stop(thread, status);
    return thread;
  }
  time_of_ended_ += used.value_or(0ns);
  threads_.erase(thread);
  refused_.erase(thread);
  mapping_.erase(thread);
  for (int* attendant : {&attendants_.init, &attendants_.gateway}) {
    if (*attendant == thread) *attendant = 0;
  }
  return thread;
}

void SandboxWatch::hear_stop(int thread, int status) {
  threads_.insert(thread);
  if (unsigned long former = 0; status >> 16 == PTRACE_EVENT_EXEC) {
    // A thread that starts a program takes over its process's id.
    ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &former);
    if (std::cmp_not_equal(former, thread)) threads_.erase(static_cast<int>(former));
  } else if (has_made_call(status)) {
    if (const auto asked = mapping_.extract(thread)) shared_.note_mapping(thread, asked.mapped());
  } else if (asks_tracer(status)) {
    __ptrace_syscall_info call{};
    ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
    if (call.seccomp.nr == SYS_mmap) {
      mapping_[thread] = call.seccomp.args[1];
      ptrace(PTRACE_SYSCALL, thread, nullptr, nullptr);
      return;
    }
    judge_new_task(thread);
  }
  resume(thread, status);
}

void SandboxWatch::judge_new_task(int thread) {
  if (has_room()) {
    forking_.insert(thread);
    refused_.erase(thread);
    return;
  }
  // At EAGAIN Ruby tries again each second, for ever. It gives up at ENOMEM.
  constexpr Clock::duration patience = 1500ms;
  const auto now = Clock::now();
  Refusals& refusals = refused_[thread];
  if (now - refusals.last > patience) refusals.first = now;
  refusals.last = now;
  fail_call(thread, now - refusals.first > patience ? ENOMEM : EAGAIN);
}

bool SandboxWatch::has_room() {
  if (!most_tasks_) return true;
  if (room_ <= 0) {
    // The listing has those that have ended and were not waited for, but may miss one whose parent is just ending.
    std::int64_t listed = 0;
    for (const Descendant& guest : list_guests()) listed += guest.threads;
    room_ = *most_tasks_ - std::max(listed, std::ssize(threads_)) - std::ssize(forking_);
  }
  return room_-- > 0;
}

void SandboxWatch::kill_all() {
  for (const int attendant : {attendants_.init, attendants_.gateway}) {
    if (attendant != 0) kill(attendant, SIGKILL);
  }
}

std::vector<Descendant> SandboxWatch::list_guests() {
  std::vector<Descendant> guests = descendants_.list();
  std::erase_if(
      guests, [this](const Descendant& one) { return one.pid == attendants_.init || one.pid == attendants_.gateway; });
  for (Descendant& guest : guests) {
    // Once the first thread has ended, only the others show the process's memory.
    if (guest.mapped_bytes > 0 || guest.threads < 2) continue;
    const auto threads = control::list_processes("/proc/" + std::to_string(guest.pid) + "/task");
    if (!threads.empty()) guest.pid = threads.back().pid;
  }
  return guests;
}

std::chrono::nanoseconds SandboxWatch::processor_time() const {
  std::chrono::nanoseconds total = time_of_ended_;
  for (const int thread : threads_) total += processor_time_of(thread).value_or(0ns);
  if (attendants_.gateway != 0) total += processor_time_of(attendants_.gateway).value_or(0ns);
  return total;
}

std::int64_t SandboxWatch::anonymous_bytes(std::span<const Descendant> guests) {
  std::int64_t bytes = 0;
  if (guests.size() < 2) return bytes;
  for (const Descendant& guest : guests) {
    // The child of a vfork shows its parent's memory until it starts its program.
    if (syscall(SYS_kcmp, guest.pid, guest.parent, KCMP_VM, 0, 0) == 0) continue;
    bytes += control::process_bytes(guest.pid, "smaps_rollup", {"Pss_Anon", "SwapPss"});
  }
  return bytes;
}

}  // namespace koine
