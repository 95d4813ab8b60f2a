#include "engines/php/native_object.h"

#include <zend_generators.h>

#include "engines/common/operators.h"
#include "engines/php/bound_methods.h"
#include "engines/php/convert.h"
#include "engines/php/counterpart.h"
#include "engines/php/errors.h"
#include "engines/php/hooks.h"
#include "engines/php/incoming_call.h"
#include "engines/php/memory.h"
#include "engines/php/native_file.h"
#include "engines/php/runtime.h"
#include "kobject/text.h"

extern "C" {
#include <ext/date/php_date.h>
}

namespace koine::php {
namespace {

using Type = Value::Type;

/// Guarded by PHP's lock.
std::unordered_map<const void*, std::weak_ptr<NativeObject>>& wrappers() {
  static auto* const table = new std::unordered_map<const void*, std::weak_ptr<NativeObject>>;
  return *table;
}

Traits traits_of(const Owned& value) {
  const Role role = role_of(value.get());
  if (value.type() != IS_OBJECT) return {.iterable = role == Role::file, .role = role};
  const zend_class_entry* const type = value.object()->ce;
  if (type == zend_ce_closure) return {.kind = Kind::function};
  return {.callable = zend_hash_str_exists(&type->function_table, ZEND_STRL("__invoke")),
          .iterable = instanceof_function(type, zend_ce_traversable),
          .iterator = type == zend_ce_generator,
          .role = role};
}

std::string type_of(const Owned& value) {
  return value.type() == IS_OBJECT ? scrub_utf8(name_of(value.object()->ce)) : "resource";
}

/// Empty for a key that can name no property.
Owned property_name(const Value& key) {
  if (key.is(Type::integer)) return Owned::text(std::to_string(key.as_integer()));
  return key.is(Type::string) && !key.as_string().starts_with('\0') ? Owned::text(key.as_string()) : Owned();
}

bool has_property(zend_object* object, const Owned& name) {
  return name && object->handlers->has_property(object, name.string(), ZEND_PROPERTY_EXISTS, nullptr) != 0;
}

/// While it lives, PHP allows what it allows the methods of `type`.
class AsMemberOf {
 public:
  explicit AsMemberOf(zend_class_entry* type) : outer_(std::exchange(EG(fake_scope), type)) {}
  AsMemberOf(const AsMemberOf&) = delete;
  ~AsMemberOf() { EG(fake_scope) = outer_; }

