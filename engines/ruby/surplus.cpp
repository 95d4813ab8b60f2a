#include "engines/ruby/surplus.h"

#include <algorithm>

#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"

namespace koine::ruby {
namespace {

/// Required keywords count as one.
std::size_t required_arguments(InRuby& ruby, VALUE callee) {
  const long arity = FIX2LONG(protect(ruby, [&] {
    if (RTEST(rb_obj_is_proc(callee))) return INT2FIX(rb_proc_arity(callee));
    if (RTEST(rb_obj_is_method(callee))) return rb_funcall(callee, rb_intern("arity"), 0);
    if (RB_TYPE_P(callee, T_CLASS)) return INT2FIX(rb_mod_method_arity(callee, rb_intern("initialize")));
    return INT2FIX(rb_obj_method_arity(callee, rb_intern("call")));
  }));
  return static_cast<std::size_t>(arity < 0 ? -arity - 1 : arity);
}

}  // namespace

std::size_t SurplusRule::count_within_capacity(InRuby& ruby, VALUE callee, const Call& call) {
  const std::size_t count = call.arguments.size();
  std::optional<Capacity> capacity = known_;
  if (!capacity) {
    const bool is_fixed = RTEST(rb_obj_is_proc(callee)) || RTEST(rb_obj_is_method(callee));
    if (!may_mean_keywords(call)) {
      const std::size_t required = required_arguments(ruby, callee);
      if (is_fixed) known_required_ = required;
      if (count <= required) return count;
    }
    VALUE facts = send(ruby, glue().signatures, rb_intern("capacity"), {callee});
    const bool is_message = RB_SYMBOL_P(facts);
    if (is_message) {
      facts =
          send(ruby, glue().signatures, rb_intern("capacity_of_message"), {facts, to_ruby(ruby, call.arguments[0])});
    }
    const VALUE most = RARRAY_AREF(facts, 0);
    capacity = {.arguments = NIL_P(most) ? SIZE_MAX : FIX2ULONG(most), .takes_keywords = RTEST(RARRAY_AREF(facts, 1))};
    if (!is_message && is_fixed) known_ = capacity;
  }
  if (count <= capacity->arguments) return count;
  if (capacity->takes_keywords && std::ranges::any_of(call.arguments.subspan(capacity->arguments), is_object_literal)) {
    send(ruby, glue().signatures, rb_intern("refuse_literal"), {SIZET2NUM(count), SIZET2NUM(capacity->arguments)});
  }
  return capacity->arguments;
}

}  // namespace koine::ruby
