#include "engines/ruby/proxy.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "engines/common/operators.h"
#include "engines/ruby/calls.h"
#include "engines/ruby/classes.h"
#include "engines/ruby/convert.h"
#include "engines/ruby/memory.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/revision.h"
#include "kobject/text.h"

namespace koine::ruby {
namespace {

constexpr std::size_t least_weight_to_collect = std::size_t{64} << 20;

std::atomic<std::size_t> proxy_count = 0;
/// Of the objects behind all proxies, now and at its lowest since `collect_if_heavy` last collected.
std::size_t total_weight = 0;
std::size_t lowest_weight = 0;

/// An ObjectSpace::WeakMap from a KObject's address to its proxy.
VALUE proxies = Qnil;

/// What a proxy holds. It counts itself, and the memory behind it.
class Foreign {
 public:
  explicit Foreign(Ref object) : object_(std::move(object)) { account(1); }
  Foreign(Foreign&&) = default;
  Foreign& operator=(Foreign&&) = delete;
  ~Foreign() {
    if (object_) account(-1);
  }

  [[nodiscard]] const Ref& object() const { return object_; }

 private:
  void account(ssize_t sign) const {
    proxy_count.fetch_add(sign, std::memory_order_relaxed);
    total_weight += sign * object_->traits().weight;
    lowest_weight = std::min(lowest_weight, total_weight);
  }

