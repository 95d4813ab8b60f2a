#include <doctest/doctest.h>

#include "kobject/copier.h"
#include "kobject/path.h"
#include "kobject/text.h"

using namespace koine;

namespace {

/// A list that some language owns.
struct LiveList final : KObject {
  LiveList() : KObject("test", "list", {.kind = Kind::list, .plain = true}) {}
  Value pass(Pass) override { return Value::list(items); }
  std::vector<Value> items;
};

}  // namespace

TEST_CASE("an integer has one form, however it was made") {
  CHECK(Value::integer(false, std::string("\x05\0\0\0\0\0\0\0\0\0", 10)) == 5);
  CHECK(Value::integer(true, "") == 0);
  const std::string two_to_the_63("\0\0\0\0\0\0\0\x80", 8);
  CHECK(Value::integer(true, two_to_the_63) == std::numeric_limits<std::int64_t>::min());
  CHECK(Value::integer(false, two_to_the_63).is(Value::Type::big_integer));
}

TEST_CASE("a cycle across owners is kept between languages, and cut on the wire") {
  const auto first = std::make_shared<LiveList>();
  const auto second = std::make_shared<LiveList>();
  first->items = {second, second};
  second->items = {first};

  const Value copy = expand(first, Pass::deep);
  const auto& parts = copy.as_list().items;
  CHECK(&parts[0].as_list() == &parts[1].as_list());
  CHECK(&parts[0].as_list().items[0].as_list() == &copy.as_list());
  CHECK(to_text(copy) == "[[[...]], [[...]]]");

  const Value wire = expand(first, Pass::wire);
  CHECK(wire.as_list().items[0].as_list().items[0].is_pinned());
  second->items.clear();
}

TEST_CASE("a pinned list stays live") {
  const Value held = Value::list({Value::pinned(std::make_shared<LiveList>())});
  CHECK(expand(held, Pass::wire).as_list().items[0].is_pinned());
}

TEST_CASE("a copy is refused past the result limit on the wire, and when it is too deep") {
  CHECK_NOTHROW(Copier(Pass::copy).charge(copy_limits().result_bytes + 1));
  CHECK_THROWS_WITH(Copier(Pass::wire).charge(copy_limits().result_bytes + 1), doctest::Contains("max-result-bytes"));
  Copier copier(Pass::copy);
  const auto dig = [&] {
    for (int level = 0; level < 2000; ++level) copier.open(Copier::unshared, Value::list());
  };
  CHECK_THROWS_WITH(dig(), doctest::Contains("max-nesting"));
}

TEST_CASE("paths") {
  CHECK(parse_path("a.0.b") == Path{"a", "0", "b"});
  CHECK(parse_path("").empty());
  CHECK(parse_path(Value::list({"a.b", 1})) == Path{"a.b", 1});
  for (const char* path : {".", "a.", ".a", "a..b"})
    CHECK_THROWS_WITH(parse_path(path), doctest::Contains("empty step"));
  CHECK(index_in("12") == 12);
  for (const char* key : {"", "01", "-1", "1x", "99999999999999999999"}) CHECK_FALSE(index_in(key).has_value());

  const Value data = Value::map({{"rows", Value::list({Value::map({{7, "seven"}})})}});
  CHECK(value_at(data, parse_path("rows.0.7"), Pass::live) == "seven");
  CHECK_THROWS_WITH(value_at(data, parse_path("rows.1.7"), Pass::live), "there is nothing at rows.1");
}

TEST_CASE("bytes become text with a mark for each one that is none") {
  CHECK(scrub_utf8("a語\xC0\x80🙂\xF0\x9F") == "a語\uFFFD\uFFFD🙂\uFFFD\uFFFD");
  CHECK(unfinished_utf8_tail("a\xF0\x9F\x99") == 3);
  CHECK(unfinished_utf8_tail("🙂") == 0);
}

TEST_CASE("the last container of a copy is found inside itself") {
  constexpr std::uintptr_t last = 16;
  for (const Pass pass : {Pass::copy, Pass::wire}) {
    Copier copier(pass);
    copier.expect_last(last);
    const Value list = Value::list();
    copier.open_in_place(last, list);
    CHECK(copier.must_stay_live(last) == (pass == Pass::wire));
    CHECK_FALSE(copier.recall(2 * last));
    CHECK(copier.recall(last).value_or(Value()).is_back_reference() == (pass == Pass::copy));
    copier.close(last);
  }
}
