#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "peer/encoding.h"
#include "worker/control/messages.h"

namespace koine::control {

template <class Part>
void pack_part(peer::Encoder& out, const Part& part) {
  const auto pack_each = [&out](const auto&... parts) { (pack_part(out, parts), ...); };
  if constexpr (std::is_scalar_v<Part>) {
    out.number(static_cast<std::uint64_t>(part));
  } else if constexpr (std::is_convertible_v<Part, std::string>) {
    out.text(std::string(part));
  } else if constexpr (requires { part.count(); }) {
    pack_each(part.count());
  } else if constexpr (requires { part.has_value(); }) {
    pack_each(part.has_value());
    if (part) pack_each(*part);
  } else if constexpr (requires { part.size(); }) {
    pack_each(part.size());
    for (const auto& item : part) pack_each(item);
  } else if constexpr (requires { part.second; }) {
    pack_each(part.first, part.second);
  } else {
    std::apply(pack_each, fields_of(part));
  }
}

template <class Part>
void unpack_part(peer::Decoder& in, Part& part) {
  const auto unpack_each = [&in](auto&... parts) { (unpack_part(in, parts), ...); };
  if constexpr (std::is_scalar_v<Part>) {
    part = static_cast<Part>(in.number());
  } else if constexpr (std::is_convertible_v<Part, std::string>) {
    part = in.text();
  } else if constexpr (requires { part.count(); }) {
    part = Part(static_cast<Part::rep>(in.number()));
  } else if constexpr (requires { part.has_value(); }) {
    if (in.number() != 0) unpack_each(part.emplace());
  } else if constexpr (requires { part.size(); }) {
    for (std::uint64_t left = in.number(); left > 0; --left) unpack_each(part.emplace_back());
  } else if constexpr (requires { part.second; }) {
    unpack_each(part.first, part.second);
  } else {
    std::apply(unpack_each, fields_of(part));
  }
}

/// One of the messages as the bytes of a letter.
std::string pack(const auto& message) {
  peer::Encoder out;
  pack_part(out, message);
  return std::move(out.bytes);
}

/// Throws an Error for any other bytes than `pack` gave.
template <class Message>
Message unpack(std::string_view bytes) {
  peer::Decoder in(bytes);
  Message message;
  unpack_part(in, message);
  if (!in.at_end()) peer::Decoder::malformed();
  return message;
}

}  // namespace koine::control
