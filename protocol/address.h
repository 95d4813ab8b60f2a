#pragma once

// Header-only and free of kobject/, so that the `koine` command can use it and still link nothing.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace koine {

enum class Framing : std::uint8_t { lines, lsp };

struct Address {
  /// `websocket` is for clients: it reaches an `http` listener.
  enum class Transport : std::uint8_t { unix_socket, tcp, http, websocket, stdio };

  Transport transport = Transport::unix_socket;
  bool tls = false;
  Framing framing = Framing::lines;
  std::string path{};
  /// An IPv6 address has no brackets here.
  std::string host{};
  std::uint16_t port = 0;
  /// As it was written.
  std::string text{};
};

/// Throws std::invalid_argument, with the cause.
inline Address parse_address(std::string_view text) {
  using Transport = Address::Transport;
  struct Scheme {
    std::string_view prefix;
    Transport transport;
    bool tls;
  };
  constexpr std::array<Scheme, 8> schemes{{{"unix:", Transport::unix_socket, false},
                                           {"tcp:", Transport::tcp, false},
                                           {"tls:", Transport::tcp, true},
                                           {"http:", Transport::http, false},
                                           {"https:", Transport::http, true},
                                           {"ws:", Transport::websocket, false},
                                           {"wss:", Transport::websocket, true},
                                           {"stdio", Transport::stdio, false}}};
  Address address{.text = std::string(text)};
  const auto bad = [&](std::string_view cause) {
    return std::invalid_argument("the address '" + address.text + "' " + std::string(cause));
  };

  const auto* const scheme =
      std::ranges::find_if(schemes, [&](const Scheme& known) { return text.starts_with(known.prefix); });
  if (scheme == schemes.end()) throw bad("is none of unix:PATH, tcp:HOST:PORT, tls:, http:, https: and stdio");
  address.transport = scheme->transport;
  address.tls = scheme->tls;
  text.remove_prefix(scheme->prefix.size());

  const bool web = address.transport == Transport::http || address.transport == Transport::websocket;
  if (const auto query = text.rfind("?framing="); query != std::string_view::npos) {
    if (web || text.substr(query) != "?framing=lsp") throw bad("can only take ?framing=lsp, on unix, tcp or stdio");
    address.framing = Framing::lsp;
    text = text.substr(0, query);
  }
  if (address.transport == Transport::stdio) {
    if (!text.empty()) throw bad("has something after stdio");
    return address;
  }
  if (address.transport == Transport::unix_socket) {
    if (text.empty()) throw bad("has no path");
    address.path = text;
    return address;
  }

  // People paste URLs.
  if (text.starts_with("//")) text.remove_prefix(2);
  if (web && text.ends_with("/rpc")) text.remove_suffix(4);
  if (text.ends_with('/')) text.remove_suffix(1);
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) throw bad("needs HOST:PORT");
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data() + colon + 1, end, address.port);
  if (problem != std::errc{} || stop != end) throw bad("needs a port from 0 to 65535");
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  address.host = host;
  return address;
}

/// The folder of the default socket where XDG_RUNTIME_DIR is unset. Only its owner may be able to enter it.
inline std::filesystem::path private_socket_folder() {
  return std::filesystem::temp_directory_path() / ("koine-" + std::to_string(getuid()));
}

inline std::string default_address() {
  const char* const runtime = std::getenv("XDG_RUNTIME_DIR");
  const std::filesystem::path folder = runtime != nullptr && *runtime != '\0' ? runtime : private_socket_folder();
  return "unix:" + (folder / "koine.sock").string();
}

}  // namespace koine
