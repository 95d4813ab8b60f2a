#include "worker/sandbox/namespaces.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "worker/sandbox/checks.h"
#include "worker/sandbox/mounts.h"

namespace koine::sandbox {
namespace {

constexpr int guest_id = 1000;

void enter_user_namespace(const control::Descriptor& self, int inner_id) {
  const auto mapping = [&](unsigned outer) { return std::to_string(inner_id) + ' ' + std::to_string(outer) + " 1"; };
  const std::array<std::pair<const char*, std::string>, 3> files{
      {{"setgroups", "deny"}, {"uid_map", mapping(geteuid())}, {"gid_map", mapping(getegid())}}};
  must(unshare(CLONE_NEWUSER), "make a user namespace");
  for (const auto& [name, text] : files) {
    const auto file = must_open(openat(self.get(), name, O_WRONLY | O_CLOEXEC), "set up a user namespace");
    must(write(file.get(), text.data(), text.size()), "set up a user namespace");
  }
}

/// It borrows its parent's memory, which saves copying a template, so it makes nothing but system calls.
[[gnu::no_sanitize_address]] int reap_orphans(void* /*nothing*/) {
  const std::array<std::uintptr_t, 4> ignore{reinterpret_cast<std::uintptr_t>(SIG_IGN)};
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  syscall(SYS_prctl, PR_SET_NAME, "koine-init", 0, 0, 0);
  syscall(SYS_rt_sigaction, SIGCHLD, ignore.data(), nullptr, sizeof(std::uint64_t));
  syscall(SYS_close_range, 0, ~0U, 0);
  for (;;) syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0);
}

void raise_loopback() {
  const auto any = must_open(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "start its loopback");
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP;
  must(ioctl(any.get(), SIOCSIFFLAGS, &loopback), "start its loopback");
}

}  // namespace

void restart_in_outer_namespace(const char* role, const char* name) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  if (geteuid() == 0) setgroups(0, nullptr);
  enter_user_namespace(must_open(open("/proc/self", O_PATH | O_CLOEXEC), "use /proc"), 0);
  must(unshare(CLONE_NEWNS), "make a mount namespace");
  attach(copy_tree(program, Access::read), program);
  must(execl(program.c_str(), program.c_str(), role, name, nullptr), "start its template");
  std::abort();
}

int start_process_namespace() {
  alignas(16) static std::array<char, std::size_t{64} << 10U> stack;
  must(unshare(CLONE_NEWPID), "make a process namespace");
  return must(clone(reap_orphans, stack.data() + stack.size(), CLONE_VM | SIGCHLD, nullptr), "start its first process");
}

void enter_own_namespaces() {
  must(unshare(CLONE_NEWNS), "make a mount namespace");
  must(unshare(CLONE_NEWNET), "make a network namespace");
  must(unshare(CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP), "make namespaces for IPC, host name and cgroups");
  constexpr std::string_view host = "localhost";
  must(sethostname(host.data(), host.size()), "set its host name");
  raise_loopback();
}

void route_all_to_loopback() {
  const auto kernel = must_open(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "set its routes");
  for (const unsigned char family : {AF_INET, AF_INET6}) {
    struct Route {
      nlmsghdr header;
      rtmsg body;
      rtattr device;
      unsigned index;
    };
    const Route route{
        .header = {.nlmsg_len = sizeof(Route),
                   .nlmsg_type = RTM_NEWROUTE,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
        .body = {.rtm_family = family, .rtm_table = RT_TABLE_LOCAL, .rtm_scope = RT_SCOPE_HOST, .rtm_type = RTN_LOCAL},
        .device = {.rta_len = RTA_LENGTH(sizeof(unsigned)), .rta_type = RTA_OIF},
        .index = if_nametoindex("lo")};
    std::pair<nlmsghdr, nlmsgerr> answer{};
    must(send(kernel.get(), &route, sizeof route, 0), "set its routes");
    must(recv(kernel.get(), &answer, sizeof answer, 0), "set its routes");
    errno = -answer.second.error;
    // A machine may have no IPv6.
    if (family == AF_INET) must(answer.second.error, "set its routes");
  }
}

void become_guest_user(const control::Descriptor& self) {
  enter_user_namespace(self, guest_id);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  must(syscall(SYS_capset, &header, none.data()), "give up its capabilities");
  must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
}

}  // namespace koine::sandbox
