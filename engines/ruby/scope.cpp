#include "engines/ruby/scope.h"

#include "engines/ruby/convert.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/runtime.h"
#include "kobject/activity.h"

namespace koine::ruby {
namespace {

using Link = Box<WorkspaceLink>;

/// An ObjectSpace::WeakMap from a Workspace's address to its `Koine::Scope`, which keeps that address taken.
VALUE scopes = Qnil;

/// The `Koine::Scope` whose exit hook is running, which is on behalf of no workspace.
VALUE exiting_scope = Qnil;

/// The one that has Ruby's own top level, which is never given to a second.
VALUE real_scope = Qnil;
bool real_scope_is_taken = false;

/// In a private daemon that is the client's job. A module's workspace is opened by no client's own request.
bool has_process_to_itself(const Workspace& workspace) {
  if (host().is_forkable()) return true;
  const Activity* const activity = Activity::current();
  return host().is_private() && activity != nullptr && activity->caller() && activity->workspace().get() == &workspace;
}

VALUE address_of(const Workspace& workspace) { return SIZET2NUM(reinterpret_cast<std::size_t>(&workspace)); }

/// A thin layer over the glue's `Koine::Scope`. May be destroyed on any thread.
class RubyScope final : public RememberingScope, public std::enable_shared_from_this<RubyScope> {
 public:
  void open(std::shared_ptr<Workspace> workspace) {
    const auto build = [&](InRuby& ruby) {
      const VALUE address = address_of(*workspace);
      const bool is_real = has_process_to_itself(*workspace) && !std::exchange(real_scope_is_taken, true);
      const VALUE link = Link::make(opaque_class(), {.workspace = std::move(workspace), .scope = weak_from_this()});
      root_.emplace(ruby, send(ruby, is_real ? glue().real_scope : glue().module_scope, rb_intern("new"), {link}));
      if (is_real) real_scope = scope();
      send(ruby, scopes, rb_intern("[]="), {address, scope()});
      names_ = wrap(ruby, send(ruby, scope(), rb_intern("names")));
    };
    enter(build, Stops::ignored);
  }

  Value evaluate(const Source& source, Pass pass) override {
    return enter([&](InRuby& ruby) {
      const VALUE file = source.filename.empty() ? Qnil : new_text(source.filename);
      return from_ruby(ruby, send(ruby, scope(), rb_intern("evaluate"), {new_text(source.code), file}), pass);
    });
  }

  void check(const Source& source) override {
    enter([&](InRuby& ruby) {
      const VALUE file = source.filename.empty() ? Qnil : new_text(source.filename);
      send(ruby, scope(), rb_intern("check"), {new_text(source.code), file});
    });
  }

  Ref names() override { return names_; }

  std::vector<std::string> definitions() override {
    return enter([&](InRuby& ruby) { return names_from(ruby, send(ruby, scope(), rb_intern("definitions"))); });
  }

  Value require(std::string_view name) override {
    enter([&](InRuby& ruby) { send(ruby, scope(), rb_intern("require_library"), {new_text(name)}); });
    return names_;
  }

  std::vector<std::string> completions(std::span<const std::string> path) override {
    return enter([&](InRuby& ruby) {
      const VALUE steps = rb_ary_new();
      for (const std::string& step : path) rb_ary_push(steps, new_text(step));
      return names_from(ruby, send(ruby, scope(), rb_intern("completions"), {steps}));
    });
  }

  /// Ruby has no timers, and the workspace's threads end with its Activity.
  void close() override {}

  void dissolve() override {
    enter([&](InRuby& ruby) { send(ruby, scope(), rb_intern("dissolve")); }, Stops::ignored);
  }

  void note_change(InRuby& /*ruby*/) {
    ++changes_;
    forget_definitions();
  }

 private:
  [[nodiscard]] VALUE scope() const { return root_->get(); }

  /// Only methods and constants are remembered, since Ruby reports no change to a variable.
  std::optional<Value> find_definition(std::string_view name) override {
    return enter([&](InRuby& ruby) {
      const VALUE text = new_text(name);
      const std::size_t changes = changes_;
      const VALUE lasting = send(ruby, scope(), rb_intern("lasting_definition"), {text});
      if (lasting == glue().missing) {
        return found_in_ruby(ruby, send(ruby, scope(), rb_intern("variable_definition"), {text}), Pass::live);
      }
      const Value found = from_ruby(ruby, lasting, Pass::live);
      if (changes == changes_) remember_definition(name, found.as_object());
      return std::optional(found);
    });
  }

