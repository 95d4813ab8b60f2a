#include "engines/php/api.h"

#include "engines/php/convert.h"
#include "engines/php/foreign_file.h"
#include "engines/php/live_array.h"
#include "engines/php/native_file.h"
#include "engines/php/native_object.h"
#include "engines/php/proxy.h"
#include "engines/php/runtime.h"
#include "engines/php/signatures.h"
#include "kobject/bundle.h"

namespace koine::php {
namespace {

zend_class_entry* api_class = nullptr;

void get_api(zend_execute_data*, zval* result) {
  from_script([&](InPhp&) {
    const TopLevel* top_level = TopLevel::current();
    // Not the one proxy of that object, which another language may have passed in as a plain one.
    object_init_ex(result, api_class);
    bind_proxy(Z_OBJ_P(result),
               top_level == nullptr || !top_level->workspace ? options().host->api() : top_level->workspace->api());
  });
}

void get_registry(zend_execute_data*, zval* result) {
  from_script([&](InPhp& php) { proxy_for(php, options().host->registry()).move_to(result); });
}

template <Mark Wanted>
void mark(zend_execute_data* call, zval* result) {
  zval* given = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "z", &given) != SUCCESS) return;
  from_script([&](InPhp& php) {
    Owned value = Owned::share(given);
    const bool is_array = value.type() == IS_ARRAY;
    if (Wanted == Mark::pinned && is_date(value.get())) {
      return marked_proxy(php, wrap(php, value.get()), Wanted).move_to(result);
    }
    // A variable stays tied to the array, so that the script sees the edits of other languages.
    if (is_array) {
      Z_TRY_ADDREF_P(given);
      value = Owned::adopt(*given);
    }
    const Value live = is_array ? Value(live_array(php, std::move(value))) : from_php(php, value.get(), Pass::live);
    const Kind kind = live.is(Value::Type::object) ? live.as_object()->kind() : Kind::object;
    const bool is_container = kind == Kind::list || kind == Kind::map;
    if (Wanted == Mark::pinned && !is_container) return Owned::share(given).move_to(result);
    if (Wanted == Mark::block && (!live.is(Value::Type::object) || is_container)) {
      throw Error(Fault::invalid, "koine()->block takes a closure");
    }
    if (Wanted == Mark::keywords && kind != Kind::map && (!is_array || zend_is_true(given) != 0)) {
      throw Error(Fault::invalid, "koine()->kwargs takes an array with names as keys");
    }
    marked_proxy(php, live.as_object(), Wanted).move_to(result);
  });
}

void get_stream(zend_execute_data* call, zval* result) {
  zval* file = nullptr;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "z", &file) != SUCCESS) return;
  from_script([&](InPhp& php) {
    if (Z_TYPE_P(file) == IS_RESOURCE && role_of(file) == Role::file) return Owned::share(file).move_to(result);
    if (Z_TYPE_P(file) != IS_OBJECT || as_proxy(Z_OBJ_P(file)) == nullptr) {
      throw Error(Fault::invalid, "koine()->stream takes a file of another language");
    }
    stream_for(php, Z_OBJ_P(file)).move_to(result);
  });
}

void show(zend_execute_data* call, zval*) {
  zval* values = nullptr;
  std::uint32_t count = 0;
  if (zend_parse_parameters(ZEND_CALL_NUM_ARGS(call), "*", &values, &count) != SUCCESS) return;
  from_script([&](InPhp& php) {
    for (zval& value : std::span(values, count)) {
      const Value bundle = from_php(php, &value, Pass::bundle);
      abroad(php, [&] { display_output(wait_for(bundle, Pass::bundle)); });
    }
  });
}

}  // namespace

void register_api() {
  static const std::array methods{
      declare("ref", mark<Mark::pinned>, {{.name = "value", .sending = ZEND_SEND_PREFER_REF}}),
      declare("kwargs", mark<Mark::keywords>, {{"map"}}),
      declare("block", mark<Mark::block>, {{"function"}}),
      declare("stream", get_stream, {{"file"}}),
      declare("display", show, {{.name = "values", .is_variadic = true}}),
      zend_function_entry{}};
  zend_class_entry entry;
  INIT_CLASS_ENTRY(entry, "Koine\\Api", methods.data());
  api_class = zend_register_internal_class_ex(&entry, proxy_class());
  api_class->ce_flags |= ZEND_ACC_FINAL;

  static const std::array functions{declare("koine", get_api), declare("shared", get_registry), zend_function_entry{}};
  zend_register_functions(nullptr, functions.data(), nullptr, MODULE_PERSISTENT);
}

}  // namespace koine::php
