#include "peer/encoding.h"

#include <doctest/doctest.h>

#include <limits>
#include <random>

#include "peer/references.h"

using namespace koine;
using namespace koine::peer;

namespace {

Value sample() {
  using Limits = std::numeric_limits<std::int64_t>;
  return Value::list({Value(), true, false, 0, -1, Limits::min(), Limits::max(), Value::integer(true, "123456789"),
                      -0.0, std::numeric_limits<double>::quiet_NaN(), std::string("a\0\xED\xA0\x80", 5), Bytes{"\xFF"},
                      Instant{.seconds = -1, .nanoseconds = 999'999'999},
                      Value::map({{1, "a"}, {"1", Value::list()}, {Value::list({2}), Value::map()}})});
}

}  // namespace

TEST_CASE("every kind of value crosses exactly") { CHECK(decode_plain(encode_plain(sample())) == sample()); }

TEST_CASE("cycles and shared parts cross as they are") {
  const Value part = Value::list({1});
  part.as_list().repeated = true;
  const Value whole = Value::list({part, part});
  whole.as_list().items.push_back(Value::back_reference(whole));

  const Value read = decode_plain(encode_plain(whole));
  const auto& items = read.as_list().items;
  CHECK(&items.at(0).as_list() == &items.at(1).as_list());
  CHECK(items.at(2).is_back_reference());
  CHECK(&items.at(2).as_list() == &read.as_list());
}

TEST_CASE("an error crosses with its frames and causes") {
  ErrorDetail detail{.message = "outer", .stack = {{.language = "js", .file = "a.js", .line = 3, .function = "f"}}};
  detail.cause = Error::ended({.reason = "signal", .signal = 11}).shared_detail();
  Encoder encoder;
  encoder.error(detail);

  const Error read(Decoder(encoder.bytes).error());
  CHECK(read.report() == Error(detail).report());
  CHECK(read.detail().cause->process_end->signal == 11);
}

TEST_CASE("bytes that are cut short, damaged or too deep give an error and no crash") {
  const std::string bytes = encode_plain(sample());
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_THROWS_AS(decode_plain(bytes.substr(0, size)), Error);

  std::seed_seq seed{2031};
  std::mt19937 random(seed);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = bytes;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      decode_plain(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);

  const std::string one_level = encode_plain(Value::list({Value()})).substr(0, 3);
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += one_level;
  CHECK_THROWS_WITH_AS(decode_plain(deep), doctest::Contains("nesting"), Error);
}

TEST_CASE("a release that crosses a send lets nothing go") {
  Exports<int> exports;
  const auto thing = std::make_shared<int>(7);
  const Id id = exports.add(thing, 1);
  CHECK(exports.add(thing, 1) == id);
  exports.release(id, 1);
  CHECK(exports.at(id) == thing);
  exports.release(id, 1);
  CHECK(thing.use_count() == 1);
}