 private:
  zend_class_entry* outer_;
};

zend_function* method_named(zend_class_entry* type, const Owned& name, std::uint32_t visibility) {
  auto* const method = type == nullptr
                           ? nullptr
                           : static_cast<zend_function*>(zend_hash_find_ptr_lc(&type->function_table, name.string()));
  const bool fits = method != nullptr && (method->common.fn_flags & visibility) != 0 &&
                    (method->common.fn_flags & ZEND_ACC_ABSTRACT) == 0;
  return fits ? method : nullptr;
}

/// Whether its current item had been handed out before. The mark is kept on the generator, which may outlive its
/// wrapper.
bool mark_item_taken(zend_object* object) {
  // PHP does not use this bit.
  constexpr std::uint8_t current_item_taken = 0x80;
  std::uint8_t& flags = reinterpret_cast<zend_generator*>(object)->flags;
  return (std::exchange(flags, flags | current_item_taken) & current_item_taken) != 0;
}

bool is_comparison(Operator what) { return what >= Operator::equal && what <= Operator::greater_equal; }

}  // namespace

NativeObject::NativeObject(TopLevel* top_level, const Owned& value)
    : Exported(top_level, type_of(value), traits_of(value), Owned::share(value.get())),
      has_members_(value.type() == IS_OBJECT && kind() != Kind::function) {}

NativeObject::~NativeObject() {
  queue_release([address = Z_COUNTED_P(held())](InPhp&) {
    const auto entry = wrappers().find(address);
    if (entry != wrappers().end() && entry->second.expired()) wrappers().erase(entry);
  });
}

zend_object* NativeObject::instance() { return has_members_ ? Z_OBJ_P(held()) : nullptr; }

bool NativeObject::has_subscript() { return has_members_ && instanceof_function(instance()->ce, zend_ce_arrayaccess); }

zval* NativeObject::slot_of(InPhp& php, const Value& key, bool for_writing) {
  const Owned name = property_name(key);
  const AsMemberOf scope(subclass ? instance()->ce : nullptr);
  if (!has_property(instance(), name)) return nullptr;
  Owned unused;
  zval* const slot = for_writing ? zend_std_get_property_ptr_ptr(instance(), name.string(), BP_VAR_W, nullptr)
                                 : zend_std_read_property(instance(), name.string(), BP_VAR_IS, nullptr, unused.get());
  php.check();
  if (slot == nullptr) refuse("have its read-only property " + to_text(key) + " edited");
  return slot == unused.get() ? nullptr : slot;
}

std::optional<Value> NativeObject::member(InPhp& php, const Value& key, Pass pass) {
  zend_object* const object = instance();
  const Owned name = property_name(key);
  if (!name) return std::nullopt;
  if (!has_property(object, name)) {
    if (zend_function* method = method_named(object->ce, name, ZEND_ACC_PUBLIC)) {
      return bound_method(php, object, *method, pass);
    }
    const Owned self = Owned::share(object);
    return member_found_by_glue(php, object, call_glue(php, "member", {&self, &name}), pass);
  }
  Owned computed;
  zval* const value = object->handlers->read_property(object, name.string(), BP_VAR_R, nullptr, computed.get());
  php.check();
  const bool is_stored = value != computed.get() && object->handlers->read_property == zend_std_read_property;
  return is_stored ? hand_out(php, key, value, pass) : from_php(php, Owned::share(value).get(), pass);
}

std::optional<Value> NativeObject::base_member(InPhp& php, const Value& key, Pass pass) {
  const Owned name = property_name(key);
  if (!name) return std::nullopt;
  if (zval* slot = slot_of(php, key, false)) return hand_out(php, key, slot, pass);
  zend_class_entry* const base = instance()->ce->parent;
  if (zend_function* method = method_named(base, name, ZEND_ACC_PUBLIC | ZEND_ACC_PROTECTED)) {
    return bound_method(php, instance(), *method, pass);
  }
  if (base == nullptr) return std::nullopt;
  const Owned self = Owned::share(held());
  return member_found_by_glue(php, instance(), call_glue(php, "base_member", {&self, &name}), pass);
}

std::optional<Value> NativeObject::member_of_half(InPhp& php, const Value& key, Pass pass) {
  const Owned name = property_name(key);
  if (!name) return std::nullopt;
  if (zval* slot = slot_of(php, key, false)) return hand_out(php, key, slot, pass);
  if (zend_function* method = method_named(instance()->ce, name, ZEND_ACC_PUBLIC)) {
    return bound_method(php, instance(), *method, pass);
  }
  const auto overriding = subclass->member(php, shared_from_this(), key);
  return overriding ? abroad(php, [&] { return pass_on(*overriding, pass); }) : base_member(php, key, pass);
}

std::optional<Value> NativeObject::item(InPhp& php, const Value& key, Pass pass) {
  if (!has_subscript()) return std::nullopt;
  const Owned self = Owned::share(held());
  const Owned offset = to_php(php, key);
  return found_by_glue(php, call_glue(php, "item", {&self, &offset}), pass);
}

std::optional<Value> NativeObject::get(const Value& key, Access access, Pass pass) {
  if (!has_members_) return std::nullopt;
  return in_php([&](InPhp& php) {
    std::optional<Value> found;
    if (access == Access::item) found = item(php, key, pass);
    if (!found) found = subclass ? member_of_half(php, key, pass) : member(php, key, pass);
    return !found && access == Access::either ? item(php, key, pass) : found;
  });
}

bool NativeObject::goes_to_subscript(InPhp&, const Value& key, Access access) {
  return has_subscript() &&
         (access == Access::item || (access == Access::either && !has_property(instance(), property_name(key))));
}

void NativeObject::set(const Value& key, const Value& value, Access access) {
  if (!has_members_) refuse("be assigned to");
  in_php([&](InPhp& php) {
    zend_object* const object = instance();
    const Owned assigned = to_php(php, value);
    if (goes_to_subscript(php, key, access)) {
      object->handlers->write_dimension(object, to_php(php, key).get(), assigned.get());
    } else if (const Owned name = property_name(key)) {
      detach_view(php, key);
      const AsMemberOf scope(subclass ? object->ce : nullptr);
      object->handlers->write_property(object, name.string(), assigned.get(), nullptr);
    } else {
      refuse("have a property named " + to_text(key));
    }
    php.check();
  });
}

bool NativeObject::remove(const Value& key, Access access) {
  if (!has_members_) refuse("have members deleted");
  return in_php([&](InPhp& php) {
    zend_object* const object = instance();
    bool was_there = false;
    if (goes_to_subscript(php, key, access)) {
      was_there = item(php, key, Pass::discard).has_value();
      if (was_there) object->handlers->unset_dimension(object, to_php(php, key).get());
    } else if (const Owned name = property_name(key)) {
      was_there = has_property(object, name) ||
                  object->handlers->has_property(object, name.string(), ZEND_PROPERTY_ISSET, nullptr) != 0;
      detach_view(php, key);
      if (was_there) object->handlers->unset_property(object, name.string(), nullptr);
    }
    php.check();
    return was_there;
  });
}

std::vector<Value> NativeObject::keys() {
  if (!has_members_) return {};
  const auto names = in_php([&](InPhp& php) {
    const Owned self = Owned::share(held());
    return strings_of(call_glue(php, "member_names", {&self}));
  });
  return {names.begin(), names.end()};
}

std::size_t NativeObject::size() {
  const auto length = operate({.what = Operator::length});
  return length ? length->as_integer() : KObject::size();
}

Value NativeObject::contents() {
  if (!has_members_) return Value::map();
  return in_php([&](InPhp& php) {
    const Owned self = Owned::share(held());
    const Owned data = call_glue(php, "public_data", {&self});
    std::vector<Entry> entries;
    for_each(data.table(), [&](zend_string* name, zend_long index, zval* value) {
      entries.emplace_back(name == nullptr ? std::to_string(index) : from_string(name),
                           from_php(php, value, Pass::live));
    });
    return Value::map(std::move(entries));
  });
}

Value NativeObject::call(const Call& call) {
  if (kind() != Kind::function && !traits().callable) refuse("be called");
  return in_php([&](InPhp& php) {
    zend_fcall_info_cache callee{};
    if (!zend_is_callable_ex(held(), nullptr, 0, nullptr, &callee, nullptr)) refuse("be called");
    return from_php(php, invoke(php, callee, call).get(), call.result);
  });
}

std::optional<Value> NativeObject::operate(const Operation& operation) {
  const auto by_glue = [&](bool applies) {
    return applies ? in_php([&](InPhp& php) { return ask_glue(php, operation); }) : std::nullopt;
  };
  const Value& operand = operation.operand;
  if (is_comparison(operation.what)) {
    return by_glue(operand.is(Type::instant) ||
                   (operand.is(Type::object) && operand.as_object()->language() == language()));
  }
  switch (operation.what) {
    case Operator::length:
    case Operator::to_text:
    case Operator::contains:
    case Operator::json_value:
    case Operator::path_text:
      return by_glue(has_members_);
    case Operator::signature:
    case Operator::description:
      return by_glue(kind() == Kind::function || traits().callable);
    case Operator::send:
    case Operator::raise:
      if (!traits().iterator) return std::nullopt;
      return in_php([&](InPhp& php) { return resume_generator(php, operation); });
    case Operator::lineage:
      if (!has_members_) return std::nullopt;
      return in_php([&](InPhp& php) { return lineage_of(php, *instance()->ce); });
    case Operator::base_member:
      return in_php([&](InPhp& php) { return subclass ? base_member(php, operand, Pass::live) : std::nullopt; });
    default:
      if (traits().role != Role::file) return std::nullopt;
      return in_php([&](InPhp& php) { return operate_on_file(php, held(), operation); });
  }
}

std::optional<Value> NativeObject::ask_glue(InPhp& php, const Operation& operation) {
  if (Z_TYPE_P(held()) != IS_OBJECT) return std::nullopt;
  const Owned self = Owned::share(held());
  const Owned what = Owned::text(koine::name_of(operation.what));
  const Owned operand = to_php(php, operation.operand);
  const Owned answer = !is_comparison(operation.what) ? call_glue(php, "operate", {&self, &what, &operand})
                       : operation.reflected          ? call_glue(php, "compare", {&operand, &what, &self})
                                                      : call_glue(php, "compare", {&self, &what, &operand});
  return found_by_glue(php, answer, Pass::copy);
}

Value NativeObject::resume_generator(InPhp& php, const Operation& operation) {
  const Owned self = Owned::share(held());
  const bool throws = operation.what == Operator::raise;
  const Owned given = throws ? exception_for(php, operation.operand) : to_php(php, operation.operand);
  const Owned has_started = to_php(php, mark_item_taken(instance()));
  const Owned step =
      throws ? call_glue(php, "throw_into", {&self, &given}) : call_glue(php, "send_to", {&self, &given, &has_started});
  return from_php(php, step.get(), Pass::copy);
}

Value NativeObject::pass(Pass mode) {
  if (mode != Pass::bundle) return KObject::pass(mode);
  return in_php([&](InPhp& php) { return from_php(php, held(), mode); });
}

std::string NativeObject::display() {
  return in_php([&](InPhp& php) { return php::display(php, held()); });
}

Ref NativeObject::iterate() {
  if (!traits().iterable) refuse("be iterated");
  if (traits().iterator) return shared_from_this();
  if (!has_members_) return iterate_lines(shared_from_this());
  return in_php([&](InPhp& php) {
    const Owned self = Owned::share(held());
    return wrap(php, call_glue(php, "values", {&self}).get());
  });
}

std::optional<Value> NativeObject::next(Pass pass) {
  if (!traits().iterator) refuse("give a next item");
  return in_php([&](InPhp& php) {
    const Owned self = Owned::share(held());
    const Owned resumes = to_php(php, mark_item_taken(instance()));
    return found_by_glue(php, call_glue(php, "next_item", {&self, &resumes}), pass);
  });
}

void NativeObject::close() {
  if (traits().role == Role::file) return in_php([&](InPhp& php) { close_file(php, held()); });
  if (!traits().iterator) return;
  in_php([&](InPhp& php) {
    // PHP ends a generator early only by destroying it, so one that a script still holds is left as it is.
    zend_object* const generator = instance();
    if (GC_REFCOUNT(generator) > 1 || (OBJ_FLAGS(generator) & IS_OBJ_DESTRUCTOR_CALLED) != 0) return;
    GC_ADD_FLAGS(generator, IS_OBJ_DESTRUCTOR_CALLED);
    generator->handlers->dtor_obj(generator);
    zend_generator_close(reinterpret_cast<zend_generator*>(generator), false);
    php.check();
  });
}

void NativeObject::hook(const std::string& key) {
  if (!has_members_) refuse("be observed: it is built in");
  in_php([&](InPhp& php) { hook_property(php, *this, instance(), key); });
}

void NativeObject::unhook(const std::string& key) {
  // As a release, because an observer is cancelled where no stop could end a wait for the lock.
  release_soon([self = std::static_pointer_cast<NativeObject>(shared_from_this()), key](InPhp& php) {
    unhook_property(php, *self, self->top_level()->is_lost() ? nullptr : self->instance(), key);
  });
}

Ref wrap(InPhp&, zval* value) {
  std::weak_ptr<NativeObject>& known = wrappers()[Z_COUNTED_P(value)];
  auto wrapper = known.lock();
  if (!wrapper || wrapper->top_level()->is_lost()) {
    known = wrapper = std::make_shared<NativeObject>(TopLevel::current(), Owned::share(value));
  }
  return wrapper;
}

Ref wrap(InPhp& php, zend_function& function) {
  std::weak_ptr<KObject>& known = TopLevel::current()->exported[&function];
  Ref wrapper = known.lock();
  if (!wrapper) {
    const Owned closure;
    zend_create_fake_closure(closure.get(), &function, nullptr, nullptr, nullptr);
    known = wrapper = wrap(php, closure.get());
  }
  return wrapper;
}

bool is_date(const zval* value) {
  return Z_TYPE_P(value) == IS_OBJECT && instanceof_function(Z_OBJCE_P(value), php_date_get_interface_ce());
}

std::optional<Value> found_by_glue(InPhp& php, const Owned& answer, Pass pass) {
  if (answer.type() != IS_ARRAY) return std::nullopt;
  return from_php(php, zend_hash_index_find(answer.table(), 0), pass);
}

}  // namespace koine::php
