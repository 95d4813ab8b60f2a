#include "engines/ruby/bare_names.h"

#include <array>

#include "engines/ruby/calls.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/scope.h"
#include "engines/ruby/threads.h"

namespace koine::ruby {
namespace {

/// An identity Hash of every name that some workspace has given a top-level method.
VALUE top_level_names = Qnil;
/// A Proc of `activate_refinement`.
VALUE activator = Qnil;

/// The modules that lexically enclose the calling Ruby code, innermost first.
VALUE caller_nesting(InRuby& ruby) { return send(ruby, rb_cModule, rb_intern("nesting")); }

VALUE scope_around(VALUE nesting) { return scope_attached_to(rb_ary_entry(nesting, -1)); }

/// That of the workspace where the calling code was written; nil in a library.
VALUE lexical_scope(InRuby& ruby, VALUE nesting) {
  const VALUE around = scope_around(nesting);
  const VALUE real = real_top_level_scope(ruby);
  if (!NIL_P(around) || NIL_P(real)) return around;
  // No module encloses the real top level, so only the file tells.
  const char* const file = rb_sourcefile();
  return file != nullptr && RTEST(send(ruby, real, rb_intern("wrote?"), {rb_str_new_cstr(file)})) ? real : Qnil;
}

VALUE caller_scope(InRuby& ruby, VALUE self) {
  const VALUE own = scope_attached_to(self);
  return NIL_P(own) ? lexical_scope(ruby, caller_nesting(ruby)) : own;
}

VALUE call_super(InRuby& ruby, Arguments arguments) {
  return protect(ruby, [&] {
    return rb_call_super_kw(static_cast<int>(arguments.size()), arguments.data(), RB_PASS_CALLED_KEYWORDS);
  });
}

/// Raises Ruby's complaint about a missing name as if nothing had stood between the caller and Ruby.
VALUE complain(InRuby& ruby, VALUE error) {
  send(ruby, glue().bare_names, rb_intern("unframe"), {error});
  return protect(ruby, [&]() -> VALUE { rb_exc_raise(error); });
}

VALUE give_up(InRuby& ruby, FunctionRef<VALUE()> fallback) {
  try {
    return fallback();
  } catch (const Jump& jump) {
    const VALUE error = jump.rescue(ruby);
    if (NIL_P(error)) throw;
    return complain(ruby, error);
  }
}

VALUE leave_to_ruby(InRuby& ruby, Arguments arguments) {
  return give_up(ruby, [&] { return call_super(ruby, arguments); });
}

/// Ruby takes a capitalised name for a method only where it is written as a call.
Use use_of(std::string_view name) {
  return !name.empty() && rb_isupper(name.front()) != 0 ? Use::call : Use::read_or_call;
}

std::optional<VALUE> call_foreign(InRuby& ruby, VALUE scope, VALUE name, Arguments arguments) {
  const WorkspaceLink& link = link_of(scope);
  VALUE text = rb_sym2str(name);
  const std::string_view spelling = bytes_of(text);
  const auto find = [&]() -> std::optional<Found> {
    std::optional<Value> definition = link.find_name(spelling);
    if (!definition) return std::nullopt;
    return Found{*std::move(definition)};
  };
  const Use use = use_of(spelling);
  if (const Ref known = link.recall_name(spelling)) return use_object(ruby, known, use, arguments);
  const auto result = use_foreign(ruby, find, use, arguments);
  RB_GC_GUARD(text);
  RB_GC_GUARD(scope);
  return result;
}

/// Ruby tells whether a call had a receiver only through the error that it raises for it.
VALUE answer_for_other_object(InRuby& ruby, VALUE self, Arguments arguments) {
  const VALUE name = arguments[0];
  const VALUE lexical = lexical_scope(ruby, caller_nesting(ruby));
  const VALUE scope = NIL_P(lexical) && RTEST(rb_hash_lookup(top_level_names, name)) ? current_scope(ruby) : lexical;
  if (NIL_P(scope)) return leave_to_ruby(ruby, arguments);
  VALUE error = Qnil;
  try {
    return call_super(ruby, arguments);
  } catch (const Jump& jump) {
    error = jump.rescue(ruby);
    if (NIL_P(error)) throw;
  }
  if (!RTEST(send(ruby, glue().bare_names, rb_intern("bare_call?"), {error, name}))) return complain(ruby, error);
  const Arguments rest = arguments.subspan(1);
  if (const VALUE method = send(ruby, scope, rb_intern("bind_top_level_method"), {self, name}); !NIL_P(method)) {
    return protect(ruby, [&] {
      return rb_method_call_kw(static_cast<int>(rest.size()), rest.data(), method, RB_PASS_CALLED_KEYWORDS);
    });
  }
  const std::optional<VALUE> result = NIL_P(lexical) ? std::nullopt : call_foreign(ruby, scope, name, rest);
  if (!result) return complain(ruby, error);
  send(ruby, scope, rb_intern("copy_foreign_function"), {self, name});
  return *result;
}

VALUE method_missing(InRuby& ruby, VALUE self, Arguments arguments) {
  if (arguments.empty() || !RB_SYMBOL_P(arguments[0])) return call_super(ruby, arguments);
  const VALUE scope = RB_TYPE_P(self, T_OBJECT) ? scope_attached_to(self) : Qnil;
  if (NIL_P(scope)) return answer_for_other_object(ruby, self, arguments);
  const std::optional<VALUE> result = call_foreign(ruby, scope, arguments[0], arguments.subspan(1));
  if (!result) return leave_to_ruby(ruby, arguments);
  send(ruby, scope, rb_intern("copy_foreign_function"), {self, arguments[0]});
  return *result;
}

/// What the shortcut of one name in one class was last found to call.
struct ShortcutTarget {
  VALUE owner = Qnil;
  ID name = 0;
  std::uint32_t edition = 0;
  /// After another collection, `owner` may be the address of some other class.
  std::size_t collections = 0;
  /// Its own scope holds it for as long as the edition lasts.
  std::weak_ptr<KObject> function{};
  Use use = Use::call;
};

const ShortcutTarget& shortcut_target(InRuby& /*ruby*/, VALUE owner, ID name) {
  // The lowest bits of an ID tell its kind.
  constexpr unsigned id_scope_bits = 4;
  static auto& recent = *new std::array<ShortcutTarget, 64>;
  ShortcutTarget& target = recent[(name >> id_scope_bits) % recent.size()];
  const std::uint32_t edition = RememberingScope::edition();
  const std::size_t collections = rb_gc_count();
  if (target.owner == owner && target.name == name && target.edition == edition && target.collections == collections &&
      !target.function.expired() && !in_forked_child()) {
    return target;
  }
  const std::string_view spelling = bytes_of(rb_id2str(name));
  return target = {.owner = owner,
                   .name = name,
                   .edition = edition,
                   .collections = collections,
                   .function = link_of(scope_attached_to(owner)).recall_name(spelling),
                   .use = use_of(spelling)};
}

/// Stands in a workspace's class for a foreign function that is called often, as `method_missing` is slow.
VALUE shortcut(InRuby& ruby, VALUE self, Arguments arguments) {
  ID name = 0;
  VALUE owner = Qnil;
  rb_frame_method_id_and_class(&name, &owner);
  const ShortcutTarget& target = shortcut_target(ruby, owner, name);
  if (const Ref function = target.function.lock()) return use_object(ruby, function, target.use, arguments);
  if (const auto result = call_foreign(ruby, scope_attached_to(owner), ID2SYM(name), arguments)) return *result;
  return give_up(ruby, [&] { return send(ruby, glue().bare_names, rb_intern("undefined"), {self, ID2SYM(name)}); });
}

VALUE define_shortcut(InRuby& ruby, VALUE klass, VALUE name) {
  return protect(ruby, [&] {
    rb_define_private_method(klass, rb_id2name(rb_sym2id(name)), variadic<shortcut>, -1);
    return Qnil;
  });
}

/// Ruby asks this before each implicit conversion, now that `method_missing` is not its own, so "no" must be quick.
VALUE respond_to_missing(VALUE self, VALUE name, VALUE include_private) {
  if (!RTEST(include_private) || !this_thread().crosses_in_place() || !RTEST(rb_hash_lookup(top_level_names, name)))
    return Qfalse;
  return from_script([&](InRuby& ruby) {
    const VALUE scope = caller_scope(ruby, self);
    return NIL_P(scope) ? Qfalse : send(ruby, scope, rb_intern("copy_top_level_method"), {self, name});
  });
}

VALUE note_top_level_name(InRuby& /*ruby*/, VALUE name) { return rb_hash_aset(top_level_names, name, Qtrue); }

VALUE is_top_level_name(InRuby& /*ruby*/, VALUE name) { return rb_hash_lookup2(top_level_names, name, Qfalse); }

VALUE const_missing(InRuby& ruby, VALUE self, Arguments arguments) {
  if (arguments.size() != 1) return call_super(ruby, arguments);
  const VALUE nesting = caller_nesting(ruby);
  const VALUE lexical = lexical_scope(ruby, nesting);
  // Anything else was written as `Outer::Name`.
  if (self == rb_cObject || self == rb_ary_entry(nesting, 0)) {
    const VALUE scope = NIL_P(lexical) ? current_scope(ruby) : lexical;
    const VALUE found = NIL_P(scope)
                            ? glue().missing
                            : send(ruby, scope, rb_intern("bare_constant"), {arguments[0], boolean(!NIL_P(lexical))});
    if (found != glue().missing) return found;
  }
  // The error should not name the workspace's module.
  if (self == rb_ary_entry(nesting, -1) && !NIL_P(scope_around(nesting)))
    return give_up(ruby, [&] { return send(ruby, glue().bare_names, rb_intern("uninitialized"), {arguments[0]}); });
  return leave_to_ruby(ruby, arguments);
}

/// `Body`, except in another Ractor, which has no workspace and must not touch the engine's state.
template <VALUE (*Body)(InRuby&, VALUE, Arguments)>
VALUE in_main_ractor(int count, VALUE* arguments, VALUE self) {
  if (this_thread().role != Role::unknown || RTEST(rb_funcall(rb_path2class("Ractor"), rb_intern("main?"), 0)))
    return variadic<Body>(count, arguments, self);
  return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
}

VALUE koine_object(InRuby& ruby, VALUE self, Arguments /*none*/) {
  const VALUE scope = caller_scope(ruby, self);
  return NIL_P(scope) ? rb_define_module("Koine") : send(ruby, scope, rb_intern("api"));
}

VALUE registry(InRuby& ruby, VALUE /*self*/, Arguments /*none*/) { return to_ruby(ruby, host().registry()); }

/// Module#using demands to be called by its receiver, outside any method, and acts on the nearest Ruby frame.
/// A block with no Ruby code, run with that receiver as `self`, meets all three.
VALUE activate_refinement(VALUE /*first*/, VALUE /*data*/, int /*count*/, const VALUE* arguments, VALUE /*block*/) {
  return rb_funcall(arguments[0], rb_intern("using"), 1, arguments[1]);
}

VALUE main_using(InRuby& ruby, VALUE self, Arguments arguments) {
  const VALUE module = rb_ary_entry(caller_nesting(ruby), -1);
  const VALUE binding = protect(ruby, [&] {
    rb_check_arity(static_cast<int>(arguments.size()), 1, 1);
    const std::array<VALUE, 2> pair{module, arguments[0]};
    rb_funcall_with_block(module, rb_intern("instance_exec"), pair.size(), pair.data(), activator);
    return rb_binding_new();
  });
  send(ruby, scope_attached_to(self), rb_intern("continue_from"), {binding});
  return self;
}

}  // namespace

void define_bare_names() {
  top_level_names = rb_funcall(rb_hash_new(), rb_intern("compare_by_identity"), 0);
  rb_gc_register_mark_object(top_level_names);
  activator = rb_proc_new(activate_refinement, Qnil);
  rb_gc_register_mark_object(activator);

  const VALUE koine = rb_define_module("Koine");
  const VALUE names = rb_define_module_under(koine, "BareNames");
  rb_define_private_method(names, "koine", variadic<koine_object>, -1);
  rb_define_private_method(names, "shared", variadic<registry>, -1);
  rb_define_private_method(rb_define_module_under(koine, "Main"), "using", variadic<main_using>, -1);
  define_native<define_shortcut>("define_shortcut");
  define_native<note_top_level_name>("note_top_level_name");
  define_native<is_top_level_name>("top_level_name?");

  // Ractors ask these too, and never about a workspace's names.
  rb_ext_ractor_safe(true);
  rb_define_private_method(names, "method_missing", in_main_ractor<method_missing>, -1);
  rb_define_method(rb_define_module_under(koine, "BareConstants"), "const_missing", in_main_ractor<const_missing>, -1);
  rb_define_private_method(names, "respond_to_missing?", respond_to_missing, 2);
  rb_ext_ractor_safe(false);
}

}  // namespace koine::ruby
