// Values on their way out of PHP.
#include <algorithm>

#include "engines/php/convert.h"
#include "engines/php/counterpart.h"
#include "engines/php/foreign_error.h"
#include "engines/php/live_array.h"
#include "engines/php/native_object.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"
#include "kobject/bundle.h"
#include "kobject/text.h"

extern "C" {
#include <zend_smart_str.h>
#include <ext/standard/html.h>
#include <ext/standard/php_var.h>
}

namespace koine::php {
namespace {

bool is_utf8(std::string_view bytes) {
  std::size_t at = std::ranges::find_if(bytes, [](char byte) { return (byte & 0x80) != 0; }) - bytes.begin();
  zend_result status = SUCCESS;
  while (at < bytes.size() && status == SUCCESS) {
    php_next_utf8_char(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), &at, &status);
  }
  return status == SUCCESS;
}

class Exporter {
 public:
  Exporter(InPhp& php, Pass pass) : php_(php), copier_(pass) {}

  Value value_of(zval* slot) {
    zval* value = slot;
    ZVAL_DEREF(value);
    switch (Z_TYPE_P(value)) {
      case IS_FALSE:
      case IS_TRUE:
        return Z_TYPE_P(value) == IS_TRUE;
      case IS_LONG:
        return Z_LVAL_P(value);
      case IS_DOUBLE:
        return Z_DVAL_P(value);
      case IS_STRING:
        copier_.charge(Z_STRLEN_P(value));
        return from_string(Z_STR_P(value));
      case IS_ARRAY:
        return copier_.copies_plain_data() ? copy_of(slot, Z_ARRVAL_P(value)) : live_array(php_, Owned::share(value));
      case IS_OBJECT:
        return object_of(value);
      case IS_RESOURCE:
        return wrap(php_, value);
      default:
        return {};
    }
  }

 private:
  Value object_of(zval* value) {
    zend_object* const object = Z_OBJ_P(value);
    if (const Proxy* proxy = as_proxy(object)) {
      const Ref& target = proxy->bound();
      // A literal runs no script, so asking it needs no step abroad.
      if (target->traits().role == Role::literal) return target->pass(Pass::copy);
      return proxy->mark == Mark::pinned ? Value::pinned(target) : target;
    }
    if (Ref function = function_behind(value)) return function;
    if (instanceof_function(object->ce, error_proxy_class())) return thrown_value_of(object);
    if (!is_date(value) || is_counterpart(object->ce)) return wrap(php_, value);
    const Owned date = Owned::share(value);
    const Owned parts = call_glue(php_, "split_date", {&date});
    return Instant{.seconds = Z_LVAL_P(zend_hash_index_find(parts.table(), 0)),
                   .nanoseconds = static_cast<std::uint32_t>(Z_LVAL_P(zend_hash_index_find(parts.table(), 1)))};
  }

  /// Arrays are values, so two that share storage must become two containers: only a PHP reference makes them one.
  /// Nobody edits what goes on the wire, so there they may stay shared.
  std::uintptr_t identity_of(const zval* slot, const HashTable* table) const {
    if (Z_ISREF_P(slot)) return reinterpret_cast<std::uintptr_t>(Z_REF_P(slot));
    const bool may_share = copier_.pass() == Pass::wire && GC_REFCOUNT(table) > 1 && table->nNumOfElements > 0;
    return may_share ? reinterpret_cast<std::uintptr_t>(table) : Copier::unshared;
  }

  Value copy_of(zval* slot, HashTable* table) {
    const std::uintptr_t identity = identity_of(slot, table);
    if (auto known = copier_.recall(identity)) return *known;
    if (copier_.must_stay_live(identity)) return Value::pinned(live_array(php_, Owned::share(slot)));
    count(zend_hash_num_elements(table));
    const bool is_list = kind_of(table) == Kind::list;
    Value copy = is_list ? Value::list() : Value::map();
    copier_.open_in_place(identity, copy);
    if (is_list) copy.as_list().items.reserve(zend_hash_num_elements(table));
    for_each(table, [&](zend_string* name, zend_long index, zval* item) {
      if (is_list) {
        copy.as_list().items.push_back(value_of(item));
      } else {
        copy.as_map().entries.emplace_back(from_key(name, index), value_of(item));
      }
    });
    copier_.close(identity);
    return copy;
  }

