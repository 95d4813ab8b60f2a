#include "engines/python/output.h"

#include <unistd.h>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "kobject/bundle.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine::python {
namespace {

void write_to_descriptor(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

PyRef write_bytes(InPython& python, Arguments arguments) {
  const auto descriptor = static_cast<int>(to_integer(python, arguments[0]));
  char* data = nullptr;
  Py_ssize_t size = 0;
  checked(PyBytes_AsStringAndSize(arguments[1], &data, &size));
  const std::string_view bytes(data, static_cast<std::size_t>(size));
  if (in_forked_child()) {
    write_to_descriptor(descriptor, bytes);
  } else if (!bytes.empty()) {
    abroad(python, [&] { write_output(descriptor == STDERR_FILENO ? Stream::err : Stream::out, bytes); });
  }
  return none();
}

PyRef show_value(InPython& python, Arguments arguments) {
  const auto plain_text = [&] { return to_string(python, PyRef::adopt(PyObject_Repr(arguments[0])).get()); };
  if (in_forked_child()) {
    write_to_descriptor(STDOUT_FILENO, plain_text() + '\n');
    return none();
  }
  Value bundle = from_python(python, arguments[0], Pass::bundle);
  if (bundle.is(Value::Type::object)) bundle = plain_bundle(plain_text());  // A promise is not waited for.
  abroad(python, [&] { display_output(bundle); });
  return none();
}

}  // namespace

void define_output(InPython& python) {
  define(python, "write", 2, &write_bytes);
  define(python, "show", 1, &show_value);
  define(python, "log_warning", 1, [](InPython& python, Arguments arguments) {
    if (!in_forked_child()) log(LogLevel::warn, scrub_utf8(to_string(python, arguments[0])));
    return none();
  });
}

}  // namespace koine::python
