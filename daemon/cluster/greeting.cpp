#include "daemon/cluster/greeting.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

#include "daemon/access/tokens.h"
#include "daemon/cluster/parcel.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/socket_address.h"
#include "protocol/envelope.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/scalars.h"

namespace koine::cluster {
namespace {

using WireState = Wire::State;

std::string proof_of(const Context& context, std::string_view side, std::string_view nonce, std::string_view from,
                     std::string_view to) {
  Fields said;
  said.number(link_version).text(context.settings.name).text(side).text(nonce).text(from).text(to);
  Digest hash{};
  HMAC(EVP_sha256(), context.secret.data(), sizeof(Digest), reinterpret_cast<const unsigned char*>(said.bytes().data()),
       said.bytes().size(), hash.data(), nullptr);
  std::string proof;
  append_base64(proof, {reinterpret_cast<const char*>(hash.data()), hash.size()});
  return proof;
}

/// Empty where it is no string.
std::string text_in(const Value& json, std::string_view name) {
  const Value* const found = json.is(Value::Type::map) ? json.as_map().find(name) : nullptr;
  return found != nullptr && found->is(Value::Type::string) ? found->as_string() : "";
}

bool has_proof(const Value& json, const std::string& wanted) {
  const std::string shown = text_in(json, "proof");
  return shown.size() == wanted.size() && CRYPTO_memcmp(shown.data(), wanted.data(), shown.size()) == 0;
}

void check_private(const Address& address, const SocketAddress& place, const Settings& settings) {
  if (address.tls || place.is_loopback() || settings.network.allow_plaintext) return;
  throw Error(Fault::invalid,
              address.text + " is beyond loopback, where nodes need tls:; advertise that, or give --allow-plaintext");
}

/// Waits for what that state needs, and throws for one that is an end.
void await_wire(const Wire& wire, WireState state, Clock::time_point until) {
  if (state == WireState::ended || state == WireState::failed) throw Error(Fault::unavailable, "it hung up");
  if (state == WireState::moved) return;
  pollfd wanted{.fd = wire.descriptor(), .events = state == WireState::needs_room ? short{POLLOUT} : short{POLLIN}};
  for (int ready = -1; ready < 0;) {
    const auto left = std::chrono::ceil<milliseconds>(until - Clock::now()).count();
    ready = left > 0 ? poll(&wanted, 1, static_cast<int>(left)) : 0;
    if (ready == 0) throw Error(Fault::unavailable, "it does not answer");
  }
}

/// Null where every address refuses.
std::shared_ptr<Wire> connect_to(const Context& context, const Address& address, Clock::time_point until) {
  int problem = ECONNREFUSED;
  for (const SocketAddress& place : SocketAddress::resolve(address, "reach")) {
    check_private(address, place, context.services.settings);
    const int descriptor = place.connect();
    int outcome = errno;
    if (descriptor >= 0) {
      auto wire = address.tls ? std::make_shared<Wire>(descriptor, context.trust, address.host)
                              : std::make_shared<Wire>(descriptor, nullptr);
      await_wire(*wire, WireState::needs_room, until);
      socklen_t size = sizeof outcome;
      getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &outcome, &size);
      if (outcome == 0) return wire;
    }
    if (outcome != ECONNREFUSED && outcome != EADDRNOTAVAIL && outcome != EAFNOSUPPORT) problem = outcome;
  }
  if (problem != ECONNREFUSED) throw Error(Fault::unavailable, std::strerror(problem));
  return nullptr;
}

/// The other side sends nothing after its line until it has heard more.
std::string exchange_lines(Wire& wire, std::string_view line, Clock::time_point until) {
  while (!line.empty()) {
    const auto [state, size] = wire.write(line);
    await_wire(wire, state, until);
    line.remove_prefix(size);
  }
  std::string answer;
  std::array<char, longest_greeting> buffer{};
  while (!answer.ends_with('\n') && answer.size() < longest_greeting) {
    const auto [state, size] = wire.read(buffer);
    await_wire(wire, state, until);
    answer.append(buffer.data(), size);
  }
  return answer;
}

/// Gives the instance that answers.
std::string greet(const Context& context, Wire& wire, const std::string& instance, Clock::time_point until) {
  const std::string& own = context.services.instance;
  const std::string nonce = random_hex(16);
  std::string line = begin_request(0, node_greeting);
  write_plain(line, Value::map({{"from", own},
                                {"to", instance},
                                {"nonce", nonce},
                                {"proof", proof_of(context, "caller", nonce, own, instance)}}));
  Value json = read_json(exchange_lines(wire, line += "}\n", until));
  const Envelope envelope = read_envelope(json);
  const auto* const response = std::get_if<RpcResponse>(&envelope);
  if (response == nullptr) throw Error(Fault::invalid, "it is no node");
  if (response->failed) throw Error(Fault::denied, "it refuses this node: " + text_in(response->payload, "message"));
  std::string answering = text_in(response->payload, "instance");
  if (has_proof(response->payload, proof_of(context, "called", nonce, own, answering))) return answering;
  throw Error(Fault::denied, "it does not have the main token");
}

/// The other side makes a link only if it is `addressee`.
Dialled reach(const Context& context, const Address& address, const std::string& instance,
              const std::string& addressee) try {
  const auto until = Clock::now() + context.lease();
  auto wire = connect_to(context, address, until);
  if (!wire) return {.is_gone = true, .cause = "nothing listens there"};
  tune_tcp(wire->descriptor(), milliseconds(context.services.settings.waits.peer));
  for (WireState state = WireState::needs_input; address.tls && state != WireState::moved;) {
    state = wire->shake_hands();
    await_wire(*wire, state, until);
  }
  if (greet(context, *wire, addressee, until) != instance)
    return {.is_gone = true, .cause = addressee.empty() ? "another node answers there" : "it has started anew"};
  return {.wire = std::move(wire)};
} catch (const std::exception& error) {
  return {.cause = error.what()};
}

}  // namespace

void check_advertised(const Address& address, const Settings& settings) {
  if (address.tls) return;
  for (const SocketAddress& place : SocketAddress::resolve(address, "advertise"))
    check_private(address, place, settings);
}

Dialled dial(const Context& context, const Address& address, const std::string& instance) {
  return reach(context, address, instance, instance);
}

Dialled try_reaching(const Context& context, const Address& address, const std::string& instance) {
  return reach(context, address, instance, "");
}

std::optional<Greeted> answer_greeting(const Context& context, const Value& params) {
  const std::string& own = context.services.instance;
  const std::string from = text_in(params, "from");
  const std::string to = text_in(params, "to");
  const std::string nonce = text_in(params, "nonce");
  if (!has_proof(params, proof_of(context, "caller", nonce, from, to))) return std::nullopt;
  std::string reply = begin_result(0);
  write_plain(reply, Value::map({{"instance", own}, {"proof", proof_of(context, "called", nonce, from, own)}}));
  return Greeted{.reply = reply += '}', .from = to == own ? from : ""};
}

}  // namespace koine::cluster
