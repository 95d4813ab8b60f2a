#include <doctest/doctest.h>

#include <array>
#include <thread>

#include "kobject/value.h"

using namespace koine;

TEST_CASE("a Name is a string like any other") {
  const Value named = Value::named("unit");
  REQUIRE(named.name() == Name::of("unit"));
  const Value plain = "unit";
  CHECK(plain.name() == nullptr);
  CHECK(named == plain);
  CHECK(ValueHash()(named) == ValueHash()(plain));
  CHECK(named.in_form(Form::symbol).as_string() == "unit");
  CHECK_THROWS_AS(std::ignore = named.as_bytes(), std::bad_variant_access);

  Value changing = std::string(100, 'x');
  changing = named;
  CHECK(changing.name() == named.name());
  changing = 7;
  CHECK(changing.name() == nullptr);
}

TEST_CASE("a long text has no Name") {
  const std::string text(Name::longest + 1, 'x');
  CHECK(Name::of(text) == nullptr);
  CHECK(Value::named(text).as_string() == text);
}

TEST_CASE("threads that race for a text get one Name") {
  constexpr int texts = 300;
  std::array<std::vector<const Name*>, 4> found;
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (auto& names : found) {
      threads.emplace_back([&names] {
        for (int number = 0; number < texts; ++number) names.push_back(Name::of("raced " + std::to_string(number)));
      });
    }
  }
  for (int number = 0; number < texts; ++number) CHECK(found[0][number]->text == "raced " + std::to_string(number));
  for (const auto& names : found) CHECK(names == found[0]);
}
