#include "daemon/methods/place.h"

#include <algorithm>

#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/registry/patch.h"
#include "kobject/registry/placement.h"

namespace koine {
namespace {

using Type = Value::Type;

std::shared_ptr<Scope> scope_for_root(const Request& request) {
  if (!request.params().has("language")) return nullptr;
  if (request.params().has("target"))
    throw RpcError(Code::invalid_params, "give the parameter 'target' or 'language', not both");
  return scope_of(request);
}

Value root_of(Request& request, Scope* scope) {
  if (scope != nullptr) return scope->names();
  if (!request.params().has("target")) return request.services().commons.registry();
  const Value target = request.decoded("target");
  return target.is_pinned() ? Value(target.as_object()) : target;
}

}  // namespace

std::shared_ptr<Scope> scope_of(const Request& request) {
  return request.queue()->scripts()->scope(request.params().string("language"));
}

Place::Place(Request& request)
    : scope(scope_for_root(request)),
      root(root_of(request, scope.get())),
      path(parse_path(request.decoded("path"))),
      is_confined_(request.is_confined()),
      registry_(scope || request.params().has("target") ? nullptr : &request.services().commons.tree) {}

/// The registry's root, unless a step is an object: to read one as a key enters an engine, so no lock may be held.
Node* Place::plain_tree() const {
  const auto is_object = [](const Value& step) { return step.is(Type::object); };
  if (registry_ == nullptr || std::ranges::any_of(path, is_object)) return nullptr;
  return static_cast<Node*>(root.as_object().get());
}

std::optional<Reach> Place::follow(const InTree& lock, Node& tree, std::span<const Value> way) const {
  Reach found = reach(lock, tree, way);
  if (found.rest.empty()) return found;
  check_entry(way);
  return std::nullopt;
}

void Place::check_entry(std::span<const Value> way) const {
  if (is_confined_) deny_entry(way);
}

void Place::need_path() const {
  if (!path.empty()) return;
  throw RpcError(Code::invalid_params,
                 "the parameter 'path' is missing or empty: a root cannot be replaced or deleted");
}

bool Place::exists() const {
  if (path.empty()) return true;
  if (Node* const tree = plain_tree()) {
    if (const auto found = follow(tree->lock(), *tree, path)) return found->slot.has_value();
  }
  const auto parent = find_at(root, parent_path(), Pass::live);
  if (!parent) return false;
  if (parent->is(Type::object)) return parent->as_object()->has(path.back(), Access::either);
  return find_at(*parent, std::span(path).last(1), Pass::discard).has_value();
}

Value Place::read(Pass pass) const {
  if (!is_confined()) return value_at(root, path, pass);
  // Passing a script's object on would run its code, and naming the missing step would tell of what lies above.
  Node& tree = *plain_tree();
  Reader reader;
  InTree lock = tree.lock();
  const std::optional<Slot> slot = follow(lock, tree, path)->slot;
  if (!slot) throw Error(Fault::not_found, "there is nothing at " + path_text(path));
  if (pass == Pass::discard) return {};
  if (pass == Pass::live) {
    if (slot->holds_script_object()) check_entry(path);
    return slot->value;
  }
  Value copy = reader.copy(lock, *slot);
  lock.unlock();
  check_plain(copy, "a scoped token", "in the registry", path);
  return copy;
}

void Place::write(const Value& value) const {
  need_path();
  if (registry_ != nullptr) return registry_->set(path, value, [this] { check_entry(path); });
  const Value parent = value_at(root, parent_path(), Pass::live);
  if (!parent.is(Type::object)) {
    throw Error(Fault::not_found, "there is nothing at " + path_text(path) + ": what holds it is " +
                                      std::string(describe(parent.type())));
  }
  parent.as_object()->set(path.back(), value, Access::either);
}

bool Place::remove() const {
  need_path();
  if (Node* const tree = plain_tree()) {
    if (const auto removed = remove_at(*tree, path)) return *removed;
    check_entry(path);
  }
  const auto parent = find_at(root, parent_path(), Pass::live);
  return parent && parent->is(Type::object) && parent->as_object()->remove(path.back(), Access::either);
}

void Place::check_pointers(const Value& steps) const {
  if (!is_confined()) return;
  Node& tree = *plain_tree();
  for (const Value& step : steps.as_list().items) {
    for (const char* name : {"path", "from"}) {
      const Value* pointer = step.as_map().find(name);
      if (pointer == nullptr || !pointer->is(Type::string)) continue;
      static_cast<void>(follow(tree.lock(), tree, parse_pointer(path, pointer->as_string())));
    }
  }
}

}  // namespace koine
