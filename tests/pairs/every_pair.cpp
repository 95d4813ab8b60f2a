// Every value and operation, with each language as the owner and each other one as the reader.
#include "tests/pairs/pairs.h"

using namespace koine::test;

namespace {

struct Sample {
  const char* json;
  const char* feature = "";
};

const std::vector<Sample> samples{
    {"null"},
    {"true"},
    {"false"},
    {"0"},
    {"-1"},
    {"9007199254740991"},
    {"-9007199254740991"},
    {"2251799813685248.5"},
    {R"({"$k":"int","value":"9007199254740992"})"},
    {R"({"$k":"int","value":"9223372036854775807"})"},
    {R"({"$k":"int","value":"-9223372036854775808"})"},
    {R"({"$k":"int","value":"9223372036854775808"})", "big integers"},
    {R"({"$k":"int","value":"-1180591620717411303424"})", "big integers"},
    {"2.0", "whole floats"},
    {"-0.0"},
    {"0.1"},
    {"5e-324"},
    {"1.7976931348623157e308"},
    {R"({"$k":"float","value":"NaN"})"},
    {R"({"$k":"float","value":"-Infinity"})"},
    {R"("")"},
    {R"("a\u0000b")"},
    {R"("é語🙂\ufeff")"},
    {R"({"$k":"bytes","value":"AP8="})"},
    {R"({"$k":"bytes","value":""})", "bytes that are text"},
    {R"({"$k":"time","value":"2031-05-09T10:00:00.250Z"})"},
    {R"({"$k":"time","value":"1969-12-31T23:59:59.999Z"})"},
    {R"({"$k":"time","value":"0001-01-01T00:00:00Z"})"},
    {R"({"$k":"time","value":"2031-05-09T10:00:00.000001Z"})"},
    {R"({"$k":"time","value":"2031-05-09T10:00:00.000000001Z"})"},
    {"[]"},
    {"{}"},
    {R"([[1,[2,[]]],{"a":{"b":null}}])"},
    {R"({"__proto__":{"x":1},"constructor":2,"":3})"},
    {R"({"$k":"map","value":[["$k","ref"]]})"},
    {R"({"$k":"map","value":[[1,"a"],["1","b"],[null,"c"],[2.5,"d"]]})", "keys of any type"},
    {R"({"$k":"map","value":[[[1,2],"pair"]]})", "keys of any type"}};

}  // namespace

TEST_CASE_FIXTURE(Pairs, "every value goes abroad and comes back exactly") {
  REQUIRE(kits.languages() == shared_daemon().languages());
  for (const auto& [home, abroad] : kits.pairs()) {
    for (const Sample& sample : samples) {
      if (kits.lacking({home, abroad}).contains(sample.feature)) continue;
      INFO(home, " to ", abroad);
      const Json reply = client.reply(client.send("call", kits.relay({home, abroad}, Json::parse(sample.json))));
      CHECK(exactly(reply.value("result", reply)) == exactly(sample.json));
    }
  }
}

TEST_CASE_FIXTURE(Pairs, "random values come back equal from random routes") {
  std::seed_seq seed{2031};
  std::mt19937 random(seed);
  for (int round = 0; round < 1500; ++round) {
    const auto route = kits.random_route(random, 6);
    const Json sent = random_value(random, kits.lacking(route));
    Json value = sent;
    if (round % 3 == 0) {
      client.ask("set", {{"path", "parcel"}, {"value", value}});
      value = client.ask("get", {{"path", "parcel"}});
    }
    INFO("round ", round, " through ", Json(route).dump());
    REQUIRE(exactly(client.ask("call", kits.relay(route, value))) == exactly(sent));
  }
}

TEST_CASE_FIXTURE(Pairs, "a live list is the reader's list") {
  expect("use_list", {"make_list"}, "[4,4,[9,1,2],true,[9,1,2]]");
}

TEST_CASE_FIXTURE(Pairs, "a live map is the reader's map") {
  expect("use_map", {"make_map"}, R"([["b","c"],2,false,{"b":2,"c":3}])");
}

TEST_CASE_FIXTURE(Pairs, "an instance has its methods and properties") {
  expect("use_instance", {"make_counter"}, "16");
}

