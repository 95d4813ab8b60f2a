#include <doctest/doctest.h>

#include <format>

#include "protocol/envelope.h"
#include "protocol/json_reader.h"
#include "protocol/message_reader.h"
#include "protocol/params.h"

using namespace koine;

namespace {

Envelope envelope(const char* text) {
  Value json = read_json(text);
  return read_envelope(json);
}

Params params(const char* text) {
  static const MethodSpec method{.name = "paint",
                                 .params = {{"colour", ParamType::string, "", true, {"red", "blue"}},
                                            {"coats", ParamType::count, ""},
                                            {"note", ParamType::value, ""}}};
  return {method, read_json(text)};
}

}  // namespace

TEST_CASE("a null id makes a request, and no id a notification") {
  CHECK(std::get<RpcRequest>(envelope(R"({"jsonrpc":"2.0","method":"m","id":null})")).id == Value());
  CHECK_FALSE(std::get<RpcRequest>(envelope(R"({"jsonrpc":"2.0","method":"m"})")).id.has_value());
}

TEST_CASE("an invalid request keeps its id where that is valid") {
  CHECK(std::get<InvalidEnvelope>(envelope(R"({"jsonrpc":"1.0","method":"m","id":4})")).id == 4);
  CHECK(std::get<InvalidEnvelope>(envelope(R"({"jsonrpc":"2.0","method":"m","id":4,"params":3})")).id == 4);
  CHECK(std::get<InvalidEnvelope>(envelope(R"({"jsonrpc":"2.0","method":"m","id":[4]})")).id.is_null());
  CHECK(std::get<InvalidEnvelope>(envelope(R"({"jsonrpc":"2.0","id":4})")).error.code == Code::invalid_request);
}

TEST_CASE("a response is told from a request") {
  CHECK_FALSE(std::get<RpcResponse>(envelope(R"({"jsonrpc":"2.0","id":1,"result":null})")).failed);
  CHECK(std::get<RpcResponse>(envelope(R"({"jsonrpc":"2.0","id":1,"error":{"code":1}})")).failed);
}

TEST_CASE("bad content spoils only its own member of a batch") {
  const std::string fine = R"({"jsonrpc":"2.0","id":1,"method":"m","params":{"a":"],\\\"{\\","b":"\ud83d\ude00"}})";
  const std::vector<std::pair<std::string, std::string>> flaws{
      {R"("\ud800")", "surrogate"},       {R"("\udc00x")", "surrogate"},
      {R"("\ud800\ud800")", "surrogate"}, {R"("\ud800\n")", "surrogate"},
      {R"({"\ud800":1})", "surrogate"},   {std::string(5000, '[') + std::string(5000, ']'), "max-nesting"}};
  for (const auto& flaw : flaws) {
    CAPTURE(flaw.first.substr(0, 20));
    const std::string bad = R"({"jsonrpc":"2.0","method":"m","params":{"a":)" + flaw.first + R"(},"id":2})";
    Value batch = read_message(std::format(" [{0} , {1},7,{0}] ", fine, bad), 4);
    auto& members = batch.as_list().items;
    REQUIRE(members.size() == 4);
    CHECK(members[0] == read_json(fine));
    CHECK(members[2] == 7);
    CHECK(members[3] == read_json(fine));
    const auto request = std::get<RpcRequest>(read_envelope(members[1]));
    CHECK(request.id == Value(2));
    CHECK_THROWS_WITH(check_refused(request.params), doctest::Contains(flaw.second.c_str()));
  }
}

TEST_CASE("a batch that is not JSON fails whole, whatever else it holds") {
  const std::string deep = R"([{"a":)" + std::string(5000, '[') + std::string(5000, ']') + "}";
  for (const std::string rest : {",]", ",{]", R"(,{"a":nope}])", "] 1", R"(,"open])"}) {
    CHECK_THROWS_AS(read_message(deep + rest, 9), UnreadableMessage);
    CHECK_THROWS_AS(read_message(R"([{"a":"\ud800"})" + rest, 9), UnreadableMessage);
  }
}

TEST_CASE("an id is echoed as it came") {
  for (const char* id : {"1.5", "123456789012345678901234567890", R"("\u0001é")", "null"}) {
    CHECK(begin_result(read_json(id)) == std::string(R"({"jsonrpc":"2.0","id":)") + id + R"(,"result":)");
  }
}

TEST_CASE("parameters are refused by name") {
  CHECK_THROWS_WITH(params("{}"), doctest::Contains("'colour' is missing"));
  CHECK_THROWS_WITH(params(R"({"colour":null})"), doctest::Contains("'colour' must be a string"));
  CHECK_THROWS_WITH(params(R"({"colour":"green"})"), doctest::Contains("one of: red, blue"));
  CHECK_THROWS_WITH(params(R"({"colour":"red","coat":1})"), doctest::Contains("'coat' is unknown"));
  CHECK_THROWS_WITH(params(R"({"colour":"red","coats":-1})"), doctest::Contains("'coats' must be"));
  CHECK_THROWS_WITH(params(R"({"colour":"red","coats":1.5})"), doctest::Contains("'coats' must be"));
  CHECK_THROWS_WITH(params(R"({"colour":"red","colour":"red"})"), doctest::Contains("twice"));
  CHECK_THROWS_WITH(params(R"(["red"])"), doctest::Contains("by name"));
}

TEST_CASE("null leaves an optional parameter out, unless any value will do") {
  const Params given = params(R"({"colour":"red","coats":null,"note":null})");
  CHECK(given.count("coats", 2) == 2);
  CHECK(given.has("note"));
  CHECK(params(R"({"colour":"red","coats":3.0})").count("coats", 2) == 3);
}
