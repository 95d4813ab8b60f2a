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

// A guest may change a call's arguments after they were read here. That gains it nothing: a call that goes on can only
// act in the closed network, and all else the gateway does itself, with its own copy of the socket and the address.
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
        policy_(plan.closed_ports, plan.cluster_ports) {}

  void run() {
    for (;;) {
      std::vector<pollfd> sockets{{.fd = calls_.get(), .events = POLLIN}};
      for (const Connecting& one : connecting_) sockets.push_back({.fd = one.socket.get(), .events = POLLOUT});
      const std::size_t first_datagram = sockets.size();
      datagrams_.watch(sockets);
      poll(sockets.data(), sockets.size(), -1);
      if ((sockets.front().revents & POLLHUP) != 0) return;
      datagrams_.relay(std::span(sockets).subspan(first_datagram));
      connecting_.remove_if([this](const Connecting& one) { return !is_awaited(one.call) || try_connecting(one); });
      if (sockets.front().revents != 0) hear_call();
    }
  }

 private:
  /// A call that waits for its connection.
  struct Connecting {
    std::uint64_t call;
    Descriptor socket;
    Endpoint peer;
  };

  /// In place of an errno: the guest makes the call itself.
  static constexpr int goes_on = -1;

  [[nodiscard]] Descriptor network_of(int guest) const {
    if (calls_.get() < 0) control::throw_errno("use pidfd_getfd, which a sandbox's network needs");
    Descriptor network(open(("/proc/" + std::to_string(guest) + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
    if (network.get() < 0) control::throw_errno("open the sandbox's network");
    return network;
  }

  void hear_call() {
    seccomp_notif call{};
    if (ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    Descriptor socket = copy_descriptor(static_cast<int>(call.pid), static_cast<int>(call.data.args[0]));
    if (socket.get() < 0) return answer(call.id, errno);
    if (call.data.nr == SYS_listen) {
      if (is_outside(socket.get())) return answer(call.id, EACCES);
      return answer(call.id, listen(socket.get(), static_cast<int>(call.data.args[1])) == 0 ? 0 : errno);
    }
    const std::vector<Endpoint> peers = peers_of(call);
    const int protocol = socket_option(socket.get(), SO_PROTOCOL);
    if (protocol == IPPROTO_UDP) return answer(call.id, admit_datagrams(peers));
    if (protocol != IPPROTO_TCP || call.data.nr != SYS_connect || peers.empty()) return answer(call.id, goes_on);
    Connecting wanted{.call = call.id, .socket = std::move(socket), .peer = peers.front()};
    if (const int failure = choose_network(call, wanted); failure != 0) return answer(call.id, failure);
    if (!try_connecting(wanted)) connecting_.push_back(std::move(wanted));
  }

  int admit_datagrams(const std::vector<Endpoint>& peers) {
    for (const Endpoint& peer : peers) {
      const Policy::Verdict verdict = policy_.judge(peer);
      if (verdict == Policy::Verdict::refused) return EACCES;
      if (verdict == Policy::Verdict::stays_inside) continue;
      if (const int failure = datagrams_.admit(peer); failure != 0) return failure;
    }
    return goes_on;
  }

  /// Gives 0 once the socket is of the network where the peer is, or else an errno.
  int choose_network(const seccomp_notif& call, Connecting& wanted) const {
    const Policy::Verdict verdict = policy_.judge(wanted.peer);
    if (verdict == Policy::Verdict::refused) return EACCES;
    if (verdict == Policy::Verdict::stays_inside) return is_outside(wanted.socket.get()) ? EACCES : 0;
    if (is_outside(wanted.socket.get())) return 0;

    wanted.socket = make_outside_socket(wanted.socket.get());
    if (wanted.socket.get() < 0) return errno;
    const auto number = static_cast<unsigned>(call.data.args[0]);
    const long flags = process_number(static_cast<int>(call.pid), "fdinfo/" + std::to_string(number), "flags", 8);
    seccomp_notif_addfd exchange{.id = call.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                 .srcfd = static_cast<unsigned>(wanted.socket.get()),
                                 .newfd = number,
                                 .newfd_flags = static_cast<unsigned>(flags & O_CLOEXEC)};
    return ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &exchange) < 0 ? errno : 0;
  }

  /// Whether that has answered the call.
  [[nodiscard]] bool try_connecting(const Connecting& wanted) const {
    const int failure = begin_connecting(wanted.socket.get(), wanted.peer);
    if ((failure == EINPROGRESS || failure == EALREADY) && blocks(wanted.socket.get())) return false;
    answer(wanted.call, failure);
    return true;
  }

  /// False once a signal has interrupted it.
  [[nodiscard]] bool is_awaited(std::uint64_t call) const {
    return ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call) == 0;
  }

  void answer(std::uint64_t call, int failure) const {
    seccomp_notif_resp verdict{.id = call, .error = -failure};
    if (failure == goes_on) verdict = {.id = call, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_SEND, &verdict);
  }

  const Descriptor calls_;
  Datagrams datagrams_;
  const Policy policy_;
  std::list<Connecting> connecting_;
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
