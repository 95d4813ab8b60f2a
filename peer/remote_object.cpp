// Each method here has its other half in object_verbs.cpp.
#include "peer/remote_object.h"

#include "kobject/activity_frame.h"
#include "kobject/iterator.h"
#include "peer/link.h"

namespace koine::peer {
namespace {

Value or_null(const Ref& object) { return object ? Value(object) : Value(); }

Change change_in(const Values& values) {
  return {.path = values.at(0).as_list().items,
          .kind = choice_in(values.at(1), ChangeKind::remove),
          .old = values.at(2),
          .now = values.at(3),
          .prior = values.at(4).as_boolean()};
}

}  // namespace

RemoteObject::~RemoteObject() {
  auto& imports = link_->codec().imported_objects;
  const auto receipts = imports.forget(id_, this);
  if (receipts == 0) return;
  link_->tell_soon(Verb::release_object, {id_, receipts});
  if (imports.size() > 0) return;
  // Any lock may be held here.
  link_->threads().timers().after({}, [link = link_] {
    if (const auto party = link->party()) party->holds_no_objects();
  });
}

Value RemoteObject::ask(Verb verb, const auto&... values) {
  // The other process would give the stop a new grace. The registry's own objects run no script.
  const ActivityFrame* frame = ActivityFrame::current();
  if (frame != nullptr && frame->urgency() == Urgency::insistent && language() != "koine") check_stop();
  return link_->ask(verb, {Value(shared_from_this()), Value(values)...});
}

std::optional<Value> RemoteObject::get(const Value& key, Access access, Pass pass) {
  return optional_in(ask(Verb::get, key, as_value(access), as_value(pass)));
}

void RemoteObject::set(const Value& key, const Value& value, Access access) {
  ask(Verb::set, key, value, as_value(access));
}

bool RemoteObject::has(const Value& key, Access access) { return ask(Verb::has, key, as_value(access)).as_boolean(); }

bool RemoteObject::remove(const Value& key, Access access) {
  return ask(Verb::remove, key, as_value(access)).as_boolean();
}

std::vector<Value> RemoteObject::keys() { return std::move(ask(Verb::keys).as_list().items); }
std::vector<std::string> RemoteObject::members() { return texts_in(ask(Verb::members)); }
std::size_t RemoteObject::size() { return ask(Verb::size).as_integer(); }
Value RemoteObject::contents() { return ask(Verb::contents); }
Value RemoteObject::portion(std::int64_t start, std::int64_t count) { return ask(Verb::portion, start, count); }

std::vector<Value> RemoteObject::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  return std::move(ask(Verb::splice, start, count, as_list(items)).as_list().items);
}

bool RemoteObject::splice_if(const ListEdit& edit) {
  return ask(Verb::splice_if, as_list(edit.expected), edit.allows_appends, edit.start, edit.count, as_list(edit.items))
      .as_boolean();
}

bool RemoteObject::edit_if(std::span<const KeyEdit> edits) {
  Values listed;
  for (const KeyEdit& edit : edits)
    listed.push_back(Value::list({edit.key, as_value(edit.before), as_value(edit.after)}));
  return ask(Verb::edit_if, Value::list(std::move(listed))).as_boolean();
}

Value RemoteObject::pass(Pass mode) { return ask(Verb::pass, as_value(mode)); }

Value RemoteObject::invoke(Verb verb, const Call& call) {
  return ask(verb, as_list(call.arguments), Value::map({call.keywords.begin(), call.keywords.end()}),
             or_null(call.block), or_null(call.receiver), as_value(call.result), call.drops_surplus);
}

Value RemoteObject::call(const Call& call) { return invoke(Verb::call, call); }
Value RemoteObject::construct(const Call& call) { return invoke(Verb::construct, call); }

std::optional<Value> RemoteObject::operate(const Operation& operation) {
  return optional_in(ask(Verb::operate, as_value(operation.what), operation.operand, operation.reflected));
}

std::string RemoteObject::display() { return ask(Verb::display).as_string(); }

Ref RemoteObject::iterate() {
  const bool is_registrys = link_->side() == Link::Side::guest && language() == "koine" && traits().plain;
  if (!is_registrys) return ask(Verb::iterate).as_object();
  // As the owner would, which then keeps nothing for it.
  return kind() == Kind::list ? iterate_items(shared_from_this()) : iterate_values(keys());
}

Ref RemoteObject::iterate_async() { return ask(Verb::iterate_async).as_object(); }
std::optional<Value> RemoteObject::next(Pass pass) { return optional_in(ask(Verb::next, as_value(pass))); }
void RemoteObject::close() { ask(Verb::close); }
bool RemoteObject::needs_this_thread() { return ask(Verb::needs_this_thread).as_boolean(); }
Buffer RemoteObject::buffer() { refuse("share its memory with another process"); }

void RemoteObject::when_settled(Pass pass, std::function<void(Outcome)> done) {
  link_->settlements().expect(std::move(done), [&](Id id) { ask(Verb::when_settled, as_value(pass), id); });
}

std::size_t RemoteObject::insert(std::int64_t start, std::span<const Value> items) {
  return ask(Verb::insert, start, as_list(items)).as_integer();
}

Distant::Following RemoteObject::follow(const Path& path, bool prior, Observation::Observer observer) {
  Following following;
  try {
    Value refusal;
    following.cancel =
        link_->notices().listen([observer = std::move(observer)](const Values& values) { observer(change_in(values)); },
                                [&](Id id) { refusal = ask(Verb::follow, as_list(path), prior, id); });
    if (refusal.is_null()) return following;
    const Values& parts = refusal.as_list().items;
    following.refusal = Error(choice_in(parts.at(0), last_fault), parts.at(1).as_string());
  } catch (const Error& error) {
    if (error.is_stop()) throw;
    following.refusal = error;
  }
  return following;
}

void RemoteObject::announce(const std::string& key, bool has_changed) { ask(Verb::announce, key, has_changed); }

void RemoteObject::depend(const std::string& key, const std::vector<Path>& paths) {
  Values listed;
  for (const Path& path : paths) listed.push_back(as_list(path));
  ask(Verb::depend, key, Value::list(std::move(listed)), link_->notices().new_id());
}

}  // namespace koine::peer
