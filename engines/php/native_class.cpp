#include <algorithm>

#include "engines/php/bound_methods.h"
#include "engines/php/convert.h"
#include "engines/php/counterpart.h"
#include "engines/php/heirs.h"
#include "engines/php/incoming_call.h"
#include "engines/php/model_class.h"
#include "engines/php/native_object.h"
#include "engines/php/runtime.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

Traits traits_of_class(const zend_class_entry& type) {
  const bool is_thrown = instanceof_function(&type, zend_ce_throwable);
  return {.kind = Kind::function, .is_class = true, .role = is_thrown ? Role::error_class : Role::none};
}

/// A class is no value in PHP, so there too this is seen through a proxy.
class NativeClass final : public Exported {
 public:
  NativeClass(TopLevel* top_level, zend_class_entry& type)
      : Exported(top_level, scrub_utf8(name_of(&type)), traits_of_class(type)), type_(&type) {}

  Value call(const Call& call) override {
    return in_php([&](InPhp& php) {
      const Owned made;
      object_init_ex(made.get(), type_);
      php.check();
      try {
        if (subclass_ && call.receiver && call.receiver->kind() == Kind::function) join(php, made, call.receiver);
        construct_in(php, made.object(), call);
      } catch (const Error&) {
        if (!is_broken()) zend_object_store_ctor_failed(made.object());
        throw;
      }
      return from_php(php, made.get(), call.result);
    });
  }

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    if (!key.is(Value::Type::string)) return std::nullopt;
    return in_php([&](InPhp& php) {
      if (zval* stored = slot_of(php, key, false)) return std::optional(hand_out(php, key, stored, pass));
      const Owned type = own_name();
      const Owned name = Owned::text(key.as_string());
      return member_found_by_glue(php, type_, call_glue(php, "class_member", {&type, &name}), pass);
    });
  }

  void set(const Value& key, const Value& value, Access) override {
    in_php([&](InPhp& php) {
      if (slot_of(php, key, true) == nullptr)
        refuse("be assigned " + to_text(key) + ": it has no such static property");
      const Owned assigned = to_php(php, value);
      detach_view(php, key);
      zend_update_static_property_ex(type_, Owned::text(key.as_string()).string(), assigned.get());
      php.check();
    });
  }

  zval* slot_of(InPhp& php, const Value& key, bool) override {
    if (!key.is(Value::Type::string)) return nullptr;
    zval* const slot = zend_std_get_static_property(type_, Owned::text(key.as_string()).string(), BP_VAR_IS);
    php.check();
    return slot;
  }

  std::vector<Value> keys() override {
    const auto names = in_php([&](InPhp& php) {
      const Owned type = own_name();
      return strings_of(call_glue(php, "class_member_names", {&type}));
    });
    return {names.begin(), names.end()};
  }

  std::optional<Value> operate(const Operation& operation) override {
    switch (operation.what) {
      case Operator::instance_check:
        return has_instance(operation.operand);
      case Operator::lineage:
        return in_php([&](InPhp& php) { return lineage_of(php, *type_); });
      case Operator::signature:
      case Operator::description:
        return in_php([&](InPhp& php) {
          const Owned type = own_name();
          const char* const glue = operation.what == Operator::signature ? "class_signature" : "class_description";
          return from_php(php, call_glue(php, glue, {&type}).get(), Pass::copy);
        });
      case Operator::derive:
        return derive(std::make_shared<const Subclass>(operation.operand));
      default:
        return std::nullopt;
    }
  }

  std::string display() override { return "class " + type_name(); }

 private:
  Owned own_value(InPhp&) override { return {}; }

  /// No name finds a counterpart, whose static members are its base's.
  [[nodiscard]] Owned own_name() const {
    const zend_class_entry* named = type_;
    if (is_counterpart(type_)) named = type_->parent != nullptr ? type_->parent : zend_standard_class_def;
    return Owned::adopt(zend_string_copy(named->name));
  }

  bool has_instance(const Value& value) {
    if (!value.is(Value::Type::object) && !value.is(Value::Type::instant)) return false;
    return in_php([&](InPhp& php) {
      Owned own = half_in_php(php, value);
      if (!own && (value.is(Value::Type::instant) || value.as_object()->language() == language()))
        own = to_php(php, value);
      return own.type() == IS_OBJECT && instanceof_function(own.object()->ce, type_);
    });
  }

  Value derive(std::shared_ptr<const Subclass> subclass) {
    return in_php([&](InPhp& php) {
      Ref counterpart = wrap(php, *declare_counterpart(php, *type_, *subclass));
      static_cast<NativeClass&>(*counterpart).subclass_ = std::move(subclass);
      return counterpart;
    });
  }

  void join(InPhp& php, const Owned& object, const Ref& other_half) const {
    const auto half = std::static_pointer_cast<NativeObject>(wrap(php, object.get()));
    half->subclass = subclass_;
    give_up_properties(object.object(), *subclass_);
    const Value argument = half;
    abroad(php, [&] { other_half->call({.arguments = {&argument, 1}, .result = Pass::discard}); });
  }

  void construct_in(InPhp& php, zend_object* object, const Call& call) const {
    zend_fcall_info_cache constructor{
        .function_handler = object->handlers->get_constructor(object), .called_scope = type_, .object = object};
    php.check();
    if (constructor.function_handler != nullptr) {
      invoke(php, constructor, call);
    } else if (!call.keywords.empty()) {
      refuse("take named arguments: it has no constructor");
    }
  }

  zend_class_entry* type_;
  /// Of a counterpart.
  std::shared_ptr<const Subclass> subclass_;
};

}  // namespace

Ref wrap(InPhp& php, zend_class_entry& type) {
  TopLevel* const home = home_of(php, type);
  std::weak_ptr<KObject>& known = home->exported[&type];
  Ref wrapper = known.lock();
  if (!wrapper) known = wrapper = std::make_shared<NativeClass>(home, type);
  return wrapper;
}

Value lineage_of(InPhp& php, zend_class_entry& type) {
  std::vector<Value> classes;
  for (zend_class_entry* next = &type; next != nullptr; next = next->parent) classes.emplace_back(wrap(php, *next));
  std::vector interfaces(type.interfaces, type.interfaces + type.num_interfaces);
  // An interface has more interfaces than any that it extends.
  std::ranges::stable_sort(interfaces, std::greater(), &zend_class_entry::num_interfaces);
  for (zend_class_entry* interface : interfaces) {
    if (instanceof_function(interface, zend_ce_throwable)) classes.emplace_back(wrap(php, *interface));
  }
  return Value::list(std::move(classes));
}

}  // namespace koine::php
