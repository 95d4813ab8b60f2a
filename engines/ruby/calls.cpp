#include "engines/ruby/calls.h"

#include <algorithm>
#include <array>

#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"

namespace koine::ruby {
namespace {

/// Calls with no more arguments than this allocate nothing.
constexpr std::size_t few_arguments = 4;

bool is_marker(VALUE object, VALUE klass) { return RB_TYPE_P(object, T_STRUCT) && rb_obj_class(object) == klass; }

/// What a script passed to the running method.
struct Given {
  Arguments positional;
  VALUE keywords = Qnil;
  VALUE block = Qnil;

  explicit Given(Arguments arguments) : positional(arguments) {
    if (rb_block_given_p() != 0) block = rb_block_proc();
    if (rb_keyword_given_p() != 0) keywords = take_last();
    while (!positional.empty()) {
      if (NIL_P(block) && is_marker(positional.back(), glue().block_marker)) {
        block = RSTRUCT_GET(take_last(), 0);
      } else if (NIL_P(keywords) && is_marker(positional.back(), glue().keywords_marker)) {
        keywords = RSTRUCT_GET(take_last(), 0);
      } else {
        break;
      }
    }
  }

  [[nodiscard]] bool empty() const { return positional.empty() && NIL_P(keywords) && NIL_P(block); }

  [[nodiscard]] bool needs_relay() const { return !NIL_P(block) && !on_own_stack(); }

  /// Whether it matters that the callee takes copies or live arguments.
  [[nodiscard]] bool has_containers() const {
    const auto is_container = [](VALUE object) { return RB_TYPE_P(object, T_ARRAY) || RB_TYPE_P(object, T_HASH); };
    return !NIL_P(keywords) || std::ranges::any_of(positional, is_container);
  }

