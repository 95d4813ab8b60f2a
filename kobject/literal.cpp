#include "kobject/literal.h"

#include "kobject/copier.h"

namespace koine {
namespace {

std::string name_of_literal(const Value& value) {
  switch (value.form()) {
    case Form::tuple:
      return "tuple";
    case Form::slice:
      return "slice";
    case Form::symbol:
      return "symbol";
    case Form::undefined:
      return "undefined";
    case Form::ordinary:
      break;
  }
  return "float";
}

class Literal final : public KObject {
 public:
  explicit Literal(Value value)
      : KObject("koine", name_of_literal(value), {.role = Role::literal}), value_(std::move(value)) {}

  Value pass(Pass mode) override {
    if (mode == Pass::bundle && value_.is_null()) return {};
    return replaces_value(mode) ? KObject::pass(mode) : value_;
  }

  std::string display() override {
    return "koine." + type_name() + (value_.is_null() ? "" : "(" + to_text(value_) + ")");
  }

  std::optional<Value> operate(const Operation& operation) override {
    if (operation.what == Operator::json_value) return value_.in_form(Form::ordinary);
    if (operation.what == Operator::to_real && value_.is(Value::Type::real)) return value_;
    return std::nullopt;
  }

 private:
  Value value_;
};

}  // namespace

Ref make_literal(Value value) { return std::make_shared<Literal>(std::move(value)); }

bool fits(Form form, const Value& value) {
  switch (form) {
    case Form::tuple:
      return value.is(Value::Type::list);
    case Form::slice:
      return value.is(Value::Type::list) && value.as_list().items.size() == 3;
    case Form::symbol:
      return value.is(Value::Type::string);
    case Form::undefined:
      return value.is_null();
    case Form::ordinary:
      break;
  }
  return true;
}

}  // namespace koine
