#include "engines/php/errors.h"

#include <zend_builtin_functions.h>
#include <ext/spl/spl_exceptions.h>

#include "engines/php/convert.h"
#include "engines/php/foreign_error.h"
#include "engines/php/heirs.h"
#include "engines/php/native_object.h"
#include "engines/php/process.h"
#include "engines/php/runtime.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

constexpr std::size_t most_frames = 256;

Owned property(zend_object* thrown, std::string_view name) {
  zend_class_entry* const declarer = zend_get_exception_base(thrown);
  Owned computed;
  return Owned::share(zend_read_property(declarer, thrown, name.data(), name.size(), true, computed.get()));
}

std::string text_of(const zval* value) {
  return value != nullptr && Z_TYPE_P(value) == IS_STRING ? scrub_utf8(view(Z_STR_P(value))) : "";
}

int line_of(const zval* value) {
  return value != nullptr && Z_TYPE_P(value) == IS_LONG ? static_cast<int>(Z_LVAL_P(value)) : 0;
}

/// A row of a PHP trace names a function, and the place in the next one out from which it was called.
std::vector<Frame> frames_of(const Owned& trace, std::string file, int line) {
  std::vector<Frame> frames;
  const auto add = [&](std::string function) {
    if (file.empty() || file.starts_with(options().glue.native())) return;
    frames.push_back({std::string(language), file, line, std::move(function)});
  };
  if (trace.type() != IS_ARRAY) return frames;
  bool called_from_outside = false;
  for_each(trace.table(), [&](zend_string*, zend_long index, zval* row) {
    if (Z_TYPE_P(row) != IS_ARRAY || frames.size() >= most_frames) return;
    const auto field = [&](std::string_view name) {
      return zend_hash_str_find(Z_ARRVAL_P(row), name.data(), name.size());
    };
    std::string type = text_of(field("class"));
    // An anonymous class's name goes on after a NUL.
    type.resize(std::min(type.size(), type.find('\0')));
    const std::string function = text_of(field("function"));
    const zend_class_entry* owner = type.empty() ? nullptr : find_class(type);
    const zend_function* known = type.empty() ? find_function(function) : nullptr;
    // What a built-in function throws is placed at its call. A bare name is built in, and in no table.
    const bool is_built_in = type.empty() ? (known == nullptr || known->type == ZEND_INTERNAL_FUNCTION)
                                          : (owner != nullptr && owner->type == ZEND_INTERNAL_CLASS);
    const bool at_its_call = line_of(field("line")) == line && text_of(field("file")) == file;
    if (index > 0 || !is_built_in || !at_its_call || function.ends_with('}')) {
      add(type.empty() ? function : type + text_of(field("type")) + function);
    }
    file = text_of(field("file"));
    line = line_of(field("line"));
    called_from_outside = file.empty();
  });
  if (!called_from_outside) add("{main}");
  return frames;
}

std::vector<Frame> frames_of(zend_object* thrown) {
  return frames_of(property(thrown, "trace"), text_of(property(thrown, "file").get()),
                   line_of(property(thrown, "line").get()));
}

std::vector<Frame> running_frames() {
  Owned trace;
  zend_fetch_debug_backtrace(trace.get(), 0, DEBUG_BACKTRACE_IGNORE_ARGS, most_frames);
  const zend_string* const file = zend_get_executed_filename_ex();
  return frames_of(trace, file == nullptr ? "" : scrub_utf8(view(file)), static_cast<int>(zend_get_executed_lineno()));
}

Error error_of(InPhp& php, const Owned& thrown, int depth) {
  zend_object* const object = thrown.object();
  if (const auto origin = origin_of(object)) return origin->through(frames_of(object));
  ErrorDetail detail{.message = text_of(property(object, "message").get()),
                     .language = std::string(language),
                     .type = scrub_utf8(name_of(object->ce)),
                     .stack = frames_of(object),
                     .thrown = TopLevel::current() == nullptr ? Value() : wrap(php, thrown.get())};
  if (const Owned cause = property(object, "previous"); cause.type() == IS_OBJECT && depth < most_causes) {
    detail.cause = error_of(php, cause, depth + 1).shared_detail();
  }
  return Error(std::move(detail));
}

zend_class_entry* class_for(Fault refusal) {
  switch (refusal) {
    case Fault::not_found:
      return spl_ce_OutOfBoundsException;
    case Fault::out_of_range:
      return spl_ce_OutOfRangeException;
    case Fault::invalid:
      return zend_ce_type_error;
    case Fault::conversion:
      return zend_ce_value_error;
    case Fault::limit:
      return spl_ce_OverflowException;
    case Fault::stack_overflow:
      return zend_ce_error;
    default:
      return spl_ce_RuntimeException;
  }
}

Owned make_exception(zend_class_entry* type, std::string_view message) {
  Owned made;
  object_init_ex(made.get(), type);
  zend_update_property(zend_get_exception_base(made.object()), made.object(), ZEND_STRL("message"),
                       Owned::text(message).get());
  return made;
}

bool ends_script(const zend_object* thrown) { return zend_is_unwind_exit(thrown) || zend_is_graceful_exit(thrown); }

void throw_object(Owned thrown) { zend_throw_exception_internal(Z_OBJ(thrown.release())); }

