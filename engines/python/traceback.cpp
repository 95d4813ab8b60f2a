#include "engines/python/traceback.h"

#include <frameobject.h>

#include <algorithm>

#include "engines/python/convert.h"
#include "engines/python/runtime.h"
#include "kobject/text.h"

namespace koine::python {
namespace {

/// In the globals of a frame that `add_frames` made.
constexpr const char* language_key = "__koine_language__";
/// Enough for any traceback under the default recursion limit.
constexpr std::size_t most_frames = 2000;

template <class Object>
PyRef adopt(Object* object) {
  return PyRef::adopt(reinterpret_cast<PyObject*>(object));
}

Frame frame_at(InPython& python, PyTracebackObject* entry) {
  const PyRef owned_code = adopt(PyFrame_GetCode(entry->tb_frame));
  auto* code = reinterpret_cast<PyCodeObject*>(owned_code.get());
  PyObject* language = PyDict_GetItemString(adopt(PyFrame_GetGlobals(entry->tb_frame)).get(), language_key);
  return {.language = language != nullptr ? to_string(python, language) : std::string(language_name),
          .file = to_string(python, code->co_filename),
          .line = std::max(0, entry->tb_lineno >= 0 ? entry->tb_lineno : PyCode_Addr2Line(code, entry->tb_lasti)),
          .function = to_string(python, code->co_name)};
}

}  // namespace

std::vector<Frame> frames_of(InPython& python, PyObject* exception) {
  std::vector<Frame> frames;
  const auto outermost = PyRef::adopt_optional(PyException_GetTraceback(exception));
  auto* entry = outermost.get() == Py_None ? nullptr : reinterpret_cast<PyTracebackObject*>(outermost.get());
  std::vector<PyTracebackObject*> entries;
  for (; entry != nullptr; entry = entry->tb_next) entries.push_back(entry);
  for (; !entries.empty() && frames.size() < most_frames; entries.pop_back()) {
    Frame frame = frame_at(python, entries.back());
    if (!frame.file.starts_with(runtime().glue_folder)) frames.push_back(std::move(frame));
  }
  return frames;
}

void add_frames(InPython& /*python*/, PyObject* exception, std::span<const Frame> frames) {
  auto traceback = PyRef::adopt_optional(PyException_GetTraceback(exception));
  if (!traceback) traceback = none();
  for (const Frame& frame : frames) {
    const PyRef code =
        adopt(PyCode_NewEmpty(scrub_utf8(frame.file).c_str(), scrub_utf8(frame.function).c_str(), frame.line));
    const auto globals = PyRef::adopt(Py_BuildValue("{ss}", language_key, frame.language.c_str()));
    const PyRef native =
        adopt(PyFrame_New(PyThreadState_Get(), reinterpret_cast<PyCodeObject*>(code.get()), globals.get(), nullptr));
    traceback = PyRef::adopt(
        PyObject_CallFunction(as_object(&PyTraceBack_Type), "OOii", traceback.get(), native.get(), -1, frame.line));
  }
  checked(PyException_SetTraceback(exception, traceback.get()));
}

}  // namespace koine::python
