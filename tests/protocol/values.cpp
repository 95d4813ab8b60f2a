#include <doctest/doctest.h>

#include <random>

#include "kobject/kobject.h"
#include "protocol/decode.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/scalars.h"

using namespace koine;

namespace {

struct NoTags final : TagResolver {
  Value handle(const std::string& id) override { return "handle " + id; }
  Value callback(const Value&) override { return "callback"; }
  Value earlier_result(const Value&) override { return "result"; }
};

Value read(const std::string& text) {
  NoTags tags;
  return decode(read_json(text), tags);
}

std::string written(const Value& value) {
  std::string text;
  write_value(text, value, [](const Ref&) { return "h1"; });
  return text;
}

std::optional<Code> refusal(const std::string& text) {
  try {
    read(text);
  } catch (...) {
    return current_rpc_error().code;
  }
  return {};
}

std::string tagged(const std::string& tag, const std::string& text) {
  return R"({"$k":")" + tag + R"(","value":")" + text + "\"}";
}

std::string nested(std::size_t depth, const std::string& open = "[", const std::string& close = "]") {
  std::string text = "0";
  for (std::size_t level = 0; level < depth; ++level) text.insert(0, open).append(close);
  return text;
}

}  // namespace

TEST_CASE("canonical text is written back as it was read") {
  for (const std::string& text :
       {std::string(
            R"([null,true,0,-1,9007199254740991,2.0,-0.0,0.1,1e+21,5e-324,"","a\u0000\"\\\n語",{"b":1,"a":{}}])"),
        tagged("int", "9007199254740992"), tagged("int", "-9223372036854775808"), tagged("int", std::string(400, '7')),
        tagged("float", "NaN"), tagged("float", "-Infinity"), tagged("bytes", ""), tagged("bytes", "AA=="),
        tagged("bytes", "AP8="), tagged("time", "1969-12-31T23:59:59.999Z"), tagged("time", "2000-02-29T00:00:00Z"),
        tagged("time", "2031-05-09T10:00:00.000100Z"), tagged("time", "+275760-09-13T00:00:00Z"),
        tagged("time", "-000001-01-01T00:00:00.000000001Z"),
        std::string(R"({"$k":"map","value":[[1,"a"],["1","b"],[1.0,"c"]]})"),
        std::string(R"({"$k":"map","value":[["$k",1]]})")}) {
    CHECK(written(read(text)) == text);
  }
}

TEST_CASE("each letter is written as itself or as its escape, wherever in a string it stands") {
  const std::vector<std::pair<std::string, std::string>> letters{
      {"\"", R"(\")"},       {"\\", R"(\\)"}, {"\n", R"(\n)"},  {"\x1F", R"(\u001f)"},
      {{'\0'}, R"(\u0000)"}, {" ", " "},      {"\x7F", "\x7F"}, {"é", "é"}};
  for (const auto& [letter, spelt] : letters) {
    for (std::size_t before = 0; before < 40; ++before) {
      for (const std::size_t after : {0, 1, 7, 8, 15, 16, 17}) {
        const auto around = [&](const std::string& middle) {
          return std::string(before, 'a').append(middle).append(after, 'z').append(middle);
        };
        REQUIRE(written(around(letter)) == '"' + around(spelt) + '"');
      }
    }
  }
}

TEST_CASE("other spellings mean the same") {
  CHECK(written(read("1" + std::string(399, '0'))) == tagged("int", "1" + std::string(399, '0')));
  CHECK(written(read("18446744073709551615")) == tagged("int", "18446744073709551615"));
  CHECK(written(read("[-0,1E2,0e999]")) == "[0,100.0,0.0]");
  CHECK(written(read(tagged("int", "12"))) == "12");
  CHECK(written(read("\xEF\xBB\xBF\"\\ud83d\\ude42\"")) == "\"🙂\"");
  CHECK(written(read(tagged("time", "2031-05-09t12:30:00.5+02:30"))) == tagged("time", "2031-05-09T10:00:00.500Z"));
  CHECK(written(read(R"({"$k":"map","value":[["a",1]]})")) == R"({"a":1})");
  CHECK(read(R"({"$k":"ref","id":"x","kind":"newer"})") == "handle x");
}

