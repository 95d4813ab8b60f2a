#include "kobject/kobject.h"

#include <array>

#include "kobject/strand.h"

namespace koine {

KObject::~KObject() = default;

void KObject::refuse(std::string_view action) const {
  throw Error(Fault::invalid, "this " + std::string(language_) + " " + type_name_ + " cannot " + std::string(action));
}

std::optional<Value> KObject::get(const Value&, Access, Pass) { return std::nullopt; }
void KObject::set(const Value&, const Value&, Access) { refuse("be assigned to"); }
bool KObject::has(const Value& key, Access access) { return get(key, access, Pass::discard).has_value(); }
bool KObject::remove(const Value&, Access) { refuse("have members deleted"); }
std::vector<Value> KObject::keys() { return {}; }

std::vector<std::string> KObject::members() {
  std::vector<std::string> names;
  if (kind() == Kind::list || kind() == Kind::map) return names;
  for (const Value& key : keys()) {
    if (key.is(Value::Type::string)) names.push_back(key.as_string());
  }
  return names;
}

std::size_t KObject::size() { refuse("tell its size"); }
Value KObject::contents() { return kind() == Kind::list ? Value::list() : Value::map(); }
std::vector<Value> KObject::splice(std::int64_t, std::int64_t, std::span<const Value>) {
  refuse("be edited as a list");
}

Value KObject::pass(Pass mode) {
  if (mode == Pass::discard && kind() != Kind::promise) return {};
  if (mode == Pass::display && kind() != Kind::promise) return display();
  return shared_from_this();
}

Value KObject::call(const Call&) { refuse("be called"); }

Value KObject::construct(const Call& call) {
  if (!traits_.is_class) refuse("make instances");
  return this->call(call);
}

std::optional<Value> KObject::operate(const Operation&) { return std::nullopt; }
std::string KObject::display() { return "<" + std::string(language_) + " " + type_name_ + ">"; }
Ref KObject::iterate() { refuse("be iterated"); }
Ref KObject::iterate_async() { refuse("be iterated asynchronously"); }
std::optional<Value> KObject::next(Pass) { refuse("give a next item"); }
void KObject::close() {}
// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep the function
void KObject::when_settled(Pass, std::function<void(Outcome)>) {
  refuse("be awaited");
}  // NOLINT(performance-unnecessary-value-param): overrides keep it
bool KObject::needs_this_thread() { return false; }
Buffer KObject::buffer() { refuse("share its memory"); }
void KObject::hook(const std::string&) { refuse("be observed: it is built in"); }
void KObject::unhook(const std::string&) {}

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, 5> names{"object", "function", "list", "map", "promise"};
  return names.at(static_cast<std::size_t>(kind));
}

Value wait_for(Value value, Pass pass) {
  struct Settlement {
    Signal signal;
    Outcome outcome;
  };
  // A coroutine may return a promise, which is awaited in its turn.
  while (value.is(Value::Type::object) && value.as_object()->kind() == Kind::promise) {
    const Ref promise = value.as_object();
    const auto settlement = std::make_shared<Settlement>();
    promise->when_settled(pass, [settlement](Outcome outcome) {
      settlement->outcome = std::move(outcome);
      settlement->signal.notify();
    });
    if (!settlement->signal.wait(Clock::time_point::min())) {
      if (promise->needs_this_thread()) {
        throw Error(Fault::invalid,
                    "cannot wait for a pending promise on the thread that turns its loop: await it instead");
      }
      settlement->signal.wait();
    }
    if (const auto* error = std::get_if<Error>(&settlement->outcome)) throw *error;
    value = std::move(std::get<Value>(settlement->outcome));
  }
  return value;
}

}  // namespace koine
