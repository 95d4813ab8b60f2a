#include "engines/ruby/native_object.h"

#include <algorithm>
#include <array>

#include "engines/common/operators.h"
#include "engines/ruby/calls.h"
#include "engines/ruby/containers.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/members.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/surplus.h"
#include "engines/ruby/traits.h"
#include "kobject/announce.h"

namespace koine::ruby {
namespace {

// In the order of the enumeration.
constexpr auto access_names = std::to_array<std::string_view>({"member", "item", "either"});

VALUE symbol_named(std::string_view name) { return ID2SYM(rb_intern2(name.data(), static_cast<long>(name.size()))); }

/// The glue's module that reads and edits this kind of object.
VALUE owner_of(VALUE object, Kind kind) {
  if (kind == Kind::list) return glue().list_owner;
  if (kind == Kind::map) return glue().map_owner;
  return rb_obj_class(object) == glue().names ? glue().names_owner : glue().object_owner;
}

/// May be destroyed on any thread: the next holder of the GVL lets the object go.
class RubyObject final : public KObject {
 public:
  RubyObject(InRuby& ruby, VALUE object)
      : KObject(language_name, type_name_of(object), traits_of(object)),
        root_(ruby, object),
        owner_(owner_of(object, kind())) {}

  [[nodiscard]] VALUE object() const { return root_.get(); }

  std::optional<Value> get(const Value& key, Access access, Pass pass) override {
    return enter([&](InRuby& ruby) -> std::optional<Value> {
      const bool is_name = access != Access::item && key.is(Value::Type::string) && key.form() == Form::ordinary;
      if (is_name && owner_ == glue().object_owner && has_ordinary_members(object())) {
        auto known = replaces_value(pass) ? nullptr : bound_method(key.as_string());
        if (const auto found = evident_member(ruby, object(), key, known ? known->object() : Qnil)) {
          if (known && *found == known->object()) return known;
          return member_from(ruby, *found, key, pass);
        }
      }
      return member_from(ruby, ask(ruby, rb_intern("get"), key, access), key, pass);
    });
  }

  void set(const Value& key, const Value& value, Access access) override {
    enter([&](InRuby& ruby) {
      send(ruby, owner_, rb_intern("set"),
           {object(), key_for(ruby, key, access), symbol_of(access), to_ruby(ruby, value)});
    });
  }

  bool has(const Value& key, Access access) override {
    return enter([&](InRuby& ruby) { return RTEST(ask(ruby, rb_intern("has?"), key, access)); });
  }

  bool remove(const Value& key, Access access) override {
    return enter([&](InRuby& ruby) { return RTEST(ask(ruby, rb_intern("remove"), key, access)); });
  }

  std::vector<Value> keys() override {
    return enter([&](InRuby& ruby) { return Exporter(ruby, Pass::copy).items_of(ask(ruby, rb_intern("keys"))); });
  }

  std::vector<std::string> members() override {
    return enter([&](InRuby& ruby) { return names_from(ruby, ask(ruby, rb_intern("members"))); });
  }

  std::size_t size() override {
    if (!is_list_or_map(*this)) return KObject::size();
    return enter(
        [&](InRuby&) -> std::size_t { return kind() == Kind::list ? RARRAY_LEN(object()) : RHASH_SIZE(object()); });
  }

  Value contents() override {
    return enter([&](InRuby& ruby) {
      Exporter exporter(ruby, Pass::live);
      if (kind() == Kind::list) return Value::list(exporter.items_of(object()));
      return Value::map(exporter.entries_of(kind() == Kind::map ? object() : ask(ruby, rb_intern("contents"))));
    });
  }

  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override {
    if (kind() != Kind::list) return KObject::splice(start, count, items);
    return enter([&](InRuby& ruby) { return array_splice(ruby, object(), start, count, items); });
  }

  Value portion(std::int64_t start, std::int64_t count) override {
    if (!is_list_or_map(*this)) return KObject::portion(start, count);
    const auto read = kind() == Kind::list ? array_portion : hash_portion;
    return enter([&](InRuby& ruby) { return read(ruby, object(), start, count); });
  }

  bool splice_if(const ListEdit& edit) override {
    if (kind() != Kind::list) return KObject::splice_if(edit);
    return enter([&](InRuby& ruby) { return array_splice_if(ruby, object(), edit); });
  }

  bool edit_if(std::span<const KeyEdit> edits) override {
    if (kind() != Kind::map || !traits().plain) return KObject::edit_if(edits);
    return enter([&](InRuby& ruby) { return hash_edit_if(ruby, object(), edits); });
  }

  Value pass(Pass mode) override {
    return enter([&](InRuby& ruby) { return from_ruby(ruby, object(), mode); });
  }

  Value call(const Call& call) override {
    if (kind() != Kind::function && !traits().callable) return KObject::call(call);
    return enter([&](InRuby& ruby) {
      return call_fitted(ruby, object(), traits().is_class ? rb_intern("new") : rb_intern("call"), call);
    });
  }

  Value construct(const Call& call) override {
    if (kind() != Kind::function) return KObject::construct(call);
    if (!traits().is_class || !call.receiver) return this->call(call);
    return enter([&](InRuby& ruby) {
      const VALUE maker = send(ruby, glue().counterpart, rb_intern("maker"), {object(), to_ruby(ruby, call.receiver)});
      return call_fitted(ruby, maker, rb_intern("new"), call);
    });
  }

  std::optional<Value> operate(const Operation& operation) override {
    return enter([&](InRuby& ruby) {
      const VALUE name = symbol_named(name_of(operation.what));
      const VALUE result = send(ruby, glue().operators, rb_intern("apply"),
                                {object(), name, to_ruby(ruby, operation.operand), boolean(operation.reflected)});
      if (operation.what == Operator::base_member) return found_in_ruby(ruby, result, Pass::live);
      return found_in_ruby(ruby, result, Pass::copy);
    });
  }