 private:
  VALUE take_last() {
    const VALUE last = positional.back();
    positional = positional.first(positional.size() - 1);
    return last;
  }
};

CallArguments convert_arguments(InRuby& ruby, const Given& given, Pass pass) {
  Exporter exporter(ruby, pass);
  CallArguments converted(given.positional.size());
  for (const VALUE argument : given.positional)
    converted.add_result_of(
        [&] { return RB_FIXNUM_P(argument) ? Value(FIX2LONG(argument)) : exporter.convert(argument); });
  if (!NIL_P(given.keywords)) converted.keywords = exporter.entries_of(given.keywords);
  // In `f(1 => 2)` Ruby sees keywords, which to any other language are a map.
  if (!has_only_string_keys(converted.keywords)) converted.add(Value::map(std::exchange(converted.keywords, {})));
  if (!NIL_P(given.block)) converted.block = exporter.convert(given.block).as_object();
  return converted;
}

Value apply(const Found& found, Use use, const CallArguments& outgoing, bool has_arguments) {
  const Value& value = found.value;
  const bool is_object = value.is(Value::Type::object);
  const bool is_function =
      is_object && value.as_object()->kind() == Kind::function && !value.as_object()->traits().is_class;
  if (use == Use::read_or_call && !is_function && !has_arguments) return value;
  if (!is_object) throw Error(Fault::invalid, std::string(describe(value.type())) + " cannot be called");
  const Call call = outgoing.call(found.receiver);
  return use == Use::construct ? value.as_object()->construct(call) : value.as_object()->call(call);
}

VALUE block_from(InRuby& ruby, const Ref& function) {
  const VALUE object = to_ruby(ruby, function);
  if (RTEST(rb_obj_is_proc(object))) return object;
  return send(ruby, glue().object_owner, rb_intern("block_for"), {object});
}

/// `Koine::Relay` gives these arguments to `invoke`.
VALUE relay(InRuby& ruby, const Found& found, Use use, const Given& given) {
  const VALUE arguments = rb_ary_new();
  rb_ary_push(arguments, to_ruby(ruby, found.value));
  rb_ary_push(arguments, found.receiver ? to_ruby(ruby, found.receiver) : Qnil);
  rb_ary_push(arguments, boolean(use == Use::construct));
  rb_ary_cat(arguments, given.positional.data(), static_cast<long>(given.positional.size()));
  return send(ruby, rb_path2class("Koine::Relay"), rb_intern("call"), {arguments, given.keywords, given.block});
}

VALUE use_with(InRuby& ruby, const Found& found, Use use, const Given& given) {
  if (given.needs_relay()) return relay(ruby, found, use, given);
  const Pass pass = found.value.is(Value::Type::object) ? pass_for_calling(*found.value.as_object()) : Pass::copy;
  const CallArguments outgoing = convert_arguments(ruby, given, pass);
  return to_ruby(ruby, abroad(ruby, [&] { return apply(found, use, outgoing, !given.empty()); }));
}

VALUE invoke(InRuby& ruby, VALUE /*self*/, Arguments arguments) {
  const Value receiver = from_ruby(ruby, arguments[1], Pass::live);
  const Found found{.value = from_ruby(ruby, arguments[0], Pass::live),
                    .receiver = receiver.is_null() ? nullptr : receiver.as_object()};
  const Use use = RTEST(arguments[2]) ? Use::construct : Use::call;
  return use_found(ruby, found, use, arguments.subspan(3));
}

}  // namespace

void define_calls() { rb_define_singleton_method(native_module(), "invoke", variadic<invoke>, -1); }

Value call_native(InRuby& ruby, VALUE receiver, ID method, const Call& call) {
  Importer importer(ruby);
  const bool has_keywords = !call.keywords.empty();
  const std::size_t count = call.arguments.size() + (has_keywords ? 1 : 0);
  std::array<VALUE, few_arguments> few{};
  // The collector finds either kind of storage through this stack.
  VALUE many = 0;
  VALUE* const arguments =
      count <= few.size() ? few.data()
                          : static_cast<VALUE*>(rb_alloc_tmp_buffer2(&many, static_cast<long>(count), sizeof(VALUE)));
  std::ranges::transform(call.arguments, arguments, [&](const Value& value) {
    return value.is(Value::Type::integer) ? LL2NUM(value.as_integer()) : importer.convert(value);
  });
  if (has_keywords) arguments[count - 1] = importer.keywords_of(call.keywords);
  const VALUE block = call.block ? block_from(ruby, call.block) : Qnil;
  const int size = static_cast<int>(count);
  const int keywords = has_keywords ? RB_PASS_KEYWORDS : RB_NO_KEYWORDS;
  const VALUE result = protect(ruby, [&] {
    if (RTEST(rb_obj_is_method(receiver)))
      return rb_method_call_with_block_kw(size, arguments, receiver, block, keywords);
    if (RTEST(rb_obj_is_proc(receiver))) return rb_proc_call_with_block_kw(receiver, size, arguments, block, keywords);
    return rb_funcall_with_block_kw(receiver, method, size, arguments, block, keywords);
  });
  if (many != 0) rb_free_tmp_buffer(&many);
  return from_ruby(ruby, result, call.result);
}

VALUE use_found(InRuby& ruby, const Found& found, Use use, Arguments arguments) {
  return use_with(ruby, found, use, Given(arguments));
}

std::optional<VALUE> use_foreign(InRuby& ruby, FunctionRef<std::optional<Found>()> find, Use use, Arguments arguments) {
  const Given given(arguments);
  // Most calls find and call in one trip. Only lists and maps need to know the callee before they are converted.
  if (given.needs_relay() || given.has_containers()) {
    const std::optional<Found> found = abroad(ruby, find);
    if (!found) return std::nullopt;
    return use_with(ruby, *found, use, given);
  }
  const CallArguments outgoing = convert_arguments(ruby, given, Pass::copy);
  std::optional<Value> result;
  abroad(ruby, [&] {
    if (const std::optional<Found> found = find()) result = apply(*found, use, outgoing, !given.empty());
  });
  if (!result) return std::nullopt;
  return to_ruby(ruby, *result);
}

}  // namespace koine::ruby
