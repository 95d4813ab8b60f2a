#include "protocol/framing.h"

#include <doctest/doctest.h>

#include <random>
#include <vector>

#include "protocol/rpc_error.h"

using namespace koine;

namespace {

using Messages = std::vector<std::string>;

Messages cut(Framing framing, const Messages& chunks, bool ends = false, std::size_t longest = 1000) {
  Framer framer(framing);
  Messages messages;
  const auto drain = [&] {
    while (const auto message = framer.next(longest)) messages.emplace_back(*message);
  };
  for (std::string chunk : chunks) {
    framer.feed(chunk);
    drain();
    chunk.assign(chunk.size(), '?');
  }
  if (ends) framer.end();
  drain();
  return messages;
}

}  // namespace

TEST_CASE("lines end in LF or CRLF, and blank ones are skipped") {
  CHECK(cut(Framing::lines, {"a\r\n\n \t\r\nb\n"}) == Messages{"a", "b"});
}

TEST_CASE("a last line needs no newline once the input has ended") {
  CHECK(cut(Framing::lines, {"a\nb"}) == Messages{"a"});
  CHECK(cut(Framing::lines, {"a\nb"}, true) == Messages{"a", "b"});
}

TEST_CASE("a line is refused as soon as it is too long") {
  CHECK(cut(Framing::lines, {"1234\r\n"}, false, 4) == Messages{"1234"});
  CHECK_THROWS_WITH(cut(Framing::lines, {"123", "45"}, false, 4), doctest::Contains("max-message-bytes"));
}

TEST_CASE("headers go in any letter case, and others are passed over") {
  CHECK(cut(Framing::lsp, {"Content-Type: x\r\ncontent-length:  3\r\n\r\na\nbContent-Length: 1\n\nc"}) ==
        Messages{"a\nb", "c"});
}

TEST_CASE("bad headers are refused by their cause") {
  CHECK_THROWS_WITH(cut(Framing::lsp, {"Content-Length: 1001\r\n\r\n"}), doctest::Contains("max-message-bytes"));
  CHECK_THROWS_WITH(cut(Framing::lsp, {"Content-Length: 99999999999999999999999\r\n\r\n"}),
                    doctest::Contains("max-message-bytes"));
  CHECK_THROWS_WITH(cut(Framing::lsp, {"Content-Length: -1\r\n\r\n"}), doctest::Contains("no number"));
  CHECK_THROWS_WITH(cut(Framing::lsp, {"Other: 1\r\n\r\n"}), doctest::Contains("no Content-Length"));
  CHECK_THROWS_WITH(cut(Framing::lsp, {"{\"jsonrpc\":\"2.0\"}\n"}), doctest::Contains("expects a Content-Length"));
  CHECK_THROWS_WITH(cut(Framing::lsp, {std::string(9000, 'x')}), doctest::Contains("do not end"));
}

TEST_CASE("messages come out whole however the stream is split") {
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  for (const Framing framing : {Framing::lines, Framing::lsp}) {
    for (int round = 0; round < 200; ++round) {
      Messages sent;
      std::string stream;
      for (int count = 0; count < 8; ++count)
        append_framed(stream, sent.emplace_back(1 + (random() % 40), 'a' + count), framing);
      Messages chunks;
      for (std::size_t at = 0; at < stream.size(); at += chunks.back().size())
        chunks.push_back(stream.substr(at, 1 + (random() % 50)));
      REQUIRE(cut(framing, chunks) == sent);
    }
  }
}