TEST_CASE_FIXTURE(Pairs, "a class makes instances") { expect("use_class", {"Counter"}, "5"); }

TEST_CASE_FIXTURE(Pairs, "a copy keeps its cycles and shared parts") {
  for (const auto& [owner, reader] : kits.pairs()) {
    if (kits.lacking({owner, reader}).contains("cycles")) continue;
    CHECK_MESSAGE(client.ask("call", kits.call(reader, "check_ring", {kits.function(owner, "make_ring")})) == true,
                  reader, " uses ", owner);
  }
}

TEST_CASE_FIXTURE(Pairs, "an endless iterator is read lazily") { expect("first_three", {"naturals"}, "[1,2,3]"); }

TEST_CASE_FIXTURE(Pairs, "an object comes home as itself") { expect("object_comes_home", {"identity"}, "true"); }

TEST_CASE_FIXTURE(Pairs, "two proxies of one object are identical") {
  expect("proxies_are_identical", {"make_counter", "identity"}, "true");
}

TEST_CASE_FIXTURE(Pairs, "an error comes home as itself") { expect("error_comes_home", {"apply"}, "true"); }

TEST_CASE_FIXTURE(Pairs, "keywords arrive") { expect("pass_keywords", {"scaled"}, "42"); }

TEST_CASE_FIXTURE(Pairs, "a promise can be awaited") { expect("await_later", {"later"}, "7", "promises"); }

TEST_CASE_FIXTURE(Pairs, "a script's own threads call abroad") {
  for (const auto& [owner, reader] : kits.pairs()) {
    if (kits.lacks(reader, "threads")) continue;
    CHECK_MESSAGE(client.ask("call", kits.call(reader, "from_threads", {kits.function(owner, "identity")})) ==
                      Json::parse("[0,1,2]"),
                  reader, " uses ", owner);
  }
}

TEST_CASE_FIXTURE(Pairs,
                  "a foreign error can be caught, and otherwise reaches the client with both languages' frames") {
  for (const auto& [owner, reader] : kits.pairs()) {
    INFO(reader, " uses ", owner);
    CHECK(client.ask("call", kits.call(reader, "catch_foreign", {kits.function(owner, "fail_with")})) ==
          Json{true, owner, "KitError", "no luck"});
    const Json data = client.refused("call", through(reader, owner, "fail_with", "deep"))["data"];
    CHECK(Json{data["language"], data["type"], data["message"]} == Json{owner, "KitError", "deep"});
    std::vector<std::string> languages;
    for (const Json& frame : data["stack"]) languages.push_back(frame["language"]);
    languages.erase(std::ranges::unique(languages).begin(), languages.end());
    CHECK(languages == std::vector{owner, reader});
  }
}

TEST_CASE_FIXTURE(Pairs, "output and exit belong to the request") {
  for (const auto& [owner, reader] : kits.pairs()) {
    INFO(reader, " uses ", owner);
    Json speak = through(reader, owner, "say", "é🙂");
    speak.update({{"output", "capture"}, {"as", "none"}});
    CHECK(client.ask("call", speak)["stdout"] == "é🙂\n");
    const Json error = client.refused("call", through(reader, owner, "leave", 9));
    CHECK(Json{error["code"], error["data"]["status"]} == Json{-32003, 9});
  }
}

TEST_CASE_FIXTURE(Pairs, "a deadline stops a foreign loop even where the caller catches everything") {
  for (const auto& [owner, reader] : kits.pairs()) {
    INFO(reader, " uses ", owner);
    Json params = kits.call(reader, "keep_trying", {kits.function(owner, "spin")});
    params["timeout_ms"] = 30;
    const Json error = client.refused("call", params);
    CHECK(Json{error["code"], error["data"]["stopped"]} == Json{-32001, true});
    CHECK(client.ask("call", kits.relay({reader, owner}, 1)) == 1);
  }
}

TEST_CASE_FIXTURE(Pairs, "endless recursion between two languages is an error") {
  for (const auto& [owner, reader] : kits.pairs()) {
    CHECK_MESSAGE(client.refused("call", kits.call(reader, "sink", {kits.function(owner, "sink")}))["code"] == -32000,
                  reader, " uses ", owner);
  }
}
