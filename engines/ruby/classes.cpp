#include "engines/ruby/classes.h"

#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"

// The methods here hold nothing with a destructor, so Ruby may jump through them.

namespace koine::ruby {
namespace {

/// A name without an @ is hidden from scripts.
ID stand_in_variable() { return rb_intern("koine_stand_in"); }

VALUE pass_to_stand_in(VALUE self, VALUE stand_in, ID name, int count, const VALUE* arguments) {
  const VALUE result = rb_funcall_passing_block_kw(stand_in, name, count, arguments, RB_PASS_CALLED_KEYWORDS);
  return result == stand_in ? self : result;
}

/// A `method_missing` that calls what the private `__foreign_member__` gives. One in Ruby would hide the caller's
/// workspace from the search for bare names, which comes next.
VALUE use_foreign_member(int count, VALUE* arguments, VALUE self) {
  if (count == 0 || !RB_SYMBOL_P(arguments[0])) return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
  if (const VALUE stand_in = stand_in_of(self); !NIL_P(stand_in) && RB_TYPE_P(self, T_CLASS)) {
    return pass_to_stand_in(self, stand_in, rb_sym2id(arguments[0]), count - 1, arguments + 1);
  }
  const VALUE member = rb_funcall(self, rb_intern("__foreign_member__"), 1, arguments[0]);
  if (NIL_P(member)) return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
  return rb_funcall_passing_block_kw(member, rb_intern("call"), count - 1, arguments + 1, RB_PASS_CALLED_KEYWORDS);
}

VALUE new_instance(int count, VALUE* arguments, VALUE self) {
  const VALUE stand_in = stand_in_of(self);
  if (!NIL_P(stand_in)) return pass_to_stand_in(self, stand_in, rb_intern("new"), count, arguments);
  const VALUE half = rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
  return rb_funcall(glue().subclassing, rb_intern("complete"), 1, half);
}

/// A method of Ruby's that is left to `method_missing` where the private `__claims__` says that it is the owner's.
/// In Ruby, this would come between a caller and such methods as `attr_reader`, which look at their caller.
VALUE use_claimed_member(int count, VALUE* arguments, VALUE self) {
  const VALUE name = ID2SYM(rb_frame_this_func());
  if (!RTEST(rb_funcall(self, rb_intern("__claims__"), 1, name))) {
    return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
  }
  VALUE message = rb_ary_cat(rb_assoc_new(ID2SYM(rb_intern("method_missing")), name), arguments, count);
  const VALUE result = rb_funcall_passing_block_kw(self, rb_intern("__send__"), count + 2, RARRAY_CONST_PTR(message),
                                                   RB_PASS_CALLED_KEYWORDS);
  RB_GC_GUARD(message);
  return result;
}

VALUE give_way(VALUE /*native*/, VALUE holder, VALUE name) {
  rb_define_method_id(holder, rb_sym2id(name), use_claimed_member, -1);
  return Qnil;
}

/// `Koine::Proxy === object`.
VALUE is_proxy_of_sort(VALUE sort, VALUE object) {
  const VALUE stand_in = stand_in_of(object);
  return rb_obj_is_kind_of(NIL_P(stand_in) ? object : stand_in, sort);
}

VALUE read_stand_in(VALUE /*native*/, VALUE object) { return stand_in_of(object); }

}  // namespace

VALUE stand_in_of(VALUE object) {
  return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_OBJECT) ? rb_attr_get(object, stand_in_variable()) : Qnil;
}

void set_stand_in(VALUE object, VALUE stand_in) { rb_ivar_set(object, stand_in_variable(), stand_in); }

VALUE new_foreign_class(VALUE stand_in, const Traits& traits) {
  const VALUE root = traits.role == koine::Role::error_class ? glue().derived_error : glue().derived;
  const VALUE klass = rb_define_class_id(0, root);
  // With no name yet, it would pass for a class of the workspace whose constant first held it.
  rb_set_class_path_string(klass, rb_cObject, new_text("Koine::ForeignClass"));
  set_stand_in(klass, stand_in);
  return klass;
}

void define_classes() {
  const VALUE koine = rb_define_module("Koine");
  const VALUE foreign_class = rb_define_module_under(koine, "ForeignClass");
  rb_define_method(foreign_class, "new", new_instance, -1);
  for (const VALUE holder : {foreign_class, rb_define_class_under(koine, "Derived", rb_cObject),
                             rb_define_module_under(koine, "Counterpart")}) {
    rb_define_private_method(holder, "method_missing", use_foreign_member, -1);
  }
  rb_define_singleton_method(native_module(), "give_way", give_way, 2);
  rb_define_singleton_method(native_module(), "stand_in", read_stand_in, 1);

  rb_ext_ractor_safe(true);
  rb_define_singleton_method(rb_const_get(koine, rb_intern("Proxy")), "===", is_proxy_of_sort, 1);
  rb_ext_ractor_safe(false);
}

}  // namespace koine::ruby
