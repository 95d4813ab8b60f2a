#include "engines/php/convert.h"
#include "engines/php/native_object.h"
#include "engines/php/runtime.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

/// A class is no value in PHP, so there too this is seen through a proxy.
class NativeClass final : public Exported {
 public:
  NativeClass(TopLevel* top_level, zend_class_entry& type)
      : Exported(top_level, scrub_utf8(name_of(&type)), {.kind = Kind::function, .is_class = true}), type_(&type) {}

  Value call(const Call& call) override {
    return in_php([&](InPhp& php) {
      const Owned made;
      object_init_ex(made.get(), type_);
      php.check();
      try {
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
      return found_by_glue(php, call_glue(php, "class_member", {&type, &name}), pass);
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
    if (operation.what != Operator::instance_check) return std::nullopt;
    const Value& operand = operation.operand;
    if (!operand.is(Value::Type::object) || operand.as_object()->language() != language()) return false;
    return in_php([&](InPhp& php) {
      const Owned value = to_php(php, operand);
      return value.type() == IS_OBJECT && instanceof_function(value.object()->ce, type_);
    });
  }

  std::string display() override { return "class " + type_name(); }

 private:
  Owned own_value(InPhp&) override { return {}; }
  [[nodiscard]] Owned own_name() const { return Owned::adopt(zend_string_copy(type_->name)); }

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
};

}  // namespace

Ref wrap(InPhp&, zend_class_entry& type) {
  std::weak_ptr<KObject>& known = TopLevel::current()->exported[&type];
  Ref wrapper = known.lock();
  if (!wrapper) known = wrapper = std::make_shared<NativeClass>(TopLevel::current(), type);
  return wrapper;
}

}  // namespace koine::php