/// Empty where it is no exception of PHP's.
Owned own_exception(InPhp& php, const Value& thrown) {
  const auto* own = thrown.is(Value::Type::object) ? dynamic_cast<NativeObject*>(thrown.as_object().get()) : nullptr;
  Owned original = own != nullptr && !own->top_level()->is_lost() ? to_php(php, thrown) : half_in_php(php, thrown);
  const bool is_throwable =
      original.type() == IS_OBJECT && instanceof_function(original.object()->ce, zend_ce_throwable);
  return is_throwable ? std::move(original) : Owned();
}

void raise_script_error(InPhp& php, const Error& error) {
  Owned original = own_exception(php, error.detail().thrown);
  if (!original) return throw_object(make_foreign_error(php, error));
  // The exception's own trace ends where it first left PHP, so the frames since then are kept beside it.
  php.returning = {Owned::share(original.get()), error.through(running_frames())};
  throw_object(std::move(original));
}

Owned take_pending() {
  Owned thrown = Owned::share(EG(exception));
  zend_clear_exception();
  return thrown;
}

/// Empty for all but a CompileError that stands for a fatal error.
std::optional<int> fatal_type_of(zend_object* thrown) {
  const auto code = thrown->ce == zend_ce_compile_error ? zval_get_long(property(thrown, "code").get()) : 0;
  return code == 0 ? std::nullopt : std::optional(static_cast<int>(code));
}

void note_as_fatal(Owned thrown) {
  zend_object* const object = thrown.object();
  const int usual = object->ce == zend_ce_parse_error     ? E_PARSE
                    : object->ce == zend_ce_compile_error ? E_COMPILE_ERROR
                                                          : E_ERROR;
  const int type = fatal_type_of(object).value_or(usual | E_DONT_BAIL);
  const Owned shown =
      Owned::adopt(zval_get_string(usual == E_ERROR ? thrown.get() : property(object, "message").get()));
  const Owned message =
      Owned::adopt(zend_strpprintf(0, usual == E_ERROR ? "Uncaught %s\n  thrown" : "%s", ZSTR_VAL(shown.string())));
  note_last_error(type, message.string(), Owned::text(text_of(property(object, "file").get())).string(),
                  line_of(property(object, "line").get()));
  if (EG(exception) == nullptr) throw_object(std::move(thrown));
}

}  // namespace

Owned exception_for(InPhp& php, const Value& thrown) {
  Owned original = own_exception(php, thrown);
  return original ? std::move(original) : make_foreign_error(php, error_for_throwing(php, thrown));
}

Error take_exception(InPhp& php) {
  const Owned thrown = take_pending();
  for (const InPhp::Passing* known : {&php.returning, &php.ending}) {
    if (known->thrown && known->thrown.object() == thrown.object()) return *known->error;
  }
  if (ends_script(thrown.object())) return Error::exit(std::exchange(EG(exit_status), 0));
  return error_of(php, thrown, 0);
}

void handle_uncaught(InPhp&) {
  if (ends_script(EG(exception))) return;
  if (!Z_ISUNDEF(EG(user_exception_handler)) && !fatal_type_of(EG(exception))) {
    const Owned handler = Owned::share(&EG(user_exception_handler));
    const Owned thrown = take_pending();
    const Owned unused;
    call_user_function(nullptr, nullptr, handler.get(), unused.get(), 1, thrown.get());
  }
  if (EG(exception) != nullptr && !ends_script(EG(exception)) && serves_one_program()) note_as_fatal(take_pending());
}

void note_last_error(int type, zend_string* message, zend_string* file, int line) {
  for (const auto& [slot, text] :
       {std::pair(&PG(last_error_message), message), std::pair(&PG(last_error_file), file)}) {
    if (zend_string* old = std::exchange(*slot, zend_string_copy(text))) zend_string_release(old);
  }
  PG(last_error_type) = type & E_ALL;
  PG(last_error_lineno) = line;
  if ((type & E_DONT_BAIL) == 0) zend_objects_store_mark_destructed(&EG(objects_store));
}

void end_script(InPhp& php, const Error& error, Cleanup finally_blocks) {
  if (EG(exception) != nullptr && zend_is_unwind_exit(EG(exception))) return;
  if (EG(exception) != nullptr) zend_clear_exception();
  Owned ending = Owned::adopt(finally_blocks == Cleanup::run ? zend_create_graceful_exit() : zend_create_unwind_exit());
  php.ending = {Owned::share(ending.get()), error};
  throw_object(std::move(ending));
}

void raise(InPhp& php, const Error& error) {
  if (error.is_stop() || error.fault() == Fault::exit || error.fault() == Fault::unwind) {
    const ActivityFrame* activity_frame = ActivityFrame::current();
    const bool is_late = activity_frame != nullptr && activity_frame->urgency() == Urgency::insistent;
    return end_script(php, error, is_late ? Cleanup::skip : Cleanup::run);
  }
  if (EG(exception) != nullptr && ends_script(EG(exception))) return;
  if (error.fault() != Fault::script) return throw_object(make_exception(class_for(error.fault()), error.what()));
  try {
    raise_script_error(php, error);
  } catch (...) {
    raise(php, current_error());
  }
}

}  // namespace koine::php
