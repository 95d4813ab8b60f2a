#include "engines/php/heirs.h"

#include <map>

#include "engines/php/bound_methods.h"
#include "engines/php/convert.h"
#include "engines/php/model_class.h"
#include "engines/php/native_object.h"
#include "engines/php/proxy.h"
#include "engines/php/stand_ins.h"
#include "kobject/native_function.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

/// Not PHP's magic methods, which begin as Python's special ones do and end otherwise.
bool overrides_abroad(const zend_function& method) {
  const std::string_view name = view(method.common.function_name);
  return method.type == ZEND_USER_FUNCTION && (method.common.fn_flags & (ZEND_ACC_PRIVATE | ZEND_ACC_STATIC)) == 0 &&
         (!name.starts_with("__") || name.ends_with("__"));
}

/// What the script's class itself has of an instance, as the counterpart sees it.
class Half final : public Exported {
 public:
  Half(TopLevel* top_level, zend_object* object)
      : Exported(top_level, scrub_utf8(name_of(object->ce)), {}, Owned::share(object)) {}

  [[nodiscard]] zend_object* object() { return Z_OBJ_P(held()); }

  zval* slot_of(InPhp& php, const Value& key, bool for_writing) override {
    const Owned name = Owned::text(key.as_string());
    if (zend_std_has_property(object(), name.string(), ZEND_PROPERTY_EXISTS, nullptr) == 0) return nullptr;
    Owned unused;
    zval* const slot = for_writing ? zend_std_get_property_ptr_ptr(object(), name.string(), BP_VAR_W, nullptr)
                                   : zend_std_read_property(object(), name.string(), BP_VAR_IS, nullptr, unused.get());
    php.check();
    if (slot == nullptr) refuse("have its read-only property " + to_text(key) + " edited");
    return slot;
  }

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    return in_php([&](InPhp& php) -> std::optional<Value> {
      const std::string& name = key.as_string();
      auto* const method = static_cast<zend_function*>(
          zend_hash_str_find_ptr_lc(&object()->ce->function_table, name.data(), name.size()));
      if (method != nullptr && overrides_abroad(*method)) return bound_method(php, object(), *method, pass);
      zval* const slot = slot_of(php, key, false);
      return slot == nullptr ? std::nullopt : std::optional(hand_out(php, key, slot, pass));
    });
  }

  void set(const Value& key, const Value& value, Access) override {
    in_php([&](InPhp& php) {
      const Owned assigned = to_php(php, value);
      detach_view(php, key);
      zend_std_write_property(object(), Owned::text(key.as_string()).string(), assigned.get(), nullptr);
      php.check();
    });
  }
};

struct Heirs {
  struct Class {
    const TopLevel* top_level;
    Ref counterpart;
  };
  struct Instance {
    Ref owners_half;
    std::shared_ptr<Half> own_half;
  };
  std::map<const zend_class_entry*, Class> classes;
  /// By the owner's half.
  std::unordered_map<const KObject*, Instance> instances;
};

/// Guarded by PHP's lock.
Heirs& heirs() {
  static auto* const tables = new Heirs;
  return *tables;
}

std::shared_ptr<Half> find_half(const Value& owners_half) {
  if (!owners_half.is(Value::Type::object)) return nullptr;
  const auto found = heirs().instances.find(owners_half.as_object().get());
  return found == heirs().instances.end() ? nullptr : found->second.own_half;
}

/// Null for a half that PHP did not make, or whose workspace has ended.
std::shared_ptr<Half> half_asked_about(const Call& call, std::size_t arguments) {
  if (call.arguments.size() < arguments || !call.arguments[1].is(Value::Type::string)) {
    throw Error(Fault::invalid, "a subclass is asked about an instance and a name");
  }
  return enter(nullptr, [&](InPhp&) { return find_half(call.arguments[0]); });
}

Value has_member(const Call& call) {
  const auto half = half_asked_about(call, 2);
  return half && half->has(call.arguments[1], Access::member);
}

Value read_member(const Call& call) {
  const auto half = half_asked_about(call, 2);
  if (auto found = half ? half->get(call.arguments[1], Access::member, Pass::live) : std::nullopt) return *found;
  throw Error(Fault::not_found, "the PHP half of this object has no member " + to_text(call.arguments[1]));
}

Value write_member(const Call& call) {
  const auto half = half_asked_about(call, 3);
  if (!half) throw Error(Fault::not_found, "this object has no PHP half");
  half->set(call.arguments[1], call.arguments[2], Access::member);
  return {};
}

Value description_of(const zend_class_entry& type) {
  std::vector<Value> methods;
  for_each_value(&type.function_table, [&](zval* entry) {
    const zend_function& method = *Z_FUNC_P(entry);
    if (overrides_abroad(method)) methods.emplace_back(scrub_utf8(view(method.common.function_name)));
  });
  std::vector<Value> properties;
  for_each(&type.properties_info, [&](zend_string* name, zend_long, zval* entry) {
    const auto* declared = static_cast<zend_property_info*>(Z_PTR_P(entry));
    if (declared->ce->type == ZEND_USER_CLASS &&
        (declared->flags & (ZEND_ACC_PUBLIC | ZEND_ACC_STATIC)) == ZEND_ACC_PUBLIC) {
      properties.emplace_back(scrub_utf8(view(name)));
    }
  });
  return Value::map({{"name", scrub_utf8(name_of(&type))},
                     {"methods", Value::list(std::move(methods))},
                     {"properties", Value::list(std::move(properties))},
                     {"has", native_function("has", has_member, true)},
                     {"read", native_function("read", read_member, true)},
                     {"write", native_function("write", write_member, true)}});
}

