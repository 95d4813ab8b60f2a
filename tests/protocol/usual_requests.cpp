#include <doctest/doctest.h>

#include <array>
#include <random>

#include "tests/protocol/usual_reading.h"

using namespace koine;

namespace {

constexpr std::array usual_texts{
    R"({"jsonrpc":"2.0","id":1,"method":"call","params":{"path":"a.b","args":[1,-20,0,-0,true,false,null]}})",
    R"( { "method" : "set", "params" : { "value" : { "a" : [ [ ] , { } ] , "a" : 2 } } , "jsonrpc" : "2.0" })",
    R"({"id":"é","jsonrpc":"2.0","method":"m","params":{"code":"a\n\"b\\\u00e9\ud83d\ude00","x":{"\t€":""}}})",
    R"({"jsonrpc":"2.0","id":1.5,"method":"m","params":{"x":[0.5,-1e3,2E+2,1.0e-2,-0.0,9223372036854775807]}})",
    R"({"jsonrpc":"2.0","id":null,"method":"ping"})",
    R"({"jsonrpc":"2.0","method":"ping","params":{}})"};

bool is_usual(const std::string& text) {
  RpcRequest request;
  if (!read_usual_request(text, request)) return false;
  INFO(text);
  REQUIRE(test::is_read_alike(text, request));
  return true;
}

}  // namespace

TEST_CASE("usual requests are read as the general reader reads them") {
  for (const char* text : usual_texts) CHECK(is_usual(text));
}

TEST_CASE("what is wrong, or may lose data, is left to the general reader") {
  const std::string deep = std::string(40, '[') + std::string(40, ']');
  for (const std::string value : {"01", "1.", "1.e2", "-", "1e", "1e999", "9223372036854775808", "tru", "[1,]", "{1:2}",
                                  R"("\ud800")", R"("\x")", "\"\xFF\"", "\"\t\"", R"("})", R"("\})", deep.c_str()}) {
    INFO(value);
    CHECK_FALSE(is_usual(R"({"jsonrpc":"2.0","method":"m","params":{"x":)" + value + "}}"));
  }
  for (const std::string rest : {R"(,"id":true})", R"(,"id":[]})", R"(,"id":1,"id":2})", R"(,"method":"n"})",
                                 R"(,"params":[]})", R"(,"params":{})", R"(,"result":1})", ",}", "}}", ""}) {
    INFO(rest);
    CHECK_FALSE(is_usual(R"({"jsonrpc":"2.0","method":"m")" + rest));
  }
}

TEST_CASE("a letter that needs care is seen wherever in a long string it stands") {
  for (std::size_t before = 0; before < 40; ++before) {
    const auto holding = [&](const std::string& letter) {
      const std::string text = std::string(before, 'a').append(letter).append(200 + before, 'z').append(letter);
      return R"({"jsonrpc":"2.0","method":"m","params":{"x":")" + text + R"("}})";
    };
    for (const char* right : {"", R"(\")", R"(\\)", "é", "\x7F"}) CHECK(is_usual(holding(right)));
    for (const char* wrong : {"\"", "\\", "\x1F", "\x80"}) CHECK_FALSE(is_usual(holding(wrong)));
  }
}

TEST_CASE("a long request is usual unless much of its text needs care") {
  const auto repeating = [](const std::string& item, int count) {
    std::string text = R"({"jsonrpc":"2.0","method":"m","params":{"x":[)";
    for (int index = 0; index < count; ++index) text += item + ',';
    return text + R"("é"]}})";
  };
  CHECK(is_usual(repeating(R"("plain")", 2000)));
  CHECK_FALSE(is_usual(repeating(R"("é")", 2000)));
  for (std::size_t length = 900; length < 1100; ++length) {
    const bool is_taken = is_usual(repeating('"' + std::string(length, 'a') + R"(\"")", 1));
    if (length < 940 || length > 1024) CHECK(is_taken == (length < 940));
  }
}

TEST_CASE("a damaged request is read alike, or left") {
  constexpr std::string_view letters = "{}[]\":,\\ \n\r\t01-+.eEtfnu\x7F\x80\xC3";
  std::mt19937 random(20);  // NOLINT(bugprone-random-generator-seed): a failure must come again
  int taken = 0;
  for (int round = 0; round < 100'000; ++round) {
    std::string text = usual_texts.at(random() % usual_texts.size());
    for (auto edits = 1 + (random() % 3); edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 3;
      text.replace(at, removed, random() % 2, letters[random() % letters.size()]);
    }
    taken += is_usual(text) ? 1 : 0;
  }
  CHECK(taken > 10'000);
}
