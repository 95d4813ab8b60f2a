#include "worker/gateway/gateway.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/control/process_facts.h"
#include "worker/gateway/datagrams.h"
#include "worker/gateway/streams.h"

// A guest may change a call's arguments after they were read here. That gains it nothing: each call goes on either in
// the closed network, or with a socket that is tied to a peer which was judged.
namespace koine {
namespace {

using control::Descriptor;
using namespace gateway;

/// The number after "NAME:" in a file under /proc/THREAD, or -1.
long process_number(int thread, const std::string& file, const std::string& name, int base) {
  const std::string text = control::read_process_file(thread, file);
  const auto found = text.find('\n' + name + ':');
  return found == std::string::npos ? -1 : std::strtol(&text[found + name.size() + 2], nullptr, base);
}

Descriptor copy_descriptor(int thread, int number) {
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, process_number(thread, "status", "Tgid", 10), 0)));
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), number, 0)));
}

/// What cannot be read is left as zeros.
template <class Data>
Data read_memory(int thread, std::uint64_t address, std::size_t size = sizeof(Data)) {
  Data data{};
  const iovec here{.iov_base = &data, .iov_len = std::min(size, sizeof data)};
  const iovec there{.iov_base = reinterpret_cast<void*>(address), .iov_len = here.iov_len};
  process_vm_readv(thread, &here, 1, &there, 1, 0);
  return data;
}

std::vector<Endpoint> peers_of(const seccomp_notif& call) {
  const auto thread = static_cast<int>(call.pid);
  const auto& arguments = call.data.args;
  std::vector<Endpoint> peers;
  const auto add = [&](std::uint64_t address, socklen_t size) {
    if (const auto peer = Endpoint::of(read_memory<sockaddr_in6>(thread, address, size))) peers.push_back(*peer);
  };
  if (call.data.nr == SYS_connect) {
    add(arguments[1], arguments[2]);
  } else if (call.data.nr == SYS_sendto) {
    add(arguments[4], arguments[5]);
  } else {
    const std::size_t count = call.data.nr == SYS_sendmsg ? 1 : std::min<unsigned>(arguments[2], UIO_MAXIOV);
    for (std::size_t index = 0; index < count; ++index) {
      const auto message = read_memory<msghdr>(thread, arguments[1] + index * sizeof(mmsghdr));
      add(reinterpret_cast<std::uint64_t>(message.msg_name), message.msg_namelen);
    }
  }
  return peers;
}

class Gateway {
 public:
  explicit Gateway(const control::GatewayPlan& plan)
      : calls_(copy_descriptor(plan.guest, plan.calls)),
        datagrams_(network_of(plan.guest)),
        policy_(plan.closed_ports) {}

  void run() {
    for (;;) {
      std::vector<pollfd> sockets{{.fd = calls_.get(), .events = POLLIN}};
      datagrams_.watch(sockets);
      poll(sockets.data(), sockets.size(), -1);
      if ((sockets.front().revents & POLLHUP) != 0) return;
      datagrams_.relay(std::span(sockets).subspan(1));
      if (sockets.front().revents != 0) answer_call();
    }
  }

 private:
  [[nodiscard]] Descriptor network_of(int guest) const {
    if (calls_.get() < 0) control::throw_errno("use pidfd_getfd, which a sandbox's network needs");
    Descriptor network(open(("/proc/" + std::to_string(guest) + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
    if (network.get() < 0) control::throw_errno("open the sandbox's network");
    return network;
  }

  void answer_call() {
    seccomp_notif call{};
    if (ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    int failure = 0;
    for (const Endpoint& peer : peers_of(call)) {
      if (failure == 0) failure = open_way(call, peer);
    }
    seccomp_notif_resp answer{.id = call.id, .error = -failure};
    if (failure == 0) answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }

  /// Gives 0 where the call may go on, or else its errno.
  int open_way(const seccomp_notif& call, const Endpoint& peer) {
    const Policy::Verdict verdict = policy_.judge(peer);
    if (verdict != Policy::Verdict::goes_out) return verdict == Policy::Verdict::refused ? EACCES : 0;
    const auto thread = static_cast<int>(call.pid);
    const auto number = static_cast<int>(call.data.args[0]);
    const Descriptor socket = copy_descriptor(thread, number);
    const int protocol = socket_option(socket.get(), SO_PROTOCOL);
    const int family = socket_option(socket.get(), SO_DOMAIN);
    if (family != AF_INET && family != AF_INET6) return 0;
    if (protocol == IPPROTO_UDP) return datagrams_.admit(peer);
    if (protocol != IPPROTO_TCP) return ENETUNREACH;
    if (call.data.nr != SYS_connect || is_tied_to(socket.get(), peer)) return 0;

    const Descriptor tied = make_tied_socket(socket.get(), peer);
    if (tied.get() < 0) return errno;
    const long flags = process_number(thread, "fdinfo/" + std::to_string(number), "flags", 8);
    seccomp_notif_addfd exchange{.id = call.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                 .srcfd = static_cast<unsigned>(tied.get()),
                                 .newfd = static_cast<unsigned>(number),
                                 .newfd_flags = static_cast<unsigned>(flags & O_CLOEXEC)};
    return ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &exchange) < 0 ? errno : 0;
  }

  const Descriptor calls_;
  Datagrams datagrams_;
  const Policy policy_;
};

}  // namespace

void run_gateway(int socket) {
  const auto answer = [socket](std::string_view text) {
    control::send_letter(socket, text, {}, control::WaitInPlace());
  };
  try {
    std::string plan(std::size_t{64} << 10U, '\0');
    plan.resize(std::max<ssize_t>(read(socket, plan.data(), plan.size()), 0));
    Gateway gateway(control::unpack<control::GatewayPlan>(plan));
    answer("");
    gateway.run();
    std::_Exit(EXIT_SUCCESS);
  } catch (...) {
    answer(current_error().report());
  }
  std::_Exit(EXIT_FAILURE);
}

}  // namespace koine
