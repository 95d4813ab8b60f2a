#include <doctest/doctest.h>

#include "protocol/envelope.h"
#include "protocol/json_reader.h"
#include "protocol/method_spec.h"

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
