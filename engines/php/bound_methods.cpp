#include "engines/php/bound_methods.h"

#include <map>

#include "engines/php/convert.h"
#include "engines/php/native_object.h"

namespace koine::php {
namespace {

/// The receiver, and the method, or its name where it has no declaration.
using MethodKey = std::tuple<const void*, const zend_function*, std::string>;

/// Guarded by PHP's lock. A wrapper keeps its receiver, so the address in a live entry is not used again.
struct BoundMethods {
  std::map<MethodKey, std::weak_ptr<Exported>> wrappers;
  std::size_t after_pruning = 0;
};

Value wrap_method(InPhp& php, MethodKey key, FunctionRef<Owned()> make_closure, Pass pass) {
  static auto& table = *new BoundMethods;
  if (replaces_value(pass)) return from_php(php, make_closure().get(), pass);
  if (table.wrappers.size() > (2 * table.after_pruning) + 16) {
    std::erase_if(table.wrappers, [](const auto& entry) { return entry.second.expired(); });
    table.after_pruning = table.wrappers.size();
  }
  std::weak_ptr<Exported>& known = table.wrappers[std::move(key)];
  auto wrapper = known.lock();
  if (!wrapper || wrapper->top_level()->is_lost()) {
    known = wrapper = std::static_pointer_cast<Exported>(wrap(php, make_closure().get()));
  }
  return wrapper;
}

}  // namespace

Value bound_method(InPhp& php, zend_object* receiver, zend_function& method, Pass pass) {
  const bool is_static = (method.common.fn_flags & ZEND_ACC_STATIC) != 0;
  const auto make_closure = [&] {
    const Owned self = Owned::share(receiver);
    Owned closure;
    zend_create_fake_closure(closure.get(), &method, method.common.scope, receiver->ce,
                             is_static ? nullptr : self.get());
    return closure;
  };
  const void* const holder = is_static ? static_cast<const void*>(receiver->ce) : receiver;
  return wrap_method(php, {holder, &method, {}}, make_closure, pass);
}

std::optional<Value> member_found_by_glue(InPhp& php, const void* receiver, const Owned& answer, Pass pass) {
  const zval* const name = answer.type() == IS_ARRAY ? zend_hash_index_find(answer.table(), 1) : nullptr;
  if (name == nullptr) return found_by_glue(php, answer, pass);
  const auto closure = [&] { return Owned::share(zend_hash_index_find(answer.table(), 0)); };
  return wrap_method(php, {receiver, nullptr, std::string(view(Z_STR_P(name)))}, closure, pass);
}

}  // namespace koine::php
