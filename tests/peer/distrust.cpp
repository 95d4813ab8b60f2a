#include <doctest/doctest.h>

#include "kobject/copier.h"
#include "kobject/kobject.h"
#include "peer/encoding.h"

using namespace koine;
using namespace koine::peer;

namespace {

Value read_from_sandbox(const Value& value) {
  const std::string bytes = encode_plain(value);
  return Decoder(bytes, std::size_t{1} << 30U).value();
}

/// A flat list of lists, each of which holds the one before it `width` times.
Value stack_of_shared_lists(int height, std::size_t width) {
  std::vector<Value> all{Value::list()};
  for (int level = 1; level < height; ++level) {
    all.back().as_list().repeated = true;
    all.push_back(Value::list(std::vector(width, all.back())));
  }
  return Value::list(std::move(all));
}

/// A live list of another owner's.
class LiveList final : public KObject {
 public:
  explicit LiveList(std::vector<Value> items)
      : KObject("test", "list", {.kind = Kind::list, .plain = true}), items_(std::move(items)) {}
  Value pass(Pass) override { return Value::list(items_); }

 private:
  std::vector<Value> items_;
};

Value stack_of_live_lists(int height, std::size_t width) {
  std::vector<Value> all{Value()};
  for (int level = 0; level < height; ++level)
    all.emplace_back(std::make_shared<LiveList>(std::vector(width, all.back())));
  return Value::list(std::move(all));
}

}  // namespace

TEST_CASE("a sandbox's shared parts count wherever they stand") {
  CHECK(read_from_sandbox(stack_of_shared_lists(8, 2)) == stack_of_shared_lists(8, 2));
  CHECK_THROWS_WITH(read_from_sandbox(stack_of_shared_lists(64, 2)), doctest::Contains("max-result-bytes"));
  CHECK_THROWS_WITH(read_from_sandbox(stack_of_shared_lists(1100, 1)), doctest::Contains("max-nesting"));
}

TEST_CASE("so do those that several owners piece together") {
  CHECK(expand(stack_of_live_lists(2, 1), Pass::wire) ==
        Value::list({Value(), Value::list({Value()}), Value::list({Value::list({Value()})})}));
  CHECK_THROWS_WITH(expand(stack_of_live_lists(64, 2), Pass::wire), doctest::Contains("max-result-bytes"));
  CHECK_THROWS_WITH(expand(stack_of_live_lists(1100, 1), Pass::copy), doctest::Contains("max-nesting"));
}

TEST_CASE("no cycle comes from a sandbox") {
  const Value ring = Value::list();
  ring.as_list().items.push_back(Value::back_reference(ring));
  CHECK_THROWS_WITH(read_from_sandbox(ring), doctest::Contains("cycle"));
}
