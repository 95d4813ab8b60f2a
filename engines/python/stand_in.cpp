#include "engines/python/stand_in.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "engines/python/internals.h"

namespace koine::python {
namespace {

constinit Glue objection{"stand_in", "objection"};
constinit Glue prepare{"stand_in", "prepare"};
constinit Glue conclude{"stand_in", "conclude"};

constexpr int flush_failed = 120;

bool has_run = false;
bool was_interrupted = false;

PyRef words_of(std::span<const std::string> arguments) {
  auto words = PyRef::adopt(PyList_New(0));
  for (const std::string& word : arguments) {
    const auto decoded = PyRef::adopt(PyUnicode_DecodeFSDefaultAndSize(word.data(), std::ssize(word)));
    checked(PyList_Append(words.get(), decoded.get()));
  }
  return words;
}

/// The arguments are the file's name and the globals. "<stdin>" names the standard input.
PyRef run_file(InPython& /*python*/, Arguments arguments) {
  const auto encoded = PyRef::adopt(PyUnicode_EncodeFSDefault(arguments[0]));
  const char* name = PyBytes_AS_STRING(encoded.get());
  const bool is_input = std::string_view(name) == "<stdin>";
  std::FILE* file = is_input ? stdin : Py_fopen(arguments[0], "rb");
  if (file == nullptr) throw_raised();
  std::clearerr(file);
  return PyRef::adopt(PyRun_FileEx(file, name, Py_file_input, arguments[1], arguments[1], is_input ? 0 : 1));
}

PyRef configure(InPython& python, Arguments arguments) {
  checked(PyConfig_Set(to_string(python, arguments[0]).c_str(), arguments[1]));
  return none();
}

PyRef set_flag(InPython& python, Arguments arguments) {
  const Py_ssize_t place = to_integer(python, arguments[1]);
  const auto before = PyRef::adopt(PyStructSequence_GetItem(arguments[0], place));
  PyStructSequence_SetItem(arguments[0], place, Py_NewRef(arguments[2]));
  return none();
}

PyRef configure_fixed(InPython& /*python*/, Arguments arguments) {
  set_fixed_options(arguments[0] == Py_True, arguments[1] == Py_None ? nullptr : arguments[1]);
  return none();
}

/// Null where the program ran to its end.
PyRef failure_of_program(InPython& python, std::span<const std::string> arguments) {
  try {
    const PyRef call = prepare(python, words_of(arguments));
    PyRef::adopt(PyObject_CallObject(items_of(call.get())[0], items_of(call.get())[1]));
    return {};
  } catch (const Raised& raised) {
    rethrow_stop(raised);
    return raised.exception;
  }
}

int status_after(InPython& python, const PyRef& failure) {
  const Untraced untraced(python);
  return static_cast<int>(to_integer(python, conclude(python, failure ? failure : none()).get()));
}

void wait_for_threads() {
  const auto threading = PyRef::adopt_optional(PyImport_GetModule(text("threading").get()));
  try {
    if (threading) PyRef::adopt(PyObject_CallMethod(threading.get(), "_shutdown", nullptr));
  } catch (const Raised& raised) {
    rethrow_stop(raised);
    PyErr_SetRaisedException(Py_NewRef(raised.exception.get()));
    PyErr_FormatUnraisable("Exception ignored on threading shutdown");
  }
}

/// The exception stays set where it fails.
bool flush_stream(const char* name) {
  const auto stream = PyRef::share(PySys_GetObject(name));
  if (!stream || stream.get() == Py_None) return true;
  const auto closed = PyRef::adopt_optional(PyObject_GetAttrString(stream.get(), "closed"));
  PyErr_Clear();
  return closed.get() == Py_True || PyRef::adopt_optional(PyObject_CallMethod(stream.get(), "flush", nullptr));
}

/// It has only Python, and no other thread, so it can end in the stock way.
[[noreturn]] void end_forked_program(int status) {
  if (Py_FinalizeEx() < 0) status = flush_failed;
  std::ignore = std::fflush(nullptr);
  pass_interrupt_on();
  _exit(status);
}

}  // namespace

void define_stand_in(InPython& python) {
  define(python, "run_file", 2, &run_file);
  define(python, "configure", 2, &configure);
  define(python, "configure_fixed", 2, &configure_fixed);
  define(python, "set_flag", 3, &set_flag);
}

std::optional<std::string> decline_stock_program(InPython& python, std::span<const std::string> arguments) {
  const PyRef reason = objection(python, words_of(arguments));
  return reason.get() == Py_None ? std::nullopt : std::optional(to_string(python, reason.get()));
}

std::optional<int> run_stock_program(InPython& python, std::span<const std::string> arguments) {
  has_run = true;
  const PyRef failure = failure_of_program(python, arguments);
  was_interrupted = failure && PyErr_GivenExceptionMatches(failure.get(), PyExc_KeyboardInterrupt) != 0;
  const int status = status_after(python, failure);
  if (in_forked_child()) end_forked_program(status);
  wait_for_threads();
  return failure ? std::optional(status) : std::nullopt;
}

bool has_run_stock_program() { return has_run; }

std::optional<int> flush_stock_program(InPython& /*python*/) {
  if (!has_run) return std::nullopt;
  const bool output_is_out = flush_stream("stdout");
  if (!output_is_out) PyErr_FormatUnraisable("Exception ignored while flushing sys.stdout");
  const bool errors_are_out = flush_stream("stderr");
  PyErr_Clear();
  return output_is_out && errors_are_out ? std::nullopt : std::optional(flush_failed);
}

void pass_interrupt_on() {
  if (!was_interrupted) return;
  std::ignore = std::signal(SIGINT, SIG_DFL);
  kill(getpid(), SIGINT);
}

}  // namespace koine::python
