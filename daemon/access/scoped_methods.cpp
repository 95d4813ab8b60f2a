#include "daemon/access/scoped_methods.h"

#include "daemon/host/runtime.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "kobject/registry/node.h"
#include "kobject/registry/patch.h"
#include "kobject/registry/placement.h"

namespace koine {
namespace {

using Type = Value::Type;

[[noreturn]] void refuse_entry(std::span<const Value> path) {
  throw Error(Fault::denied, "a scoped token may not look inside a script's object, as '" + path_text(path) + "' does");
}

/// A place in the registry. Each operation checks the way and acts under one lock, so no write comes between.
class TreePlace {
 public:
  explicit TreePlace(Request& request)
      : root_(std::static_pointer_cast<Node>(request.services().runtime.registry())),
        path_(parse_path(request.decoded("path"))) {}

  [[nodiscard]] bool exists() const { return find(root_->lock(), path_).has_value(); }

  void expect() const { expect(root_->lock()); }

  [[nodiscard]] Value copy() const {
    Reader reader;
    const InTree lock = root_->lock();
    return reader.copy(lock, expect(lock));
  }

  [[nodiscard]] Value keys() const {
    const Slot slot = expect(root_->lock());
    if (slot.holds_script_object()) refuse_entry(path_);
    return Value::list(slot.node != nullptr ? slot.node->keys() : std::vector<Value>());
  }

  void store(const Value& value) const {
    need_path();
    const Slot slot = make_slot(root_->tree(), value);
    transact(*root_->tree(), [&](Transaction& edits) {
      find(edits.lock(), path_);
      place(edits, *root_, path_, slot);
    });
  }

  [[nodiscard]] bool remove() const {
    need_path();
    bool removed = false;
    transact(*root_->tree(), [&](Transaction& edits) {
      removed = find(edits.lock(), path_).has_value();
      if (!removed) return;
      Node& holder = *find(edits.lock(), std::span(path_).first(path_.size() - 1))->node;
      edits.erase(holder, holder.own_key(edits.lock(), path_.back(), Access::either));
    });
    return removed;
  }

  /// A patch never enters a script's object anyway; this makes the refusal a denial.
  void check_pointers(const Value& steps) const {
    for (const Value& step : steps.as_list().items) {
      for (const char* name : {"path", "from"}) {
        const Value* pointer = step.as_map().find(name);
        if (pointer == nullptr || !pointer->is(Type::string)) continue;
        find(root_->lock(), parse_pointer(path_, pointer->as_string()));
      }
    }
  }

 private:
  std::optional<Slot> find(const InTree& lock, std::span<const Value> path) const {
    Reach found = reach(lock, *root_, path);
    if (!found.rest.empty()) refuse_entry(path);
    return std::move(found.slot);
  }

  Slot expect(const InTree& lock) const {
    auto slot = find(lock, path_);
    if (!slot) throw Error(Fault::not_found, "there is nothing at " + path_text(path_));
    return std::move(*slot);
  }

  void need_path() const {
    if (path_.empty()) throw Error(Fault::invalid, "the parameter 'path' is missing or empty");
  }

  std::shared_ptr<Node> root_;
  Path path_;
};

Value run(Request& request) {
  const std::string_view method = request.method().spec.name;
  const TreePlace place(request);
  if (method == "get") return request.pass() == Pass::discard ? (place.expect(), Value()) : place.copy();
  if (method == "has") return place.exists();
  if (method == "keys") return place.keys();
  if (method == "delete") return place.remove();
  if (method == "set") {
    place.store(request.decoded("value"));
    return {};
  }
  if (method == "call") place.expect();
  if (method == "observe" && place.exists()) refuse_handles(place.copy());
  if (method == "patch") place.check_pointers(*request.params().find("patch"));
  return request.method().handler(request);
}

}  // namespace

Value run_scoped(Request& request) {
  if (request.method().spec.lane == Lane::control) return request.method().handler(request);
  Value result = run(request);
  refuse_handles(result);
  return result;
}

void refuse_handles(const Value& value) {
  if (value.is(Type::object) || value.is_back_reference()) {
    throw Error(Fault::denied, "a scoped token may not receive a handle, and this value holds a script's object");
  }
  if (value.is(Type::list)) std::ranges::for_each(value.as_list().items, refuse_handles);
  if (!value.is(Type::map)) return;
  for (const auto& [key, item] : value.as_map().entries) {
    refuse_handles(key);
    refuse_handles(item);
  }
}

void conceal_source(RpcError& error) {
  std::erase_if(error.data, [](const Entry& entry) { return entry.first == "cause"; });
  for (auto& [name, value] : error.data) {
    if (name == "stack") value = Value::list();
  }
}

}  // namespace koine
