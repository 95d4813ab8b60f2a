#include <algorithm>

#include "kobject/copier.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

bool holds_form(const Value& value) {
  if (value.form() != Form::ordinary) return true;
  if (value.is(Value::Type::list)) return std::ranges::any_of(value.as_list().items, holds_form);
  return value.is(Value::Type::map) && std::ranges::any_of(value.as_map().entries, [](const Entry& entry) {
           return holds_form(entry.first) || holds_form(entry.second);
         });
}

}  // namespace

TEST_CASE_FIXTURE(LiveState, "no way of editing brings a form into the registry") {
  const Value symbol = Value("s").in_form(Form::symbol);
  const Value tuple = list_of({symbol, Value().in_form(Form::undefined)}).in_form(Form::tuple);
  for (const Value& formed : {symbol, tuple}) {
    set("", map_of({{"assigned", map_of()}, {"revised", map_of()}, {"list", list_of({0})}}));
    set("copied", map_of({{formed, formed}}));
    registry.set(Path{"on the way", formed, formed}, formed);
    registry.patch({}, list_of({map_of({{"op", "add"}, {"path", "/patched"}, {"value", formed}})}));
    node("assigned")->set(formed, formed, Access::item);
    const KeyEdit key_edit{.key = formed, .after = formed};
    CHECK(node("revised")->edit_if({&key_edit, 1}));
    const Value zero = 0;
    CHECK(node("list")->splice_if({.expected = {&zero, 1}, .items = {&formed, 1}}));
    node("list")->splice(0, 0, {&formed, 1});
    node("list")->set(2, formed, Access::item);
    CHECK(get("assigned") == map_of({{formed, formed}}));
    CHECK_FALSE(holds_form(get("")));
  }
}
