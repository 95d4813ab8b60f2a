#include <doctest/doctest.h>

#include "kobject/copier.h"
#include "kobject/path.h"
#include "kobject/registry.h"
#include "kobject/registry/packing.h"
#include "protocol/json_reader.h"

using namespace koine;

namespace {

/// A list that is large enough to be packed, and ends with `last`.
std::string large_list(const std::string& last) { return "[\"" + std::string(70'000, 'a') + "\"," + last + "]"; }

std::string set_of(const std::string& value) {
  return R"({"params":{"value":)" + value + R"(,"path":"k"},"method":"set"})";
}

bool is_read_as_usual(const std::string& text) { return read_request_json(text) == read_json(text); }

}  // namespace

TEST_CASE("the value of a large set is packed, and the registry takes it as it would the plain data") {
  std::string zeros = "0";
  for (int count = 0; count < 100; ++count) zeros += ",0";
  const std::string list =
      large_list(R"([],{},null,true,-1,1e300,5000000000,"\u00e9\n",{"a":{"a":1},"b":[)" + zeros + "]}");
  for (const std::string& json : {list, R"({"value":)" + list + R"(,"":{"value":[]}})"}) {
    const Value request = read_request_json(set_of(json));
    const Value& value = *request.as_map().find("params")->as_map().find("value");
    REQUIRE(packing::Parcel::in(value) != nullptr);
    const Value plain = read_json(json);
    CHECK(packing::Parcel::in(value)->view().unpack() == plain);

    Registry registry;
    registry.set(Path{"k"}, value);
    const Value whole = Value::map({{"k", plain}});
    CHECK(registry.root()->pass(Pass::copy) == whole);
    CHECK(registry.bytes() == Weight::of(whole).bytes());
  }
}

TEST_CASE("nothing is packed that needs decoding, or is not the value of a large set") {
  const std::size_t nesting = copy_limits().nesting;
  CHECK(is_read_as_usual(set_of("[1]")));
  CHECK(is_read_as_usual(set_of(large_list(R"({"$k":"int","value":"1"})"))));
  CHECK(is_read_as_usual(set_of(large_list(R"({"a":1,"b":{"c":1},"a":2})"))));
  CHECK(is_read_as_usual(set_of(large_list("123456789012345678901234567890"))));
  CHECK(is_read_as_usual(set_of(large_list(std::string(nesting, '[') + std::string(nesting, ']')))));
  CHECK(is_read_as_usual("[" + set_of(large_list("0")) + "]"));
  CHECK(is_read_as_usual(R"({"method":"call","params":{"value":)" + large_list("0") + "}}"));
  CHECK(is_read_as_usual(R"({"method":"set","params":["value",)" + large_list("0") + "]}"));
  CHECK(is_read_as_usual(R"({"method":"set","params":{"value":[],"value":)" + large_list("0") + "}}"));
  CHECK(is_read_as_usual(R"({"method":"set","params":{"value":"value","path":)" + large_list("0") + "}}"));
  CHECK_THROWS_AS(read_request_json(set_of(large_list("0,"))), UnreadableMessage);
}