  /// A few arrays that share storage can stand for more items than memory holds.
  void count(std::size_t items) {
    const std::size_t most = most_copied_items();
    items_ += items;
    if (items_ > most) throw Error::past_limit("number of items copied out of PHP", most, "max-result-bytes, over 8");
    copier_.charge(items);
  }

  InPhp& php_;
  Copier copier_;
  std::size_t items_ = 0;
};

Value bundle_from_php(InPhp& php, zval* value) {
  if (Z_TYPE_P(value) <= IS_NULL) return {};
  std::string text = display(php, value);
  if (Z_TYPE_P(value) != IS_OBJECT) return plain_bundle(std::move(text));
  static constexpr auto methods = std::to_array<DisplayMethod>({{"toHtml", "text/html"}});
  const Ref object = wrap(php, value);
  return abroad(php, [&] { return bundle_of(*object, std::move(text), {.methods = methods}); });
}

std::span<zval> positional_of(zend_execute_data* call) { return {ZEND_CALL_ARG(call, 1), ZEND_CALL_NUM_ARGS(call)}; }

HashTable* named_of(zend_execute_data* call) {
  return (ZEND_CALL_INFO(call) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) != 0 ? call->extra_named_params : nullptr;
}

}  // namespace

Value from_string(const zend_string* text) {
  return is_utf8(view(text)) ? Value(view(text)) : Bytes{std::string(view(text))};
}

Value from_php(InPhp& php, zval* value, Pass pass) {
  if (!replaces_value(pass)) return Exporter(php, pass).value_of(value);
  ZVAL_DEREF(value);
  if (const Proxy* proxy = Z_TYPE_P(value) == IS_OBJECT ? as_proxy(Z_OBJ_P(value)) : nullptr) {
    return abroad(php, [&, target = proxy->bound()] { return pass_on(target, pass); });
  }
  if (pass == Pass::bundle) return bundle_from_php(php, value);
  return pass == Pass::discard ? Value() : display(php, value);
}

std::string display(InPhp& php, zval* value) {
  Owned text;
  if (Z_TYPE_P(value) == IS_ARRAY || Z_TYPE_P(value) == IS_OBJECT || Z_TYPE_P(value) == IS_RESOURCE) {
    text = Owned::adopt(zend_print_zval_r_to_str(value, 0));
  } else {
    smart_str exported{};
    php_var_export_ex(value, 1, &exported);
    text = Owned::adopt(smart_str_extract(&exported));
  }
  php.check();
  const std::string_view shown = view(text.string());
  return scrub_utf8(shown.substr(0, shown.find_last_not_of('\n') + 1));
}

OutgoingCall::OutgoingCall(InPhp& php, const KObject& callee, zend_execute_data* call)
    : OutgoingCall(php, callee, positional_of(call), named_of(call)) {}

OutgoingCall::OutgoingCall(InPhp& php, const KObject& callee, std::span<zval> positional, HashTable* named)
    : CallArguments(positional.size()) {
  // PHP's own functions ignore surplus arguments, so its libraries give a callback all that it might want.
  drops_surplus = true;
  Exporter exporter(php, pass_for_calling(callee));
  const auto take = [&](zend_string* name, zend_long, zval* argument) {
    const Proxy* proxy = Z_TYPE_P(argument) == IS_OBJECT ? as_proxy(Z_OBJ_P(argument)) : nullptr;
    if (name != nullptr) {
      keywords.emplace_back(scrub_utf8(view(name)), exporter.value_of(argument));
    } else if (proxy != nullptr && proxy->mark == Mark::block) {
      block = proxy->bound();
    } else if (proxy != nullptr && proxy->mark == Mark::keywords) {
      const Value map = abroad(php, [target = proxy->bound()] { return expand(target->pass(Pass::copy), Pass::copy); });
      if (map.is(Value::Type::map)) std::ranges::copy(map.as_map().entries, std::back_inserter(keywords));
    } else {
      add(exporter.value_of(argument));
    }
  };
  for (zval& argument : positional) take(nullptr, 0, &argument);
  if (named != nullptr) for_each(named, take);
  if (!has_only_string_keys(keywords)) throw Error(Fault::invalid, "the names of keyword arguments must be strings");
}

}  // namespace koine::php