TEST_CASE("a malformed tag is a wrong parameter") {
  for (const std::string& text :
       {tagged("money", "1"), tagged("int", "1.5"), tagged("int", ""), tagged("int", " 1"), tagged("float", "nan"),
        tagged("bytes", "A"), tagged("bytes", "A=A="), tagged("bytes", "!!!!"), tagged("bytes", "===="),
        tagged("time", "2031-02-30T00:00:00Z"), tagged("time", "2031-05-09T10:00:00"),
        tagged("time", "2031-05-09T10:00:60Z"), tagged("time", "2031-05-09T10:00:00.Z"), tagged("map", "x"),
        std::string(R"({"$k":"map","value":[[1]]})"), std::string(R"({"$k":1})"), std::string(R"({"$k":"ref"})")}) {
    CHECK_MESSAGE(refusal(text) == Code::invalid_params, text);
  }
}

TEST_CASE("what would lose data is refused") {
  for (const std::string& text : {std::string(R"({"a":1,"a":2})"), std::string(R"({"$k":"map","value":[[1,1],[1,2]]})"),
                                  std::string("1e999"), std::string(R"("\ud800")"), std::string(R"({"\udc00x":1})"),
                                  tagged("time", "2031-05-09T10:00:00.0000000001Z")}) {
    CHECK_MESSAGE(refusal(text) == Code::not_convertible, text);
  }
  CHECK_THROWS_WITH(written("\xED\xA0\x80"), doctest::Contains("lone surrogate"));
}

TEST_CASE("what is no JSON is a parse error") {
  for (const char* text :
       {"", "{", "[1,]", "01", "1 2", "\"\xff\"", "\"\xED\xA0\x80\"", "\"\t\"", "NaN", "// note\n1"}) {
    CHECK_MESSAGE(refusal(text) == Code::parse_error, text);
  }
}

TEST_CASE("limits hold exactly, and name their settings") {
  CHECK(written(read(nested(256))) == nested(256));
  CHECK_NOTHROW(read(nested(256, R"({"$k":"map","value":[[1,)", "]]}")));
  CHECK_THROWS_WITH(read(nested(257)), doctest::Contains("max-nesting"));
  CHECK_THROWS_WITH(read(std::string(100'000, '[')), doctest::Contains("max-nesting"));
  CHECK_THROWS_WITH(read(std::string(1'000'001, '9')), doctest::Contains("max-integer-digits"));
}

TEST_CASE("a message that is too deep still tells its id") {
  try {
    read_json(R"({"id":7,"params":{"id":8,"value":)" + std::string(5000, '['));
    FAIL("it was read");
  } catch (const UnreadableMessage& error) {
    CHECK(error.id == 7);
  }
}

TEST_CASE("the daemon's own text is always valid JSON") {
  std::string text;
  write_plain(text, "a\xFF\xED\x9F\xBF");
  CHECK(text == "\"a\xEF\xBF\xBD\xED\x9F\xBF\"");
}

TEST_CASE("random floats, integers, bytes and instants survive the wire") {
  std::seed_seq seed{11};
  std::mt19937_64 random(seed);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 20, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const Instant instant{.seconds = static_cast<std::int64_t>(random()) >> 20,
                          .nanoseconds = static_cast<std::uint32_t>(random() % 1'000'000'000)};
    const Value value =
        Value::list({std::bit_cast<double>(random()), Value::integer(random() % 2 == 0, bytes), Bytes{bytes}, instant});
    REQUIRE_MESSAGE(read(written(value)) == value, written(value));
  }
}
