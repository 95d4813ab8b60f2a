#include "engines/python/errors.h"

#include <algorithm>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/native_object.h"
#include "engines/python/proxy.h"
#include "engines/python/traceback.h"
#include "kobject/text.h"

namespace koine::python {
namespace {

constinit Glue foreign_error{"errors", "ForeignError"};
constinit Glue unwind{"errors", "Unwind"};
constinit Glue exit_status{"errors", "exit_status"};

/// Of a foreign error's frames, only these are worth their cost in Python's traceback. The Error keeps them all.
constexpr std::size_t most_shown_frames = 32;
constexpr const char* origin_attribute = "_koine_origin";

/// What an exception that stands for an Error keeps.
struct ErrorOrigin {
  Error error;
  std::ptrdiff_t shown_frames;
};

PyRef message_of(const Error& error) { return text(error.detail().message); }

PyRef instance_of(PyObject* type, const PyRef& argument) {
  return PyRef::adopt(PyObject_CallOneArg(type, argument.get()));
}

bool is_a(PyObject* exception, PyObject* type) { return PyErr_GivenExceptionMatches(exception, type) != 0; }

/// Reads an exception's own dictionary, so that none of its code runs.
PyRef own_attribute(PyObject* exception, const char* name) {
  PyObject* attributes = reinterpret_cast<PyBaseExceptionObject*>(exception)->dict;
  return PyRef::share(attributes != nullptr ? PyDict_GetItemString(attributes, name) : nullptr);
}

std::string text_of(InPython& python, PyObject* object) {
  try {
    return to_string(python, PyRef::adopt(PyObject_Str(object)).get());
  } catch (const Raised& raised) {
    rethrow_stop(raised);
    return "<exception str() failed>";
  }
}

void describe_syntax_error(InPython& python, PyObject* exception, ErrorDetail& detail) {
  const auto& syntax = *reinterpret_cast<PySyntaxErrorObject*>(exception);
  if (syntax.msg != nullptr) detail.message = text_of(python, PyRef::share(syntax.msg).get());
  detail.incomplete = own_attribute(exception, "_koine_incomplete").get() == Py_True;
  if (syntax.filename == nullptr || !PyUnicode_Check(syntax.filename)) return;
  if (syntax.lineno == nullptr || !PyLong_Check(syntax.lineno)) return;
  detail.stack.insert(detail.stack.begin(), {.language = std::string(language_name),
                                             .file = to_string(python, syntax.filename),
                                             .line = static_cast<int>(to_integer(python, syntax.lineno)),
                                             .function = "<module>"});
}

PyRef cause_of(PyObject* exception) {
  if (auto cause = PyRef::adopt_optional(PyException_GetCause(exception))) return cause;
  const bool suppressed = reinterpret_cast<PyBaseExceptionObject*>(exception)->suppress_context != 0;
  return suppressed ? PyRef() : PyRef::adopt_optional(PyException_GetContext(exception));
}

std::optional<Error> original_error(InPython& python, PyObject* exception) {
  const PyRef capsule = own_attribute(exception, origin_attribute);
  if (!capsule) return std::nullopt;
  const auto& origin = unbox<ErrorOrigin>(python, capsule.get());
  if (origin.error.fault() == Fault::unwind) return origin.error;  // Its maker knows it by identity.
  auto frames = frames_of(python, exception);
  frames.erase(frames.begin(), frames.begin() + std::min(origin.shown_frames, std::ssize(frames)));
  return origin.error.through(std::move(frames));
}

Error script_error(InPython& python, PyObject* exception, std::vector<PyObject*>& effects) {
  if (auto original = original_error(python, exception)) return *original;
  // A twin leaves as an exception of its owner's language.
  const Ref thrown = wrap(python, exception);
  ErrorDetail detail{.message = text_of(python, exception),
                     .language = std::string(thrown->language()),
                     .type = std::string(type_name_of(exception)),
                     .stack = frames_of(python, exception),
                     .thrown = thrown};
  if (is_a(exception, PyExc_SyntaxError)) describe_syntax_error(python, exception, detail);
  effects.push_back(exception);
  const PyRef cause = cause_of(exception);
  if (cause && PyExceptionInstance_Check(cause.get()) && std::ssize(effects) < most_causes &&
      std::ranges::find(effects, cause.get()) == effects.end()) {
    detail.cause = script_error(python, cause.get(), effects).shared_detail();
  }
  return Error(std::move(detail));
}

/// Empty for the stop of another Activity, which a future has kept. To this one, that is an ordinary failure.
std::optional<Error> own_stop() {
  const Activity* activity = Activity::current();
  if (activity == nullptr || !activity->stopped()) return std::nullopt;
  return activity->stop_reason();
}

Error describe_exception(InPython& python, PyObject* exception) {
  if (is_a(exception, stopped_type())) {
    if (auto stop = own_stop()) return stop->through(frames_of(python, exception));
  } else if (is_a(exception, PyExc_SystemExit)) {
    return Error::exit(static_cast<int>(to_integer(python, exit_status(python, exception).get())));
  }
  std::vector<PyObject*> effects;
  return script_error(python, exception, effects);
}

PyRef with_origin(InPython& python, PyRef exception, const Error& error) {
  const std::span frames(error.detail().stack);
  add_frames(python, exception.get(), frames.first(std::min(frames.size(), most_shown_frames)));
  const PyRef origin = box(python, ErrorOrigin{error, std::ssize(frames_of(python, exception.get()))});
  checked(PyObject_SetAttrString(exception.get(), origin_attribute, origin.get()));
  return exception;
}

PyRef thrown_value(InPython& python, const Error& error) {
  try {
    return to_python(python, error.detail().thrown);
  } catch (const Error&) {
    return none();  // Python cannot hold it, yet the error itself must arrive.
  }
}

/// An instance of the mirror of its class. Where the owner cannot be asked for that, as at a stop or with little stack
/// left, a plain ForeignError.
PyRef foreign_exception(InPython& python, const Error& error, const PyRef& thrown) {
  static constinit Glue mirrored_error{"mirrors", "mirrored_error"};
  const auto make = [&](Glue& maker) {
    return maker(python, message_of(error), text(error.detail().language), text(error.detail().type), thrown);
  };
  // The owner's failure to answer is an error too, and gets no mirror.
  thread_local bool asking = false;
  if (target_of(thrown.get()) == nullptr || own_stop() || std::exchange(asking, true)) return make(foreign_error);
  const std::unique_ptr<bool, void (*)(bool*)> done(&asking, [](bool* flag) { *flag = false; });
  try {
    return make(mirrored_error);
  } catch (const Raised& raised) {
    if (!is_a(raised.exception.get(), PyExc_Exception)) throw;
  }
  return make(foreign_error);
}

PyRef script_exception(InPython& python, const Error& error) {
  const ErrorDetail& detail = error.detail();
  PyRef thrown = thrown_value(python, error);
  if (PyExceptionInstance_Check(thrown.get())) {
    // Its traceback still holds the frames that it left with.
    const std::size_t known = std::min(frames_of(python, thrown.get()).size(), detail.stack.size());
    add_frames(python, thrown.get(), std::span(detail.stack).subspan(known));
    return thrown;
  }
  PyRef exception = foreign_exception(python, error, thrown);
  if (detail.cause) PyException_SetCause(exception.get(), exception_for(python, Error(detail.cause)).release());
  return with_origin(python, std::move(exception), error);
}

PyObject* refusal_type(Fault fault) {
  switch (fault) {
    case Fault::not_found:
      return PyExc_KeyError;
    case Fault::out_of_range:
      return PyExc_IndexError;
    case Fault::conversion:
    case Fault::test_failed:
      return PyExc_ValueError;
    case Fault::limit:
      return PyExc_OverflowError;
    case Fault::stack_overflow:
      return PyExc_RecursionError;
    case Fault::denied:
      return PyExc_PermissionError;
    case Fault::unavailable:
      return PyExc_OSError;
    default:
      return PyExc_TypeError;
  }
}

PyRef make_exception(InPython& python, const Error& error) {
  if (error.is_stop()) return with_origin(python, instance_of(stopped_type(), message_of(error)), error);
  switch (error.fault()) {
    case Fault::script:
      return script_exception(python, error);
    case Fault::exit:
      return instance_of(PyExc_SystemExit, integer(error.detail().exit_status));
    case Fault::unwind:
      return with_origin(python, unwind(python, message_of(error)), error);
    default:
      return instance_of(refusal_type(error.fault()), message_of(error));
  }
}

}  // namespace

void rethrow_stop(const Raised& raised) {
  if (is_a(raised.exception.get(), stopped_type())) throw Raised(raised);
}

Error error_from(InPython& python, PyObject* exception) {
  try {
    return describe_exception(python, exception);
  } catch (const Raised&) {
    if (auto stop = own_stop()) return *stop;
    return Error(ErrorDetail{.message = "the exception cannot be described",
                             .language = std::string(language_name),
                             .type = std::string(type_name_of(exception))});
  }
}

PyRef exception_for(InPython& python, const Error& error) noexcept {
  try {
    return make_exception(python, error);
  } catch (const Raised& raised) {
    return raised.exception;
  } catch (...) {
    PyErr_NoMemory();
    return PyRef::adopt_optional(PyErr_GetRaisedException());
  }
}

}  // namespace koine::python
