#include "daemon/transport/listeners.h"

#include <cstring>

#include "daemon/transport/http_session.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/socket_link.h"
#include "daemon/transport/stdio_bridge.h"
#include "host/process/descriptors.h"
#include "kobject/log.h"

namespace koine {
namespace {

using Transport = Address::Transport;

[[noreturn]] void cannot_listen(const Address& address, const std::string& cause) {
  throw Error(Fault::invalid, "cannot listen on " + address.text + ": " + cause);
}

/// With the numbers that were really bound, since a port of 0 asks for any.
std::string bound_text(const Address& address, int descriptor) {
  return address.text.substr(0, address.text.find(':') + 1) + SocketAddress::of(descriptor).text() +
         (address.framing == Framing::lsp ? "?framing=lsp" : "");
}

}  // namespace

Listeners::Listeners(const Settings& settings, const Inheritance& inheritance)
    : settings_(settings), inheritance_(inheritance) {
  for (const Address& address : settings.listen) add(address);
  for (const int descriptor : inheritance.sockets) adopt(descriptor);
  if (spots_.empty() && !settings.is_private()) add(parse_address(default_address()));

  const NetworkSettings& network = settings.network;
  if (network.tls_cert.empty() != network.tls_key.empty()) {
    throw Error(Fault::invalid, "--tls-cert and --tls-key go together");
  }
  if (!network.static_folder.empty() && !std::filesystem::is_directory(network.static_folder)) {
    throw Error(Fault::invalid, "there is no folder " + network.static_folder.string() + " (setting static)");
  }
  if (!network.tls_cert.empty()) tls_.emplace(network.tls_cert, network.tls_key);
  for (const Spot& spot : spots_) check(spot);
}

void Listeners::add(const Address& address) {
  if (address.transport == Transport::websocket) cannot_listen(address, "http: and https: serve WebSockets too");
  if (address.transport == Transport::stdio &&
      std::ranges::count(settings_.listen, Transport::stdio, &Address::transport) > 1) {
    cannot_listen(address, "it is given twice");
  }
  if (address.transport != Transport::tcp && address.transport != Transport::http) {
    return spots_.push_back({.address = address});
  }
  const auto places = SocketAddress::resolve(address);
  for (const SocketAddress& place : places) {
    spots_.push_back({.address = address, .place = place, .optional = places.size() > 1 && place.is_ipv6()});
  }
}

void Listeners::adopt(int descriptor) {
  const SocketAddress place = SocketAddress::of(descriptor);
  const auto is_there = [&](const Spot& spot) {
    std::error_code missing;
    return spot.place ? spot.place->text() == place.text()
                      : std::filesystem::equivalent(spot.address.path, place.text(), missing);
  };
  if (const auto spot = std::ranges::find_if(spots_, is_there); spot != spots_.end()) {
    spot->descriptor = descriptor;
  } else if (!place.is_unix()) {
    spots_.push_back({.address = parse_address("tcp:" + place.text()), .place = place, .descriptor = descriptor});
  } else if (place.text().empty()) {
    throw Error(Fault::invalid, "an inherited socket is abstract, so it has no mode that would keep others out");
  } else {
    spots_.push_back({.address = parse_address("unix:" + place.text()), .descriptor = descriptor});
  }
}

void Listeners::check(const Spot& spot) const {
  if (spot.address.tls && !tls_) cannot_listen(spot.address, "it needs --tls-cert and --tls-key");
  if (spot.place && !spot.place->is_loopback() && !spot.address.tls && !settings_.network.allow_plaintext) {
    cannot_listen(spot.address,
                  "beyond loopback the token would travel in the clear; use tls: or https:, or give --allow-plaintext");
  }
}

bool Listeners::needs_token() const {
  return std::ranges::any_of(spots_, [](const Spot& spot) { return spot.place.has_value(); });
}

bool Listeners::takes_nodes() const {
  return std::ranges::any_of(spots_, [](const Spot& spot) {
    return spot.address.transport == Transport::tcp && spot.address.framing == Framing::lines;
  });
}

void Listeners::bind() {
  for (Spot& spot : spots_) {
    if (spot.descriptor >= 0 || spot.address.transport == Transport::stdio) continue;
    spot.descriptor = spot.place ? spot.place->listen() : files_.emplace_back(spot.address.path).descriptor();
    if (spot.descriptor >= 0) continue;
    const int cause = errno;
    if (!spot.optional || (cause != EADDRNOTAVAIL && cause != EAFNOSUPPORT)) {
      cannot_listen(spot.address, std::strerror(cause));
    }
    log(LogLevel::warn, "not listening on " + spot.place->text() + ": " + std::strerror(cause));
  }
  for (const Spot& spot : spots_) keep_own(spot.descriptor);
  keep_own(inheritance_.input);
  keep_own(inheritance_.output);
}

void Listeners::start(NetworkContext& network, SocketReaders& readers, const std::function<void()>& parent_left) {
  for (const Spot& spot : spots_) {
    if (spot.address.transport == Transport::stdio) {
      serve_socket({.loop = network.loop,
                    .readers = readers,
                    .open_links = network.open_links,
                    .services = network.services,
                    .framing = spot.address.framing},
                   bridge_to_socket(inheritance_.input, inheritance_.output, network.open_links, parent_left));
    } else if (spot.descriptor >= 0) {
      accept_at(spot, network, readers);
    } else {
      continue;
    }
    log(LogLevel::info, "listening on " + (spot.place ? bound_text(spot.address, spot.descriptor) : spot.address.text));
  }
}

void Listeners::accept_at(const Spot& spot, NetworkContext& network, SocketReaders& readers) {
  const SocketSetting setting{.loop = network.loop,
                              .readers = readers,
                              .open_links = network.open_links,
                              .services = network.services,
                              .framing = spot.address.framing,
                              .network = spot.place ? &network : nullptr,
                              .tls = spot.address.tls ? &*tls_ : nullptr};
  accepting_.push_back(accept_on(network.loop, spot.descriptor, [&spot, &network, setting](int client) {
    if (spot.place && network.is_full()) return close_own(client);
    if (spot.place) tune_tcp(client, network.peer_time());
    if (spot.address.transport == Transport::http) return serve_http(network, setting.tls, spot.address.host, client);
    serve_socket(setting, client);
  }));
}

void Listeners::reload_tls() {
  try {
    if (tls_) tls_->reload();
  } catch (const Error& error) {
    log(LogLevel::error, std::string(error.what()) + "; the old certificate stays");
  }
}

void Listeners::close() {
  files_.clear();
  accepting_.clear();
}

}  // namespace koine
