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

  [[gnu::always_inline]] explicit Given(Arguments arguments) : positional(arguments) {
    if (rb_block_given_p() != 0) block = rb_block_proc();
    if (!arguments.empty() && RB_TYPE_P(arguments.back(), T_HASH) && rb_keyword_given_p() != 0) keywords = take_last();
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

[[gnu::noinline]] void add_keywords_and_block(Exporter& exporter, const Given& given, CallArguments& converted) {
  if (!NIL_P(given.keywords)) converted.keywords = exporter.entries_of(given.keywords);
  // In `f(1 => 2)` Ruby sees keywords, which to any other language are a map.
  if (!has_only_string_keys(converted.keywords)) converted.add(Value::map(std::exchange(converted.keywords, {})));
  if (!NIL_P(given.block)) converted.block = exporter.convert(given.block).as_object();
}

[[gnu::always_inline]] inline CallArguments convert_arguments(InRuby& ruby, const Given& given, Pass pass) {
  Exporter exporter(ruby, pass);
  CallArguments converted(given.positional.size());
  for (const VALUE& argument : given.positional) {
    const bool is_last = &argument == &given.positional.back() && NIL_P(given.keywords);
    converted.add_result_of([&] { return is_last ? exporter.convert_last(argument) : exporter.convert(argument); });
  }
  if (!NIL_P(given.keywords) || !NIL_P(given.block)) add_keywords_and_block(exporter, given, converted);
  return converted;
}

bool only_reads(const KObject* object, Use use, const Given& given) {
  const bool is_function = object != nullptr && object->kind() == Kind::function && !object->traits().is_class;
  return use == Use::read_or_call && !is_function && given.empty();
}

/// Null where the use only reads it.
const Ref* callee_in(const Value& value, Use use, const Given& given) {
  const Ref* const object = value.is(Value::Type::object) ? &value.as_object() : nullptr;
  if (only_reads(object != nullptr ? object->get() : nullptr, use, given)) return nullptr;
  if (object == nullptr) throw Error(Fault::invalid, std::string(describe(value.type())) + " cannot be called");
  return object;
}

Value apply(KObject& callee, Use use, const Call& call) {
  return use == Use::construct ? callee.construct(call) : callee.call(call);
}

[[gnu::noinline]] VALUE block_from(InRuby& ruby, const Ref& function) {
  const VALUE object = to_ruby(ruby, function);
  if (RTEST(rb_obj_is_proc(object))) return object;
  return send(ruby, glue().object_owner, rb_intern("block_for"), {object});
}

/// `Koine::Relay` gives these arguments to `invoke`.
[[gnu::noinline]] VALUE relay(InRuby& ruby, const Ref& callee, const Ref& receiver, Use use, const Given& given) {
  const VALUE arguments = rb_ary_new();
  rb_ary_push(arguments, to_ruby(ruby, callee));
  rb_ary_push(arguments, receiver ? to_ruby(ruby, receiver) : Qnil);
  rb_ary_push(arguments, boolean(use == Use::construct));
  rb_ary_cat(arguments, given.positional.data(), static_cast<long>(given.positional.size()));
  return send(ruby, rb_path2class("Koine::Relay"), rb_intern("call"), {arguments, given.keywords, given.block});
}

[[gnu::always_inline]] inline VALUE call_with(InRuby& ruby, const Ref& callee, const Ref& receiver, Use use,
                                              const Given& given) {
  if (given.needs_relay()) return relay(ruby, callee, receiver, use, given);
  const CallArguments outgoing = convert_arguments(ruby, given, pass_for_calling(*callee));
  const Call call = outgoing.call(receiver);
  return to_ruby(ruby, abroad(ruby, [&] { return apply(*callee, use, call); }));
}

VALUE use_with(InRuby& ruby, const Found& found, Use use, const Given& given) {
  const Ref* const callee = callee_in(found.value, use, given);
  return callee != nullptr ? call_with(ruby, *callee, found.receiver, use, given) : to_ruby(ruby, found.value);
}

VALUE invoke(InRuby& ruby, VALUE /*self*/, Arguments arguments) {
  const Value receiver = from_ruby(ruby, arguments[1], Pass::live);
  const Found found{.value = from_ruby(ruby, arguments[0], Pass::live),
                    .receiver = receiver.is_null() ? nullptr : receiver.as_object()};
  const Use use = RTEST(arguments[2]) ? Use::construct : Use::call;
  return use_with(ruby, found, use, Given(arguments.subspan(3)));
}

}  // namespace

void define_calls() { rb_define_singleton_method(native_module(), "invoke", variadic<invoke>, -1); }

VALUE call_native(InRuby& ruby, VALUE receiver, ID method, const Call& call, std::size_t positional) {
  const bool has_keywords = !call.keywords.empty();
  const std::size_t count = positional + (has_keywords ? 1 : 0);
  std::array<VALUE, few_arguments> few;
  // The collector finds either kind of storage through this stack.
  VALUE many = 0;
  VALUE* const arguments =
      count <= few.size() ? few.data()
                          : static_cast<VALUE*>(rb_alloc_tmp_buffer2(&many, static_cast<long>(count), sizeof(VALUE)));
  {
    Importer importer(ruby);
    for (std::size_t index = 0; index < positional; ++index) arguments[index] = importer.convert(call.arguments[index]);
    if (has_keywords) arguments[positional] = importer.keywords_of(call.keywords);
  }
  const VALUE block = call.block ? block_from(ruby, call.block) : Qnil;
  const int size = static_cast<int>(count);
  const int keywords = has_keywords ? RB_PASS_KEYWORDS : RB_NO_KEYWORDS;
  VALUE result = Qnil;
  if (RTEST(rb_obj_is_method(receiver))) {
    result = rb_method_call_with_block_kw(size, arguments, receiver, block, keywords);
  } else if (RTEST(rb_obj_is_proc(receiver))) {
    result = rb_proc_call_with_block_kw(receiver, size, arguments, block, keywords);
  } else {
    result = rb_funcall_with_block_kw(receiver, method, size, arguments, block, keywords);
  }
  if (many != 0) rb_free_tmp_buffer(&many);
  return result;
}

VALUE use_object(InRuby& ruby, const Ref& object, Use use, Arguments arguments) {
  const Given given(arguments);
  return only_reads(object.get(), use, given) ? to_ruby(ruby, object) : call_with(ruby, object, nullptr, use, given);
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
    std::optional<Found> found = find();
    if (!found) return;
    const Ref* const callee = callee_in(found->value, use, given);
    result = callee != nullptr ? apply(**callee, use, outgoing.call(found->receiver)) : std::move(found->value);
  });
  if (!result) return std::nullopt;
  return to_ruby(ruby, *result);
}

}  // namespace koine::ruby
