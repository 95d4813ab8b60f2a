#include "kobject/kobject.h"

#include <algorithm>
#include <array>

#include "kobject/activity_frame.h"
#include "kobject/bundle.h"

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

std::pair<std::size_t, std::size_t> clamp_range(std::int64_t start, std::int64_t count, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  const auto first = std::clamp<std::int64_t>(start < 0 ? start + length : start, 0, length);
  return {first, std::clamp<std::int64_t>(count, 0, length - first)};
}

Value KObject::portion(std::int64_t start, std::int64_t count) {
  const auto cut = [&](const auto& all) {
    const auto [first, length] = clamp_range(start, count, all.size());
    const auto part = std::span(all).subspan(first, length);
    return std::vector(part.begin(), part.end());
  };
  const Value whole = contents();
  return whole.is(Value::Type::list) ? Value::list(cut(whole.as_list().items))
                                     : Value::map(cut(whole.as_map().entries));
}

std::optional<Value> KObject::entry_at(const Value& key) {
  return traits_.plain || has(key, Access::item) ? get(key, Access::item, Pass::live) : std::nullopt;
}

bool KObject::splice_if(const ListEdit& edit) {
  const Value now = contents();
  const std::span<const Value> items = now.as_list().items;
  if (!edit.fits(items.size()) || !std::ranges::equal(items.first(edit.expected.size()), edit.expected)) return false;
  splice(static_cast<std::int64_t>(edit.start), static_cast<std::int64_t>(edit.count), edit.items);
  return true;
}

bool KObject::edit_if(std::span<const KeyEdit> edits) {
  if (!std::ranges::all_of(edits, [&](const KeyEdit& edit) { return entry_at(edit.key) == edit.before; })) return false;
  for (const KeyEdit& edit : edits) {
    if (edit.after) {
      set(edit.key, *edit.after, Access::item);
    } else {
      remove(edit.key, Access::item);
    }
  }
  return true;
}

std::shared_ptr<void> KObject::take_precedence(std::chrono::nanoseconds) { return nullptr; }

Value KObject::pass(Pass mode) {
  if (mode == Pass::discard && kind() != Kind::promise) return {};
  if (mode == Pass::display && kind() != Kind::promise) return display();
  if (mode == Pass::bundle && kind() != Kind::promise) return bundle_of(*this, display());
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
    std::atomic<bool> settled = false;
  };
  // A coroutine may return a promise, which is awaited in its turn.
  while (value.is(Value::Type::object) && value.as_object()->kind() == Kind::promise) {
    const Ref promise = value.as_object();
    const auto settlement = std::make_shared<Settlement>();
    promise->when_settled(pass, [settlement](Outcome outcome) {
      settlement->outcome = std::move(outcome);
      settlement->settled = true;
      settlement->signal.notify();
    });
    if (!settlement->signal.wait(Clock::time_point::min())) {
      if (promise->needs_this_thread()) {
        throw Error(Fault::invalid,
                    "cannot wait for a pending promise on the thread that turns its loop: await it instead");
      }
      if (Activity* activity = Activity::current()) {
        activity->await(settlement->signal, settlement->settled);
      } else {
        settlement->signal.wait();
      }
    }
    if (const auto* error = std::get_if<Error>(&settlement->outcome)) throw *error;
    value = std::move(std::get<Value>(settlement->outcome));
  }
  return value;
}

}  // namespace koine
