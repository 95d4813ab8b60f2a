// A libFuzzer target for all that reads a client's bytes. The first byte picks the parser.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "kobject/path.h"
#include "kobject/text.h"
#include "protocol/decode.h"
#include "protocol/envelope.h"
#include "protocol/framing.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "tests/protocol/usual_reading.h"

namespace koine {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

struct AnyTags final : TagResolver {
  Value handle(const std::string& id) override { return id; }
  Value callback(const Value&) override { return {}; }
  Value earlier_result(const Value&) override { return {}; }
};

/// The messages, and then "!" if the stream was refused.
std::vector<std::string> cut(std::string_view bytes, Framing framing, std::size_t chunk) {
  Framer framer(framing);
  std::vector<std::string> messages;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += chunk) {
      const std::string part(bytes.substr(at, chunk));
      if (at + chunk >= bytes.size()) framer.end();
      framer.feed(part);
      while (const auto message = framer.next(64)) messages.emplace_back(*message);
    }
  } catch (const RpcError&) {
    messages.emplace_back("!");
  }
  return messages;
}

void try_value(std::string_view text) {
  AnyTags tags;
  const Value value = decode(read_json(text), tags);
  std::string written;
  write_value(written, value, {});
  try {
    require(decode(read_json(written), tags) == value);
  } catch (...) {
    std::abort();
  }
  find_at(value, parse_path(value), Pass::live);
}

void try_envelope(std::string_view text) {
  if (RpcRequest usual; read_usual_request(text, usual)) {
    try {
      require(test::is_read_alike(text, usual));
    } catch (...) {
      std::abort();
    }
  }
  Value json = read_json(text);
  const Envelope envelope = read_envelope(json);
  const auto* request = std::get_if<RpcRequest>(&envelope);
  if (request == nullptr || !request->id) return;
  const std::string reply = error_reply(*request->id, {Code::method_not_found, request->method});
  require(scrub_utf8(reply) == reply);
}

void try_path(std::string_view text) { require(path_text(parse_path(text)) == text); }

}  // namespace
}  // namespace koine

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace koine;
  if (size == 0) return 0;
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  const Framing framing = data[0] % 5 == 0 ? Framing::lines : Framing::lsp;
  try {
    if (data[0] % 5 < 2) require(cut(input, framing, 1 + (data[0] / 5)) == cut(input, framing, size));
    if (data[0] % 5 == 2) try_value(input);
    if (data[0] % 5 == 3) try_envelope(input);
    if (data[0] % 5 == 4) try_path(input);
  } catch (const RpcError&) {
    return 0;
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