  std::optional<Root> root_;
  Ref names_;
  /// Guarded by the GVL.
  std::size_t changes_ = 0;
};

/// A name without an @ is hidden from scripts.
ID scope_variable() { return rb_intern("koine_scope"); }

VALUE attach_scope(InRuby& /*ruby*/, VALUE object, VALUE scope) { return rb_ivar_set(object, scope_variable(), scope); }

VALUE attached_scope(InRuby& /*ruby*/, VALUE object) { return scope_attached_to(object); }

VALUE exit_from(InRuby& /*ruby*/, VALUE scope) { return exiting_scope = scope; }

VALUE definitions_changed(InRuby& ruby, VALUE scope) {
  if (in_forked_child()) return Qnil;
  if (const auto open = link_of(scope).scope.lock()) static_cast<RubyScope&>(*open).note_change(ruby);
  return Qnil;
}

VALUE workspace_api(InRuby& ruby, VALUE scope) { return to_ruby(ruby, link_of(scope).workspace->api()); }

VALUE lease(InRuby& /*ruby*/, VALUE scope) {
  return Box<std::shared_ptr<void>>::make(opaque_class(), link_of(scope).workspace->lease());
}

VALUE library_api(InRuby& ruby) { return to_ruby(ruby, host().api()); }

VALUE foreign_name(InRuby& ruby, VALUE scope, VALUE name) {
  if (in_forked_child()) return glue().missing;
  const Value text = from_ruby(ruby, name, Pass::live);
  const WorkspaceLink& link = link_of(scope);
  if (const Ref known = link.recall_name(text.as_string())) return to_ruby(ruby, known);
  const std::optional<Value> found = abroad(ruby, [&] { return link.find_name(text.as_string()); });
  return found ? to_ruby(ruby, *found) : glue().missing;
}

/// Names a class as if it had been assigned to a constant of Object.
VALUE name_plainly(InRuby& /*ruby*/, VALUE klass, VALUE name) {
  rb_set_class_path_string(klass, rb_cObject, name);
  return Qnil;
}

VALUE change_class(InRuby& /*ruby*/, VALUE object, VALUE klass) { return rb_obj_reveal(rb_obj_hide(object), klass); }

VALUE read_global(InRuby& ruby, VALUE name) {
  return protect(ruby, [&] { return rb_gv_get(StringValueCStr(name)); });
}

VALUE write_global(InRuby& ruby, VALUE name, VALUE value) {
  return protect(ruby, [&] { return rb_gv_set(StringValueCStr(name), value); });
}

}  // namespace

std::shared_ptr<Scope> make_ruby_scope(std::shared_ptr<Workspace> workspace) {
  auto scope = std::make_shared<RubyScope>();
  scope->open(std::move(workspace));
  return scope;
}

Ref WorkspaceLink::recall_name(std::string_view name) const {
  const auto asker = in_forked_child() ? nullptr : scope.lock();
  return asker ? asker->recall_foreign(name) : nullptr;
}

std::optional<Value> WorkspaceLink::find_name(std::string_view name) const {
  const std::shared_ptr<Scope> asker = scope.lock();
  return asker ? workspace->find_name(name, *asker) : std::nullopt;
}

VALUE scope_attached_to(VALUE object) {
  const bool may_have = RB_TYPE_P(object, T_OBJECT) || RB_TYPE_P(object, T_MODULE) || RB_TYPE_P(object, T_CLASS);
  return may_have ? rb_attr_get(object, scope_variable()) : Qnil;
}

const WorkspaceLink& link_of(VALUE scope) { return *Link::open(rb_attr_get(scope, rb_intern("@link"))); }

VALUE current_scope(InRuby& ruby) {
  const Activity* activity = Activity::current();
  const std::shared_ptr<Workspace> workspace = activity == nullptr ? nullptr : activity->workspace();
  return workspace ? send(ruby, scopes, rb_intern("[]"), {address_of(*workspace)}) : exiting_scope;
}

VALUE real_top_level_scope(InRuby& /*ruby*/) { return real_scope; }

void define_scopes() {
  scopes = rb_class_new_instance(0, nullptr, rb_path2class("ObjectSpace::WeakMap"));
  rb_gc_register_mark_object(scopes);
  rb_gc_register_address(&exiting_scope);
  rb_gc_register_address(&real_scope);
  define_native<real_top_level_scope>("real_scope");
  define_native<exit_from>("exit_from");
  define_native<attach_scope>("attach_scope");
  define_native<attached_scope>("attached_scope");
  define_native<current_scope>("current_scope");
  define_native<definitions_changed>("definitions_changed");
  define_native<workspace_api>("workspace_api");
  define_native<lease>("lease");
  define_native<library_api>("library_api");
  define_native<foreign_name>("foreign_name");
  define_native<change_class>("change_class");
  define_native<read_global>("global");
  define_native<write_global>("set_global");
  define_native<name_plainly>("name_plainly");
}

}  // namespace koine::ruby
