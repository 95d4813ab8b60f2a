#include "worker/sandbox/call_filter.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <sstream>

#include "worker/sandbox/checks.h"

namespace koine::sandbox {
namespace {

// Any other call fails with ENOSYS, for which libraries have a fallback. Among those are mounts, namespaces, tracing,
// BPF, io_uring and keyrings; clone3 and openat2, whose flags no filter can read; and memfd_create and System V IPC,
// whose memory no limit would see.
constexpr const char* ordinary_calls = R"(
  accept accept4 access alarm arch_prctl bind brk capget capset chdir chmod chown clock_getres clock_gettime
  clock_nanosleep clone close close_range connect copy_file_range creat dup dup2 dup3 epoll_create epoll_create1
  epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 execve execveat exit exit_group faccessat faccessat2
  fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync fgetxattr flistxattr flock fork
  fremovexattr fsetxattr fstat fstatfs fsync ftruncate futex futex_waitv futimesat get_mempolicy get_robust_list getcpu
  getcwd getdents getdents64 getegid geteuid getgid getgroups getitimer getpeername getpgid getpgrp getpid getppid
  getpriority getrandom getresgid getresuid getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid
  getxattr inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl ioprio_get kill lchown lgetxattr link
  linkat listen listxattr llistxattr lremovexattr lseek lsetxattr lstat madvise mbind membarrier mincore mkdir mkdirat
  mknod mknodat mlock mlock2 mlockall mmap mprotect mremap msync munlock munlockall munmap nanosleep newfstatat open
  openat pause pidfd_open pidfd_send_signal pipe pipe2 pkey_alloc pkey_free pkey_mprotect poll ppoll prctl pread64 preadv
  preadv2 prlimit64 pselect6 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv recvfrom recvmmsg recvmsg
  removexattr rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigpending rt_sigprocmask
  rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sched_get_priority_max
  sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval
  sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield select sendfile sendmmsg sendmsg sendto
  set_robust_list set_tid_address setfsgid setfsuid setgid setgroups setitimer setpgid setpriority setregid setresgid
  setresuid setreuid setrlimit setsid setsockopt setuid setxattr shutdown sigaltstack signalfd signalfd4 socket
  socketpair splice stat statfs statx symlink symlinkat sync_file_range sysinfo tee tgkill time timer_create timer_delete
  timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times tkill truncate umask
  uname unlink unlinkat utime utimensat utimes vfork wait4 waitid write writev)";

class Rules {
 public:
  explicit Rules(std::uint32_t otherwise) : filter_(seccomp_init(otherwise), seccomp_release) {
    if (!filter_) throw Error(Fault::invalid, "the sandbox cannot use seccomp");
    constexpr std::uint32_t as_tree = 2;
    check(seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_OPTIMIZE, as_tree));
    check(seccomp_attr_set(filter_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  }

  void add(std::uint32_t action, const std::string& call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    const int number = seccomp_syscall_resolve_name(call.c_str());
    // This processor has no such call.
    if (number < 0) return;
    check(seccomp_rule_add_array(filter_.get(), action, number, conditions.size(), conditions.begin()));
  }

  [[nodiscard]] std::vector<sock_filter> compile() const {
    // The library copies as much as it is given room for, so the room must be exact.
    std::size_t bytes = 0;
    check(seccomp_export_bpf_mem(filter_.get(), nullptr, &bytes));
    std::vector<sock_filter> steps(bytes / sizeof(sock_filter));
    check(seccomp_export_bpf_mem(filter_.get(), steps.data(), &bytes));
    return steps;
  }

 private:
  static void check(int result) {
    errno = -result;
    must(result, "use seccomp");
  }

  std::unique_ptr<void, decltype(&seccomp_release)> filter_;
};

scmp_arg_cmp has_bits(unsigned argument, std::uint64_t bits) { return {argument, SCMP_CMP_MASKED_EQ, bits, bits}; }

/// The kernel ignores the upper half of an int.
scmp_arg_cmp is_int(unsigned argument, std::uint32_t value) { return {argument, SCMP_CMP_MASKED_EQ, ~0U, value}; }

std::vector<sock_filter> compile_known_calls() {
  Rules rules(SCMP_ACT_ERRNO(ENOSYS));
  std::istringstream calls(ordinary_calls);
  for (std::string call; calls >> call;) rules.add(SCMP_ACT_ALLOW, call);
  return rules.compile();
}

constexpr std::uint32_t refuse = SCMP_ACT_ERRNO(EPERM);

/// Such a file in a `write` folder would give the daemon's user to whoever runs it.
void refuse_set_id_modes(Rules& rules) {
  for (const unsigned bit : {S_ISUID, S_ISGID}) {
    for (const char* call : {"chmod", "fchmod", "creat", "mknod"}) rules.add(refuse, call, {has_bits(1, bit)});
    for (const char* call : {"fchmodat", "mknodat"}) rules.add(refuse, call, {has_bits(2, bit)});
    for (const unsigned makes_file : {O_CREAT, O_TMPFILE}) {
      rules.add(refuse, "open", {has_bits(1, makes_file), has_bits(2, bit)});
      rules.add(refuse, "openat", {has_bits(2, makes_file), has_bits(3, bit)});
    }
  }
}

void refuse_ways_out(Rules& rules) {
  // A lease would hold up every process of the machine that opens the file.
  rules.add(refuse, "fcntl", {is_int(1, F_SETLEASE)});
  for (const unsigned flag : {CLONE_NEWUSER, CLONE_UNTRACED}) rules.add(refuse, "clone", {has_bits(0, flag)});
  for (const unsigned request : {TIOCSTI, TIOCLINUX}) rules.add(refuse, "ioctl", {is_int(1, request)});
  for (const unsigned option : {PR_SET_DUMPABLE, PR_SET_SECCOMP}) rules.add(refuse, "prctl", {is_int(0, option)});

  // A network namespace does not confine every family.
  constexpr std::uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
  for (const char* call : {"socket", "socketpair"}) {
    for (unsigned family = 0; family < AF_NETLINK; ++family) {
      if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
        rules.add(unsupported, call, {is_int(0, family)});
    }
    rules.add(unsupported, call, {{0, SCMP_CMP_GT, AF_NETLINK}});
    rules.add(SCMP_ACT_ERRNO(EPROTONOSUPPORT), call, {{2, SCMP_CMP_GT, IPPROTO_UDP}});
  }
}

void add_gateways_calls(Rules& rules) {
  // That flag would connect a socket past Landlock.
  const auto opens = [](unsigned flags) { return has_bits(flags, MSG_FASTOPEN); };
  const auto only_sends = [](unsigned flags) { return scmp_arg_cmp{flags, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0}; };
  for (const auto& [call, flags] : {std::pair{"sendto", 3}, {"sendmsg", 2}, {"sendmmsg", 3}}) {
    rules.add(SCMP_ACT_ERRNO(EOPNOTSUPP), call, {opens(flags)});
  }
  rules.add(SCMP_ACT_NOTIFY, "sendto", {only_sends(3), {4, SCMP_CMP_NE, 0}});
  rules.add(SCMP_ACT_NOTIFY, "sendmsg", {only_sends(2)});
  rules.add(SCMP_ACT_NOTIFY, "sendmmsg", {only_sends(3)});
  for (const char* call : {"connect", "listen"}) rules.add(SCMP_ACT_NOTIFY, call);
}

std::vector<sock_filter> compile_conditions(bool has_gateway) {
  Rules rules(SCMP_ACT_ALLOW);
  refuse_set_id_modes(rules);
  refuse_ways_out(rules);
  constexpr std::uint32_t ask_keeper = SCMP_ACT_TRACE(0);
  rules.add(ask_keeper, "clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER | CLONE_UNTRACED, 0}});
  for (const char* call : {"fork", "vfork"}) rules.add(ask_keeper, call);
  rules.add(ask_keeper, "mmap", {has_bits(3, MAP_SHARED | MAP_ANONYMOUS)});
  if (has_gateway) add_gateways_calls(rules);
  return rules.compile();
}

int load_filter(const std::vector<sock_filter>& steps, unsigned flags) {
  const sock_fprog program{.len = static_cast<unsigned short>(steps.size()),
                           .filter = const_cast<sock_filter*>(steps.data())};
  return must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program), "use seccomp");
}

}  // namespace

CallFilter::CallFilter(bool has_gateway)
    : has_gateway_(has_gateway), known_calls_(compile_known_calls()), conditions_(compile_conditions(has_gateway)) {}

control::Descriptor CallFilter::apply() const {
  const int listener = load_filter(conditions_, has_gateway_ ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0);
  control::Descriptor calls(has_gateway_ ? listener : -1);
  load_filter(known_calls_, 0);
  return calls;
}

}  // namespace koine::sandbox
