#include "clients/cli/link/link.h"

#include "clients/cli/base/failure.h"
#include "clients/cli/link/endpoint.h"
#include "clients/cli/link/extras.h"
#include "clients/cli/link/socket.h"

namespace koine::cli {
namespace {

using Transport = Address::Transport;

Link link_privately(const Invocation& invocation) {
  Link link{.daemon = std::make_unique<PrivateDaemon>(invocation)};
  link.channel = frame_by_lines(link.daemon->connect());
  return link;
}

std::unique_ptr<Channel> framed(std::unique_ptr<Stream> stream, const Address& address) {
  return address.framing == Framing::lsp ? frame_by_headers(std::move(stream)) : frame_by_lines(std::move(stream));
}

Link link_locally(Descriptor socket, const Address& address) {
  auto stream = std::make_unique<SocketStream>(std::move(socket));
  Link link{.unix_socket = stream.get()};
  link.channel = framed(std::move(stream), address);
  return link;
}

Unreachable another_users(const Address& address) {
  return Unreachable("the daemon at " + address.text + " is another user's");
}

Link link_by_default(const Invocation& invocation, Deadline deadline) {
  try {
    const Address address = parse_address(default_address());
    Descriptor socket = connect_to(address, deadline);
    // The default socket may be under /tmp, where anyone could have put it.
    if (const auto user = peer_user(socket); user != getuid() && user != uid_t{0}) throw another_users(address);
    Link link = link_locally(std::move(socket), address);
    link.is_default = true;
    return link;
  } catch (const Unreachable& absence) {
    if (!invocation.command->runs_scripts || invocation.options.detach || invocation.options.node) {
      throw Unreachable(std::string(absence.what()) + "\nStart one with `koined`, or name one with --connect.");
    }
    if (invocation.options.workspace) complain("no daemon is running, so the workspace ends with this command");
    if (invocation.options.template_name) complain("no daemon is running, so there is no template to use");
    return link_privately(invocation);
  }
}

/// koine.args, koine.env and an isolated workspace must last from one request to the next, and work in a named
/// workspace goes on after a hang-up, so it needs a way to be cancelled.
bool fits_one_post(const Invocation& invocation) {
  const Options& options = invocation.options;
  return !invocation.command->converses && options.script_arguments.empty() && options.environment.empty() &&
         !options.workspace && !options.isolated;
}

Link link_to(Endpoint endpoint, const Invocation& invocation, Deadline deadline) {
  Address& address = endpoint.address;
  if (address.transport == Transport::unix_socket) return link_locally(connect_to(address, deadline), address);
  std::unique_ptr<Stream> stream = address.tls ? invocation.extras->open_tls(endpoint, deadline)
                                               : std::make_unique<SocketStream>(connect_to(address, deadline));
  if (!is_web(address)) return {.channel = framed(std::move(stream), address), .token = endpoint.token};
  if (!fits_one_post(invocation)) address.transport = Transport::websocket;
  return {.channel = invocation.extras->open_web(std::move(stream), endpoint, deadline),
          .posts = address.transport == Transport::http};
}

}  // namespace

Link open_link(const Invocation& invocation, Deadline deadline) {
  if (invocation.options.private_daemon) return link_privately(invocation);
  const std::optional<Address> address = chosen_address(invocation.options);
  if (!address) return link_by_default(invocation, deadline);
  try {
    return link_to(endpoint_at(*address, invocation.options), invocation, deadline);
  } catch (const TimedOut&) {
    throw Unreachable("no daemon at " + address->text + ": no answer came in time");
  }
}

Link open_own_link(const Options& options) {
  const std::optional<Address> chosen = chosen_address(options);
  const Address address = chosen ? *chosen : parse_address(default_address());
  if (address.transport != Transport::unix_socket) throw Unreachable(address.text + " is no Unix socket");
  Descriptor socket = connect_to(address, never);
  if (peer_user(socket) != geteuid()) throw another_users(address);
  return link_locally(std::move(socket), address);
}

}  // namespace koine::cli
