#include "engines/ruby/errors.h"

#include <algorithm>
#include <array>

#include "engines/ruby/convert.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/runtime.h"
#include "engines/ruby/threads.h"
#include "kobject/text.h"

namespace koine::ruby {
namespace {

/// Past this, a trace gains no frames. Each crossing costs time in proportion to the whole stack.
constexpr std::size_t most_frames = 400;

/// What an exception remembers of its way through other languages.
using ErrorOrigin = Box<Error>;

struct Refusal {
  Fault fault;
  const char* name;
  const VALUE* exception_class;
};

constexpr std::array refusals{
    Refusal{Fault::not_found, "not_found", &rb_eKeyError},
    Refusal{Fault::out_of_range, "out_of_range", &rb_eIndexError},
    Refusal{Fault::invalid, "invalid", &rb_eTypeError},
    Refusal{Fault::conversion, "conversion", &rb_eTypeError},
    Refusal{Fault::limit, "limit", &rb_eRangeError},
    Refusal{Fault::stack_overflow, "stack_overflow", &rb_eSysStackError},
    Refusal{Fault::denied, "denied", &rb_eRuntimeError},
    Refusal{Fault::test_failed, "test_failed", &rb_eRuntimeError},
    Refusal{Fault::unavailable, "unavailable", &rb_eIOError},
};

std::string text_at(VALUE row, long index) { return scrub_utf8(bytes_of(RARRAY_AREF(row, index))); }

VALUE message_of(const ErrorDetail& detail) { return new_text(scrub_utf8(detail.message)); }

VALUE with_origin(InRuby& ruby, VALUE exception, const Error& error, bool been_raised) {
  const bool wants_frames = been_raised && error.detail().stack.size() < most_frames;
  return send(ruby, glue().errors, rb_intern("remember"),
              {exception, ErrorOrigin::make(opaque_class(), error), boolean(wants_frames)});
}

std::vector<Frame> frames_of(InRuby& ruby, VALUE exception, std::size_t known, bool escaping) {
  std::vector<Frame> frames;
  if (known >= most_frames) return frames;
  const bool nested = escaping && ruby.thread().call_abroad != nullptr;
  VALUE rows =
      send(ruby, glue().errors, rb_intern("frames"), {exception, boolean(nested), SIZET2NUM(most_frames - known)});
  for (long index = 0; index < RARRAY_LEN(rows); ++index) {
    const VALUE row = RARRAY_AREF(rows, index);
    frames.push_back({.language = std::string(language_name),
                      .file = text_at(row, 0),
                      .line = FIX2INT(RARRAY_AREF(row, 1)),
                      .function = text_at(row, 2)});
  }
  RB_GC_GUARD(rows);
  return frames;
}

Error script_error_from(InRuby& ruby, VALUE exception, int depth) {
  const Error* const found = ErrorOrigin::open(send(ruby, glue().errors, rb_intern("origin"), {exception}));
  const std::optional<Error> origin = found == nullptr ? std::nullopt : std::optional(*found);
  if (origin && origin->fault() != Fault::script) return *origin;
  ErrorDetail detail = origin ? origin->detail() : ErrorDetail{};
  // The origin of an exception of this Ruby's own leaves it out. One from another process's Ruby is foreign.
  if (!origin || (detail.language == language_name && detail.thrown.is_null())) {
    VALUE facts = send(ruby, glue().errors, rb_intern("describe"), {exception});
    detail.language = language_name;
    detail.type = text_at(facts, 0);
    detail.message = text_at(facts, 1);
    detail.incomplete = RTEST(RARRAY_AREF(facts, 2));
    detail.thrown = wrap(ruby, exception);
    const VALUE cause = RARRAY_AREF(facts, 3);
    if (!NIL_P(cause) && depth < most_causes) detail.cause = script_error_from(ruby, cause, depth + 1).shared_detail();
    RB_GC_GUARD(facts);
  }
  std::ranges::move(frames_of(ruby, exception, detail.stack.size(), depth == 0), std::back_inserter(detail.stack));
  return Error(std::move(detail));
}

std::optional<VALUE> own_exception(const Value& thrown) {
  const auto own = thrown.is(Value::Type::object) ? unwrap(*thrown.as_object()) : std::nullopt;
  return own && RTEST(rb_obj_is_kind_of(*own, rb_eException)) ? own : std::nullopt;
}

VALUE thrown_value(InRuby& ruby, const Value& thrown) {
  // Its message still tells of a thrown string that Ruby cannot hold.
  if (thrown.is(Value::Type::string)) return new_text(scrub_utf8(thrown.as_string()));
  return to_ruby(ruby, thrown);
}

VALUE script_exception_for(InRuby& ruby, const Error& error, int depth) {
  const ErrorDetail& detail = error.detail();
  if (const auto own = own_exception(detail.thrown)) {
    // An origin that kept its own exception rooted would never be collected.
    ErrorDetail rootless = detail;
    rootless.language = language_name;
    rootless.thrown = {};
    return depth > 0 ? *own : with_origin(ruby, *own, Error(std::move(rootless)), true);
  }
  const VALUE exception = send(ruby, glue().errors, rb_intern("foreign"),
                               {message_of(detail), new_text(detail.language), new_text(scrub_utf8(detail.type)),
                                thrown_value(ruby, detail.thrown)});
  if (detail.cause && depth < most_causes) {
    rb_ivar_set(exception, rb_intern("cause"), script_exception_for(ruby, Error(detail.cause), depth + 1));
  }
  return with_origin(ruby, exception, error, false);
}

VALUE new_exception(InRuby& ruby, VALUE klass, VALUE argument) {
  return send(ruby, klass, rb_intern("new"), {argument});
}

/// The Error of a refusal that the glue makes on an owner's behalf.
VALUE refusal_origin(InRuby& /*ruby*/, VALUE name, VALUE message) {
  const std::string_view wanted = bytes_of(rb_sym2str(name));
  const auto* const refusal = std::ranges::find(refusals, wanted, &Refusal::name);
  return ErrorOrigin::make(opaque_class(), Error(refusal->fault, scrub_utf8(bytes_of(message))));
}

/// The Error of a foreign object that Ruby throws.
VALUE thrown_origin(InRuby& ruby, VALUE message, VALUE language, VALUE type, VALUE thrown) {
  return ErrorOrigin::make(opaque_class(), Error({.message = scrub_utf8(bytes_of(message)),
                                                  .language = std::string(bytes_of(language)),
                                                  .type = std::string(bytes_of(type)),
                                                  .thrown = from_ruby(ruby, thrown, Pass::live)}));
}

/// A name without an @ is hidden from scripts.
ID origin_mark() { return rb_intern("koine_origin"); }
VALUE keep_origin(InRuby& /*ruby*/, VALUE exception, VALUE origin) {
  return rb_ivar_set(exception, origin_mark(), origin);
}
VALUE kept_origin(InRuby& /*ruby*/, VALUE exception) { return rb_attr_get(exception, origin_mark()); }

VALUE exit_origin(InRuby& /*ruby*/, VALUE status) {
  return ErrorOrigin::make(opaque_class(), Error::exit(FIX2INT(status)));
}

}  // namespace

Error error_from(InRuby& ruby, VALUE exception) {
  if (RTEST(rb_obj_is_kind_of(exception, rb_eSystemExit))) {
    const VALUE status = send(ruby, exception, rb_intern("status"));
    return Error::exit(RB_FIXNUM_P(status) ? static_cast<int>(FIX2LONG(status)) : 1);
  }
  if (ruby.thread().is_main && ruby.thread().depth == 1 && RTEST(rb_obj_is_kind_of(exception, rb_eSignal))) {
    send(ruby, glue().own_signals, rb_intern("uncaught"), {exception});
  }
  if (ruby.thread().call_abroad != nullptr && RTEST(send(ruby, glue().errors, rb_intern("unwinds?"), {exception}))) {
    return Error(
        {.fault = Fault::unwind, .message = "a Ruby timeout is passing through", .thrown = wrap(ruby, exception)});
  }
  return script_error_from(ruby, exception, 0);
}

Error unreadable_error(VALUE exception) {
  return Error({.message = "the exception raised another while it was being read",
                .language = std::string(language_name),
                .type = rb_obj_classname(exception)});
}

VALUE exception_for(InRuby& ruby, const Error& error) {
  const ErrorDetail& detail = error.detail();
  if (error.fault() == Fault::script) return script_exception_for(ruby, error, 0);
  if (error.fault() == Fault::exit) return new_exception(ruby, rb_eSystemExit, INT2FIX(detail.exit_status));
  if (const auto own = own_exception(detail.thrown)) return *own;
  const auto* const refusal = std::ranges::find(refusals, error.fault(), &Refusal::fault);
  if (refusal == refusals.end()) return stop_from(ruby, glue().stop, error);
  return new_exception(ruby, *refusal->exception_class, message_of(detail));
}

VALUE stop_from(InRuby& ruby, VALUE klass, const Error& reason) {
  return with_origin(ruby, new_exception(ruby, klass, message_of(reason.detail())), reason, false);
}

void define_errors() {
  define_native<refusal_origin>("refusal");
  define_native<thrown_origin>("thrown_origin");
  define_native<keep_origin>("keep_origin");
  define_native<kept_origin>("kept_origin");
  define_native<exit_origin>("exit_origin");
}

}  // namespace koine::ruby