  Ref object_;
};

/// Ruby cannot be told of that memory: it would sweep lazily, and take what it frees off what was added meanwhile.
void collect_if_heavy(InRuby& ruby) {
  if (total_weight - lowest_weight < std::max(least_weight_to_collect, lowest_weight)) return;
  lowest_weight = total_weight;
  protect(ruby, [] { return rb_gc_start(); });
}

/// `Array === list` and `Hash === map`, by which libraries tell data apart.
VALUE is_case_of(VALUE klass, VALUE object) {
  if (RTEST(rb_obj_is_kind_of(object, klass))) return Qtrue;
  if (target_of(object) == nullptr) return Qfalse;
  const VALUE live = rb_obj_class(object);
  return boolean((klass == rb_cArray && live == glue().list) || (klass == rb_cHash && live == glue().map));
}

VALUE class_for(const Traits& traits) {
  if (traits.kind == Kind::list) return glue().list;
  if (traits.kind == Kind::map) return glue().map;
  const bool callable = traits.kind == Kind::function || traits.callable;
  if (callable) return traits.iterable ? glue().callable_collection : glue().function;
  if (traits.role == koine::Role::file) return glue().file;
  if (traits.role == koine::Role::decimal || traits.role == koine::Role::fraction) return glue().exact_number;
  if (traits.iterator) return glue().iterator;
  return traits.iterable ? glue().collection : glue().instance;
}

VALUE key_of_proxy(const Ref& object) { return SIZET2NUM(reinterpret_cast<std::size_t>(object.get())); }

/// The caller's frame keeps `proxy`, and so the result, alive.
const Ref& ref_of(VALUE proxy) {
  const Ref* object = target_of(proxy);
  if (object == nullptr) throw Error(Fault::invalid, "expected another language's object");
  return *object;
}

VALUE found_or_missing(InRuby& ruby, const std::optional<Value>& found) {
  return found ? to_ruby(ruby, *found) : glue().missing;
}

/// Runs `question` abroad on the object behind `proxy`.
template <class Question>
auto ask(InRuby& ruby, VALUE proxy, const Question& question) {
  KObject& target = *ref_of(proxy);
  return abroad(ruby, [&] { return question(target); });
}

/// The same, for a question about one key.
template <class Question>
auto ask_about(InRuby& ruby, VALUE proxy, VALUE key, VALUE access, const Question& question) {
  const Value converted = from_ruby(ruby, key, Pass::copy);
  const Access how = access_named(access);
  return ask(ruby, proxy, [&](KObject& target) { return question(target, converted, how); });
}

VALUE get(InRuby& ruby, VALUE proxy, VALUE key, VALUE access) {
  const auto read = [](KObject& target, const Value& at, Access how) { return target.get(at, how, Pass::live); };
  return found_or_missing(ruby, ask_about(ruby, proxy, key, access, read));
}

VALUE set(InRuby& ruby, VALUE proxy, VALUE key, VALUE access, VALUE value) {
  const Value converted = from_ruby(ruby, value, pass_for_storing(*ref_of(proxy)));
  ask_about(ruby, proxy, key, access,
            [&](KObject& target, const Value& at, Access how) { target.set(at, converted, how); });
  return value;
}

VALUE has(InRuby& ruby, VALUE proxy, VALUE key, VALUE access) {
  return boolean(ask_about(ruby, proxy, key, access, std::mem_fn(&KObject::has)));
}

VALUE remove_key(InRuby& ruby, VALUE proxy, VALUE key, VALUE access) {
  return boolean(ask_about(ruby, proxy, key, access, std::mem_fn(&KObject::remove)));
}

VALUE keys(InRuby& ruby, VALUE proxy) { return Importer(ruby).array_of(ask(ruby, proxy, std::mem_fn(&KObject::keys))); }

VALUE members(InRuby& ruby, VALUE proxy) {
  const VALUE names = rb_ary_new();
  for (const std::string& name : ask(ruby, proxy, std::mem_fn(&KObject::members)))
    rb_ary_push(names, to_ruby(ruby, name));
  return names;
}

VALUE size(InRuby& ruby, VALUE proxy) { return SIZET2NUM(ask(ruby, proxy, std::mem_fn(&KObject::size))); }

VALUE contents(InRuby& ruby, VALUE proxy) { return to_ruby(ruby, ask(ruby, proxy, std::mem_fn(&KObject::contents))); }

/// nil, as a start or a count, is the end of the list.
std::int64_t bound(VALUE number) { return RB_FIXNUM_P(number) ? FIX2LONG(number) : KObject::to_end; }

VALUE portion(InRuby& ruby, VALUE proxy, VALUE start, VALUE count) {
  return to_ruby(ruby, ask(ruby, proxy, [&](KObject& target) { return target.portion(bound(start), bound(count)); }));
}

Value contents_of_draft(Exporter& exporter, VALUE draft) {
  if (RB_TYPE_P(draft, T_ARRAY)) return Value::list(exporter.items_of(draft));
  std::vector<Value> pairs;
  for (auto& [key, value] : exporter.entries_of(draft))
    pairs.push_back(Value::list({std::move(key), std::move(value)}));
  return Value::list(std::move(pairs));
}

/// Has the block edit a draft of `part` of the container, until no other edit comes between. Gives its last result.
VALUE edit_atomically(InRuby& ruby, VALUE proxy, VALUE part) {
  const ContinuationBarrier barrier(ruby);
  const Ref& container = ref_of(proxy);
  const Value wanted = from_ruby(ruby, part, Pass::copy);
  const Ref revision = abroad(ruby, [&] { return revise(container, wanted); });
  while (true) {
    // Made twice, since the block may edit a String in place.
    const Value contents = contents_as_container(*container, revision->contents());
    const VALUE seen = to_ruby(ruby, contents);
    const VALUE draft = to_ruby(ruby, contents);
    const VALUE result = protect(ruby, [&] { return rb_yield(draft); });
    Exporter exporter(ruby, pass_for_storing(*container));
    const std::array versions{contents_of_draft(exporter, seen), contents_of_draft(exporter, draft)};
    if (abroad(ruby, [&] { return revision->call({.arguments = versions}).as_boolean(); })) return result;
  }
}

VALUE splice(InRuby& ruby, VALUE proxy, VALUE start, VALUE count, VALUE items) {
  const std::vector<Value> added = Exporter(ruby, pass_for_storing(*ref_of(proxy))).items_of(items);
  const auto edit = [&](KObject& list) { return list.splice(bound(start), bound(count), added); };
  return Importer(ruby).array_of(ask(ruby, proxy, edit));
}

VALUE copy(InRuby& ruby, VALUE proxy) {
  return to_ruby(ruby, ask(ruby, proxy, [](KObject& target) { return expand(target.shared_from_this(), Pass::deep); }));
}

VALUE operate(InRuby& ruby, VALUE proxy, VALUE name, VALUE operand, VALUE reflected) {
  const Operation operation{.what = operator_named(bytes_of(rb_sym2str(name))),
                            .operand = from_ruby(ruby, operand, Pass::copy),
                            .reflected = RTEST(reflected)};
  return found_or_missing(ruby, ask(ruby, proxy, [&](KObject& target) { return target.operate(operation); }));
}

VALUE display(InRuby& ruby, VALUE proxy) {
  return new_text(scrub_utf8(ask(ruby, proxy, std::mem_fn(&KObject::display))));
}

VALUE iterate(InRuby& ruby, VALUE proxy) { return to_ruby(ruby, ask(ruby, proxy, std::mem_fn(&KObject::iterate))); }

VALUE next(InRuby& ruby, VALUE proxy) {
  return found_or_missing(ruby, ask(ruby, proxy, [](KObject& iterator) { return iterator.next(Pass::copy); }));
}

VALUE close_iterator(InRuby& ruby, VALUE proxy) {
  ask(ruby, proxy, std::mem_fn(&KObject::close));
  return Qnil;
}

VALUE is_plain(InRuby& /*ruby*/, VALUE proxy) { return boolean(ref_of(proxy)->traits().plain); }

VALUE is_class(InRuby& /*ruby*/, VALUE proxy) { return boolean(ref_of(proxy)->traits().is_class); }

VALUE is_function(InRuby& /*ruby*/, VALUE proxy) {
  const Traits& traits = ref_of(proxy)->traits();
  return boolean(traits.kind == Kind::function && !traits.is_class);
}

VALUE role_name(InRuby& /*ruby*/, VALUE proxy) {
  // In the order of the enumeration.
  static constexpr std::array names{"none", "path", "file", "socket", "decimal", "fraction", "error_class", "literal"};
  return ID2SYM(rb_intern_const(names.at(static_cast<std::size_t>(ref_of(proxy)->traits().role))));
}

VALUE owner_language(InRuby& /*ruby*/, VALUE proxy) { return new_text(ref_of(proxy)->language()); }

VALUE owner_type(InRuby& /*ruby*/, VALUE proxy) { return new_text(scrub_utf8(ref_of(proxy)->type_name())); }

/// Calls a function whose result is to stay live.
VALUE call_live(InRuby& ruby, VALUE function, VALUE arguments) {
  const std::vector<Value> given = Exporter(ruby, Pass::live).items_of(arguments);
  const auto call = [&](KObject& target) { return target.call({.arguments = given, .result = Pass::live}); };
  return to_ruby(ruby, ask(ruby, function, call));
}

/// Makes `half`, an instance of a script's subclass, the proxy of what `stand_in` was the proxy of.
VALUE adopt(InRuby& ruby, VALUE half, VALUE stand_in) {
  const VALUE key = key_of_proxy(ref_of(stand_in));
  protect(ruby, [&] {
    set_stand_in(half, stand_in);
    return Qnil;
  });
  return send(ruby, proxies, rb_intern("[]="), {key, half});
}

VALUE members_of_array(InRuby& /*ruby*/, VALUE array) { return rb_attr_get(array, members_variable()); }

template <Use How>
VALUE use_itself(InRuby& ruby, VALUE self, Arguments arguments) {
  return use_object(ruby, ref_of(self), How, arguments);
}

bool is_setter(std::string_view name) {
  return name.size() > 1 && name.back() == '=' &&
         std::string_view("=<>!]").find(name[name.size() - 2]) == std::string_view::npos;
}

/// `proxy.name`, with any arguments.
VALUE use_member(InRuby& ruby, VALUE self, Arguments arguments) {
  if (arguments.empty() || !RB_SYMBOL_P(arguments[0])) throw Error(Fault::invalid, "expected the name of a member");
  const Value name = from_ruby(ruby, arguments[0], Pass::live);
  if (arguments.size() == 2 && is_setter(name.as_string())) {
    const std::string_view attribute = std::string_view(name.as_string()).substr(0, name.as_string().size() - 1);
    return send(ruby, self, rb_intern("__assign__"), {new_text(attribute), arguments[1]});
  }
  const Ref& target = ref_of(self);
  const auto find = [&]() -> std::optional<Found> {
    const bool is_map = target->kind() == Kind::map;
    std::optional<Value> member;
    if (!is_map || !target->traits().plain) member = target->get(name, Access::member, Pass::live);
    if (!member && is_map) member = target->get(name, Access::item, Pass::live);
    if (!member) return std::nullopt;
    return Found{.value = *std::move(member), .receiver = target};
  };
  if (const auto result = use_foreign(ruby, find, Use::read_or_call, arguments.subspan(1))) return *result;
  return protect(ruby, [&] {
    return rb_funcallv(self, rb_intern("__lacking__"), static_cast<int>(arguments.size()), arguments.data());
  });
}

}  // namespace

VALUE proxy_for(InRuby& ruby, const Ref& object) {
  const VALUE address = key_of_proxy(object);
  if (object->traits().weight > 0) collect_if_heavy(ruby);
  // Ruby may switch threads as the look-up returns, and another may make this very proxy.
  static std::size_t made = 0;
  std::size_t made_before = 0;
  do {
    made_before = made;
    const VALUE known = send(ruby, proxies, rb_intern("[]"), {address});
    if (!NIL_P(known)) return known;
  } while (made != made_before);
  ++made;
  const Traits& traits = object->traits();
  const VALUE plain = Box<Foreign>::make(class_for(traits), Foreign(object));
  const VALUE proxy = traits.is_class ? new_foreign_class(plain, traits) : plain;
  send(ruby, proxies, rb_intern("[]="), {address, proxy});
  return proxy;
}

const Ref* target_of(VALUE object) {
  const Foreign* foreign = Box<Foreign>::open(RB_TYPE_P(object, T_DATA) ? object : stand_in_of(object));
  return foreign == nullptr ? nullptr : &foreign->object();
}

std::size_t count_proxies() { return proxy_count.load(std::memory_order_relaxed); }

void define_proxies() {
  proxies = rb_class_new_instance(0, nullptr, rb_path2class("ObjectSpace::WeakMap"));
  rb_gc_register_mark_object(proxies);

  const VALUE koine = rb_define_module("Koine");
  const VALUE proxy = rb_define_class_under(koine, "Proxy", rb_cObject);
  rb_undef_alloc_func(proxy);
  rb_define_private_method(proxy, "method_missing", variadic<use_member>, -1);
  const VALUE callable = rb_define_module_under(koine, "Callable");
  rb_define_method(callable, "call", variadic<use_itself<Use::call>>, -1);
  rb_define_method(callable, "new", variadic<use_itself<Use::construct>>, -1);

  define_native<get>("get");
  define_native<set>("set");
  define_native<has>("has?");
  define_native<remove_key>("remove");
  define_native<keys>("keys");
  define_native<members>("members");
  define_native<size>("size");
  define_native<contents>("contents");
  define_native<portion>("portion");
  define_native<edit_atomically>("revise");
  define_native<splice>("splice");
  define_native<copy>("copy");
  define_native<operate>("operate");
  define_native<display>("display");
  define_native<iterate>("iterate");
  define_native<next>("next");
  define_native<close_iterator>("close");
  define_native<is_plain>("plain?");
  define_native<is_class>("class?");
  define_native<is_function>("function?");
  define_native<role_name>("role");
  define_native<owner_language>("language");
  define_native<owner_type>("type_name");
  define_native<call_live>("call_live");
  define_native<adopt>("adopt");
  define_native<members_of_array>("named_members");

  rb_ext_ractor_safe(true);
  for (const VALUE klass : {rb_cArray, rb_cHash}) rb_define_singleton_method(klass, "===", is_case_of, 1);
  rb_ext_ractor_safe(false);
}

}  // namespace koine::ruby
