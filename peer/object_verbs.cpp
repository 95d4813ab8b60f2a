#include "peer/object_verbs.h"

#include "kobject/announce.h"
#include "kobject/observe/dependent_keys.h"
#include "kobject/observe/observation.h"
#include "kobject/revision.h"
#include "peer/link.h"

namespace koine::peer {
namespace {

Access access_in(const Value& value) { return choice_in(value, Access::either); }
Pass pass_in(const Value& value) { return choice_in(value, Pass::discard); }
const Values& items_in(const Value& value) { return value.as_list().items; }
Ref object_or_null(const Value& value) { return value.is_null() ? nullptr : value.as_object(); }

Call call_in(const Values& values) {
  return {.arguments = items_in(values.at(1)),
          .keywords = values.at(2).as_map().entries,
          .block = object_or_null(values.at(3)),
          .receiver = object_or_null(values.at(4)),
          .result = pass_in(values.at(5)),
          .drops_surplus = values.at(6).as_boolean()};
}

ListEdit list_edit_in(const Values& values) {
  const Values& expected = items_in(values.at(1));
  const auto [start, count] = clamp_range(values.at(3).as_integer(), values.at(4).as_integer(), expected.size());
  return {.expected = expected,
          .allows_appends = values.at(2).as_boolean(),
          .start = start,
          .count = count,
          .items = items_in(values.at(5))};
}

std::vector<KeyEdit> key_edits_in(const Value& listed) {
  std::vector<KeyEdit> edits;
  for (const Value& edit : items_in(listed)) {
    const Values& parts = items_in(edit);
    edits.push_back({.key = parts.at(0), .before = optional_in(parts.at(1)), .after = optional_in(parts.at(2))});
  }
  return edits;
}

Value follow(Link& link, const Ref& object, const Values& values) {
  const Id id = values.at(3).as_integer();
  const auto observation = Observation::start(
      object, items_in(values.at(1)), {.prior = values.at(2).as_boolean(), .lenient = true},
      [link = link.shared_from_this(), id](const Change& change) {
        link->notices().send(id, {as_list(change.path), as_value(change.kind), change.old, change.now, change.prior});
      });
  link.notices().keep(id, [observation] { observation->cancel(); });
  const auto refusal = observation->refusal();
  return refusal ? Value::list({as_value(refusal->fault()), refusal->what()}) : Value();
}

void depend(Link& link, const Ref& object, const Values& values) {
  std::vector<Path> paths;
  for (const Value& path : items_in(values.at(2))) paths.push_back(items_in(path));
  link.notices().keep(values.at(3).as_integer(), declare_dependencies(object, values.at(1).as_string(), paths));
}

}  // namespace

Value answer_about_object(Link& link, Verb verb, const Values& values) {
  const Ref& object = values.at(0).as_object();
  const auto at = [&](std::size_t index) -> const Value& { return values.at(index); };
  switch (verb) {
    case Verb::get:
      return as_value(object->get(at(1), access_in(at(2)), pass_in(at(3))));
    case Verb::set:
      object->set(at(1), at(2), access_in(at(3)));
      return {};
    case Verb::has:
      return object->has(at(1), access_in(at(2)));
    case Verb::remove:
      return object->remove(at(1), access_in(at(2)));
    case Verb::keys:
      return Value::list(object->keys());
    case Verb::members:
      return as_list(object->members());
    case Verb::size:
      return object->size();
    case Verb::contents:
      return object->contents();
    case Verb::splice:
      return Value::list(object->splice(at(1).as_integer(), at(2).as_integer(), items_in(at(3))));
    case Verb::portion:
      return object->portion(at(1).as_integer(), at(2).as_integer());
    case Verb::splice_if:
      return object->splice_if(list_edit_in(values));
    case Verb::edit_if:
      return object->edit_if(key_edits_in(at(1)));
    case Verb::pass:
      return object->pass(pass_in(at(1)));
    case Verb::call:
      return object->call(call_in(values));
    case Verb::construct:
      return object->construct(call_in(values));
    case Verb::operate:
      return as_value(object->operate(
          {.what = choice_in(at(1), last_operator), .operand = at(2), .reflected = at(3).as_boolean()}));
    case Verb::display:
      return object->display();
    case Verb::iterate:
      return object->iterate();
    case Verb::iterate_async:
      return object->iterate_async();
    case Verb::next:
      return as_value(object->next(pass_in(at(1))));
    case Verb::close:
      object->close();
      return {};
    case Verb::when_settled:
      object->when_settled(pass_in(at(1)), link.settlements().teller(at(2).as_integer()));
      return {};
    case Verb::needs_this_thread:
      return object->needs_this_thread();
    case Verb::insert:
      return insert_items(*object, at(1).as_integer(), items_in(at(2)));
    case Verb::follow:
      return follow(link, object, values);
    case Verb::announce:
      (at(2).as_boolean() ? did_change : will_change)(*object, at(1).as_string());
      return {};
    case Verb::depend:
      depend(link, object, values);
      return {};
    default:
      Decoder::malformed();
  }
}

}  // namespace koine::peer