  std::string display() override { return pass(Pass::display).as_string(); }

  Ref iterate() override {
    if (!traits().iterable) return KObject::iterate();
    return enter([&](InRuby& ruby) { return wrap(ruby, send(ruby, glue().iteration, rb_intern("over"), {object()})); });
  }

  std::optional<Value> next(Pass pass) override {
    if (!traits().iterator) return KObject::next(pass);
    return enter([&](InRuby& ruby) {
      return found_in_ruby(ruby, send(ruby, glue().iteration, rb_intern("advance"), {object()}), pass);
    });
  }

  void close() override {
    enter([&](InRuby& ruby) { send(ruby, glue().iteration, rb_intern("close"), {object()}); });
  }

  void hook(const std::string& key) override { tell_hooks("hook", key); }
  void unhook(const std::string& key) override { tell_hooks("unhook", key); }

 private:
  VALUE ask(InRuby& ruby, ID question) const { return send(ruby, owner_, question, {object()}); }

  VALUE ask(InRuby& ruby, ID question, const Value& key, Access access) const {
    return send(ruby, owner_, question, {object(), key_for(ruby, key, access), symbol_of(access)});
  }

  /// A tuple is several keys, except to a Hash.
  VALUE key_for(InRuby& ruby, const Value& key, Access access) const {
    const VALUE converted = to_ruby(ruby, key);
    if (key.form() != Form::tuple || access != Access::item || kind() == Kind::map) return converted;
    return send(ruby, glue().tuple_marker, rb_intern("new"), {converted});
  }

  /// Ruby makes a new Method at each read, and readers are to see the same one for as long as they hold it.
  std::optional<Value> member_from(InRuby& ruby, VALUE found, const Value& key, Pass pass) {
    const bool is_bound = RTEST(rb_obj_is_method(found)) || rb_obj_class(found) == glue().missing_method;
    if (!is_bound || replaces_value(pass) || !key.is(Value::Type::string) || exported(ruby, found)) {
      return found_in_ruby(ruby, found, pass);
    }
    if (auto known = bound_method(key.as_string())) {
      if (RTEST(send(ruby, known->object(), rb_intern("=="), {found}))) return known;
    }
    auto method = std::static_pointer_cast<RubyObject>(wrap(ruby, found));
    if (traits().plain || owner_ == glue().names_owner) return method;
    method->methods().receiver = shared_from_this();
    auto& bound = methods().bound;
    std::erase_if(bound, [&](const BoundMethod& old) { return old.second.expired() || old.first == key.as_string(); });
    bound.emplace_back(key.as_string(), method);
    if (has_ordinary_members(object())) keep_for_next_read(ruby, method);
    return method;
  }

  /// The one that the last read of `key` gave, if somebody still holds it.
  [[nodiscard]] std::shared_ptr<RubyObject> bound_method(const std::string& key) const {
    if (!methods_) return nullptr;
    const auto read = std::ranges::find(methods_->bound, key, &BoundMethod::first);
    return read == methods_->bound.end() ? nullptr : read->second.lock();
  }

  /// May jump, as `call_native` may.
  [[gnu::always_inline]] Value call_fitted(InRuby& ruby, VALUE callee, ID method, const Call& call) {
    const std::size_t count = methods().surplus.count_to_pass(ruby, object(), call);
    return from_ruby(ruby, call_native(ruby, callee, method, call, count), call.result);
  }

  void tell_hooks(const char* action, const std::string& key) const {
    enter([&](InRuby& ruby) { send(ruby, glue().hooks, rb_intern(action), {object(), new_text(key)}); },
          Stops::ignored);
  }

  using BoundMethod = std::pair<std::string, std::weak_ptr<RubyObject>>;

  /// What only one that is called, or has its methods read, needs. Guarded by the GVL.
  struct Methods {
    SurplusRule surplus;
    std::vector<BoundMethod> bound;
    /// Of a bound method: keeps the `bound` that lists it.
    Ref receiver;
  };

  Methods& methods() { return methods_ ? *methods_ : *(methods_ = std::make_unique<Methods>()); }

  Root root_;
  VALUE owner_;
  std::unique_ptr<Methods> methods_;
};

template <void (*Announce)(KObject&, const std::string&)>
VALUE announce(InRuby& ruby, VALUE object, VALUE key) {
  if (in_forked_child()) return Qnil;
  const Ref subject = wrap(ruby, object);
  const std::string name(bytes_of(key));
  abroad(ruby, [&] { Announce(*subject, name); });
  return Qnil;
}

}  // namespace

Ref wrap(InRuby& ruby, VALUE object) {
  if (Ref known = exported(ruby, object)) return known;
  Ref wrapper = std::make_shared<RubyObject>(ruby, object);
  note_export(ruby, object, wrapper);
  return wrapper;
}

std::optional<VALUE> unwrap(const KObject& object) {
  if (typeid(object) != typeid(RubyObject)) return std::nullopt;
  return static_cast<const RubyObject&>(object).object();
}

VALUE symbol_of(Access access) {
  static const std::array symbols{symbol_named(access_names[0]), symbol_named(access_names[1]),
                                  symbol_named(access_names[2])};
  return symbols.at(static_cast<std::size_t>(access));
}

Access access_named(VALUE symbol) {
  return static_cast<Access>(std::ranges::find(access_names, bytes_of(rb_sym2str(symbol))) - access_names.begin());
}

void define_announcements() {
  define_native<announce<will_change>>("will_change");
  define_native<announce<did_change>>("did_change");
  define_native<announce<abandon_change>>("abandon_change");
}

}  // namespace koine::ruby
