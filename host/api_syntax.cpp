// The members of `koine` that stand in for values and syntax which a language lacks.
#include <algorithm>
#include <array>
#include <cmath>

#include "host/api_functions.h"
#include "kobject/copier.h"
#include "kobject/literal.h"

namespace koine {
namespace {

using Type = Value::Type;

/// An argument that came live, as an ordinary call would have passed it.
Value copied(const Value& argument) { return expand(argument, Pass::copy); }

std::string named(const Value& value) {
  if (!value.is(Type::object)) return std::string(describe(value.type()));
  return "this " + std::string(value.as_object()->language()) + " " + value.as_object()->type_name();
}

std::optional<double> exactly_as_real(const Value& number) {
  if (number.is(Type::real)) return number.as_real();

  if (number.is(Type::integer)) {
    const auto whole = static_cast<long double>(number.as_integer());
    const auto real = static_cast<double>(whole);
    return real == whole ? std::optional(real) : std::nullopt;
  }
  double real = 0;
  const std::string& magnitude = number.as_big_integer().magnitude;
  for (std::size_t at = magnitude.size(); at-- > 0;) {
    const double part = std::ldexp(static_cast<unsigned char>(magnitude[at]), static_cast<int>(8 * at));
    if ((real + part) - real != part) return std::nullopt;
    real += part;
  }
  return number.as_big_integer().negative ? -real : real;
}

Value real(const ApiContext&, const Arguments& arguments) {
  const Value& number = arguments.at(0);
  if (!number.is(Type::real) && !number.is(Type::integer) && !number.is(Type::big_integer)) {
    arguments.refuse("a number", number);
  }
  const auto exact = exactly_as_real(number);
  if (!exact) throw Error(Fault::conversion, "no float is exactly " + to_text(number));
  return make_literal(*exact);
}

Value tuple(const ApiContext&, const Arguments& arguments) {
  const Value& given = arguments.at(0);
  const bool is_live_list = given.is(Type::object) && given.as_object()->kind() == Kind::list;
  const Value list = is_live_list ? copied(given.as_object()->contents()) : given;
  if (!list.is(Type::list)) arguments.refuse("a list", given);
  return make_literal(list.in_form(Form::tuple));
}

Value symbol(const ApiContext&, const Arguments& arguments) {
  return make_literal(Value(arguments.text(0)).in_form(Form::symbol));
}

Value slice(const ApiContext&, const Arguments& arguments) {
  std::vector<Value> bounds;
  for (const Value& bound : arguments.call.arguments) bounds.push_back(bound.is_null() ? Value() : bound);
  if (bounds.size() > 3) throw Error(Fault::invalid, "too many arguments for koine." + std::string(arguments.usage));
  bounds.resize(3);
  return make_literal(Value::list(std::move(bounds)).in_form(Form::slice));
}

/// The arguments between the object and the `last`, as one key.
Value key_in(const Arguments& arguments, std::size_t last) {
  if (last <= 1) return copied(arguments.at(1));
  const auto keys = arguments.call.arguments.subspan(1, last);
  return copied(Value::list({keys.begin(), keys.end()})).in_form(Form::tuple);
}

/// The positions that a slice means in a list, as Python counts them.
std::vector<std::size_t> positions_in(const Value& slice, std::size_t size) {
  const auto& bounds = slice.as_list().items;
  if (!std::ranges::all_of(bounds, [](const Value& bound) { return bound.is_null() || bound.is(Type::integer); })) {
    throw Error(Fault::invalid, "a slice of a list takes integers or null, not " + to_text(slice));
  }
  const auto length = static_cast<std::int64_t>(size);
  const std::int64_t step = bounds[2].is_null() ? 1 : std::clamp(bounds[2].as_integer(), -length - 1, length + 1);
  if (step == 0) throw Error(Fault::invalid, "a slice's step cannot be 0");
  const std::int64_t lowest = step < 0 ? -1 : 0;
  const std::int64_t highest = length + lowest;
  const auto position = [&](const Value& bound, std::int64_t otherwise) {
    if (bound.is_null()) return otherwise;
    return std::clamp(bound.as_integer() + (bound.as_integer() < 0 ? length : 0), lowest, highest);
  };
  const std::int64_t stop = position(bounds[1], step < 0 ? lowest : highest);
  std::vector<std::size_t> positions;
  for (auto at = position(bounds[0], step < 0 ? highest : lowest); step < 0 ? at > stop : at < stop; at += step) {
    positions.push_back(static_cast<std::size_t>(at));
  }
  return positions;
}

bool slices_a_list(const KObject& object, const Value& key) {
  return key.form() == Form::slice && object.kind() == Kind::list && object.traits().plain;
}

Value item(const ApiContext&, const Arguments& arguments) {
  const Ref& object = arguments.object(0);
  const Value key = key_in(arguments, arguments.call.arguments.size() - 1);
  if (slices_a_list(*object, key)) {
    const Value all = object->contents();
    std::vector<Value> items;
    for (const std::size_t at : positions_in(key, all.as_list().items.size())) items.push_back(all.as_list().items[at]);
    return Value::list(std::move(items));
  }
  if (auto found = object->get(key, Access::item, Pass::live)) return *found;
  throw Error(object->kind() == Kind::list ? Fault::out_of_range : Fault::not_found,
              named(object) + " has no item " + to_text(key));
}

void assign_slice(KObject& list, const Value& slice, const Value& value) {
  if (!value.is(Type::list)) throw Error(Fault::invalid, "a slice of a list takes a list, not " + named(value));
  const auto& items = value.as_list().items;
  const auto& bounds = slice.as_list().items;
  const auto positions = positions_in(slice, list.size());
  if (bounds[2].is_null() || bounds[2] == 1) {
    const std::int64_t start = bounds[0].is_null() ? 0 : bounds[0].as_integer();
    list.splice(start, static_cast<std::int64_t>(positions.size()), items);
    return;
  }
  if (positions.size() != items.size()) {
    throw Error(Fault::invalid,
                "this slice takes " + std::to_string(positions.size()) + " items, not " + std::to_string(items.size()));
  }
  for (std::size_t at = 0; at < items.size(); ++at) list.set(positions[at], items[at], Access::item);
}

Value set_item(const ApiContext&, const Arguments& arguments) {
  const Ref& object = arguments.object(0);
  const std::size_t last = std::max<std::size_t>(arguments.call.arguments.size(), 3) - 1;
  const Value value = copied(arguments.at(last));
  const Value key = key_in(arguments, last - 1);
  if (slices_a_list(*object, key)) {
    assign_slice(*object, key, value);
  } else {
    object->set(key, value, Access::item);
  }
  return {};
}

using Sign = std::pair<std::string_view, Operator>;
constexpr auto binary_signs = std::to_array<Sign>({{"+", Operator::add},
                                                   {"-", Operator::subtract},
                                                   {"*", Operator::multiply},
                                                   {"/", Operator::divide},
                                                   {"//", Operator::floor_divide},
                                                   {"%", Operator::modulo},
                                                   {"**", Operator::power},
                                                   {"@", Operator::matrix_multiply},
                                                   {"<<", Operator::shift_left},
                                                   {">>", Operator::shift_right},
                                                   {"&", Operator::bit_and},
                                                   {"|", Operator::bit_or},
                                                   {"^", Operator::bit_xor},
                                                   {"==", Operator::equal},
                                                   {"!=", Operator::not_equal},
                                                   {"<", Operator::less},
                                                   {"<=", Operator::less_equal},
                                                   {">", Operator::greater},
                                                   {">=", Operator::greater_equal},
                                                   {"in", Operator::contains}});
constexpr auto unary_signs =
    std::to_array<Sign>({{"-", Operator::negate}, {"+", Operator::positive}, {"~", Operator::invert}});

Operator operator_for(const std::string& sign, std::span<const Sign> known) {
  if (const auto found = std::ranges::find(known, sign, &Sign::first); found != known.end()) return found->second;
  std::string all;
  for (const auto& [text, what] : known) all += " " + std::string(text);
  throw Error(Fault::invalid, "koine.op does not know the operator " + to_text(sign) + " here; it knows" + all);
}

std::optional<Value> ask_owner(const Value& owner, const Operation& operation) {
  return owner.is(Type::object) ? owner.as_object()->operate(operation) : std::nullopt;
}

Value op(const ApiContext&, const Arguments& arguments) {
  if (arguments.call.arguments.size() == 2) {
    const std::string& sign = arguments.text(0);
    if (auto result = ask_owner(arguments.object(1), {.what = operator_for(sign, unary_signs)})) return *result;
    throw Error(Fault::invalid, named(arguments.at(1)) + " has no operator " + sign);
  }
  const Value& left = arguments.at(0);
  const Value& right = arguments.at(2);
  const Operator what = operator_for(arguments.text(1), binary_signs);
  const auto ask_left = [&] {
    return what == Operator::contains ? std::nullopt : ask_owner(left, {.what = what, .operand = copied(right)});
  };
  const auto ask_right = [&] {
    return ask_owner(right, {.what = what, .operand = copied(left), .reflected = what != Operator::contains});
  };
  // The caller's own list is an operand for a library's object, as in `[1, 2] * array`.
  const auto is_plain = [](const Value& side) { return !side.is(Type::object) || side.as_object()->traits().plain; };
  const bool right_first = is_plain(left) && !is_plain(right);
  if (auto result = right_first ? ask_right() : ask_left()) return *result;
  if (auto result = right_first ? ask_left() : ask_right()) return *result;
  if (what == Operator::equal || what == Operator::not_equal) return (left == right) == (what == Operator::equal);
  throw Error(Fault::invalid,
              "no owner has the operator " + arguments.text(1) + " for " + named(left) + " and " + named(right));
}

/// For languages with no `await`. JavaScript and Python have their own, which leave on the thread that entered.
Value with(const ApiContext&, const Arguments& arguments) {
  const Ref& manager = arguments.object(0);
  const Ref& body = arguments.function(1);
  Operator leaving = Operator::leave;
  auto entered = manager->operate({.what = Operator::enter});
  if (!entered) {
    leaving = Operator::leave_async;
    entered = manager->operate({.what = Operator::enter_async});
    if (!entered) throw Error(Fault::invalid, named(manager) + " is no context manager");
    entered = wait_for(*entered, Pass::live);
  }
  const auto swallows = [&](const Value& thrown) {
    return wait_for(manager->operate({.what = leaving, .operand = thrown}).value_or(false), Pass::copy) == true;
  };
  Value result;
  try {
    result = wait_for(body->call({.arguments = {&*entered, 1}, .drops_surplus = true}), Pass::copy);
  } catch (const Error& error) {
    // A jump such as `break` is no failure, and a stop cannot be swallowed.
    const bool has_exception = error.fault() == Fault::script && !error.detail().thrown.is_null();
    const Value thrown = error.fault() == Fault::unwind ? Value()
                         : has_exception                ? error.detail().thrown
                                                        : error.what();
    if (swallows(thrown) && error.fault() == Fault::script) return {};
    throw;
  }
  swallows({});
  return result;
}

constexpr std::array syntax_table{ApiFunction{"float(number)", real},
                                  ApiFunction{"tuple(list)", tuple},
                                  ApiFunction{"symbol(text)", symbol},
                                  ApiFunction{"slice(start, stop, step)", slice},
                                  ApiFunction{"item(object, ...keys)", item, true},
                                  ApiFunction{"set_item(object, ...keys, value)", set_item, true},
                                  ApiFunction{"op(left, operator, right)", op, true},
                                  ApiFunction{"with(manager, function)", with, true},
                                  ApiFunction{"using(manager, function)", with, true}};

}  // namespace

std::span<const ApiFunction> syntax_functions() { return syntax_table; }

}  // namespace koine