Ref counterpart_of(InPhp& php, const zend_class_entry& type) {
  if (const auto known = heirs().classes.find(&type); known != heirs().classes.end()) return known->second.counterpart;
  const Ref base = foreign_class(php, &type);
  const Operation derive{.what = Operator::derive, .operand = description_of(type)};
  const auto derived = abroad(php, [&] { return base->operate(derive); });
  if (!derived || !derived->is(Value::Type::object)) {
    throw Error(Fault::invalid, "the " + std::string(base->language()) + " class " + name_of(stand_in_above(&type)) +
                                    " cannot be extended");
  }
  const Heirs::Class made{.top_level = home_of(php, type), .counterpart = derived->as_object()};
  return heirs().classes.emplace(&type, made).first->second.counterpart;
}

/// What the owner calls with its new half.
Ref joiner_for(zend_object* object) {
  const auto join = [half = std::make_shared<Half>(TopLevel::current(), object)](const Call& call) {
    if (call.arguments.empty() || !call.arguments[0].is(Value::Type::object)) {
      throw Error(Fault::invalid, "the half of an instance must be an object");
    }
    const Ref& owners_half = call.arguments[0].as_object();
    enter(half->top_level(), [&](InPhp&) {
      heirs().instances.try_emplace(owners_half.get(), owners_half, half);
      if (as_proxy(half->object()) != nullptr) bind_proxy(half->object(), owners_half);
    });
    return Value();
  };
  return native_function("join", join, true);
}

/// Makes the `new` that called this constructor give `other` in place of its own object.
void replace_new_object(zend_execute_data* call, Owned other) {
  zend_execute_data* const caller = call->prev_execute_data;
  if (!other || caller == nullptr || caller->func == nullptr || !ZEND_USER_CODE(caller->func->type)) return;
  const zend_op_array& code = caller->func->op_array;
  const auto now = static_cast<std::uint32_t>(caller->opline - code.opcodes);
  for (const zend_live_range& range : std::span(code.live_range, code.last_live_range)) {
    if ((range.var & ZEND_LIVE_MASK) != ZEND_LIVE_NEW || now < range.start || now >= range.end) continue;
    zval* const slot = ZEND_CALL_VAR(caller, range.var & ~ZEND_LIVE_MASK);
    if (Z_OBJ_P(slot) != Z_OBJ(call->This)) continue;
    const Owned replaced = Owned::adopt(std::exchange(*slot, other.release()));
    return;
  }
}

}  // namespace

bool is_heir(const zend_class_entry* type) {
  return type->type == ZEND_USER_CLASS && stand_in_above(type->parent) != nullptr;
}

Ref construct_abroad(InPhp& php, zend_execute_data* call) {
  zend_object* const self = Z_OBJ(call->This);
  const Ref type = is_heir(self->ce) ? counterpart_of(php, *self->ce) : foreign_class(php, self->ce);
  const OutgoingCall arguments(php, *type, call);
  Call request = arguments.call(is_heir(self->ce) ? joiner_for(self) : nullptr);
  request.result = Pass::live;
  const Value made = abroad(php, [&] { return type->construct(request); });
  if (!made.is(Value::Type::object)) {
    throw Error(Fault::invalid, "this class makes " + std::string(describe(made.type())) + ": call it without `new`");
  }
  // A foreign subclass of PHP's own class makes a PHP object, which must pass PHP's type checks.
  auto* const own = is_heir(self->ce) ? nullptr : dynamic_cast<NativeObject*>(made.as_object().get());
  if (own != nullptr) replace_new_object(call, own->come_home(php));
  return made.as_object();
}

Owned half_in_php(InPhp& php, const Value& owners_half) {
  const auto half = find_half(owners_half);
  return half ? half->come_home(php) : Owned();
}

void forget_heirs(const TopLevel* top_level) {
  const auto is_meant = [top_level](const TopLevel* owner) { return top_level == nullptr || owner == top_level; };
  std::erase_if(heirs().classes, [&](const auto& entry) { return is_meant(entry.second.top_level); });
  std::erase_if(heirs().instances, [&](const auto& entry) { return is_meant(entry.second.own_half->top_level()); });
}

std::optional<Value> inherited_member(InPhp& php, const Ref& owner, const zend_object* self, const Value& name) {
  const bool is_overridden = self != nullptr && is_heir(self->ce);
  return abroad(php, [&] {
    return is_overridden ? owner->operate({.what = Operator::base_member, .operand = name})
                         : owner->get(name, Access::member, Pass::live);
  });
}

}  // namespace koine::php
