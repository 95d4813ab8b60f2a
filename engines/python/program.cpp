#include "engines/python/program.h"

#include <unordered_map>

#include "engines/python/names.h"
#include "engines/python/runtime.h"

namespace koine::python {
namespace {

constinit Glue compile_source{"compiler", "compile_source"};

/// Two generations: when the young one is full the old one goes, so what is in use stays and nothing is sorted.
class ProgramCache {
 public:
  std::optional<Program> find(const Source& source) {
    if (const auto found = young_.find(source.code); found != young_.end()) return found->second.if_named(source);
    const auto found = old_.find(source.code);
    auto program = found != old_.end() ? found->second.if_named(source) : std::nullopt;
    if (program) add(source, *program);
    return program;
  }

  void add(const Source& source, const Program& program) {
    if (source.code.size() > most_bytes) return;
    Table dropped;
    if (young_.size() >= most_programs || young_bytes_ > most_bytes) {
      dropped = std::exchange(old_, std::exchange(young_, {}));
      young_bytes_ = 0;
    }
    young_bytes_ += source.code.size();
    young_.insert_or_assign(std::string(source.code), Cached{std::string(source.filename), program});
  }

 private:
  static constexpr std::size_t most_programs = 256;
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;

  struct Cached {
    std::string filename;
    Program program;

    [[nodiscard]] std::optional<Program> if_named(const Source& source) const {
      return filename == source.filename ? std::optional(program) : std::nullopt;
    }
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, Cached, Hash, std::equal_to<>>;

  Table young_;
  Table old_;
  std::size_t young_bytes_ = 0;
};

/// One line that is an expression needs no syntax tree made of Python objects, which is most of the cost.
PyRef compile_expression(const Source& source) {
  constexpr std::string_view never_in_one_line("\n\r\0", 3);
  if (!source.filename.empty() || source.code.find_first_of(never_in_one_line) != std::string_view::npos) return {};
  static PyObject* const filename = PyUnicode_InternFromString("<evaluate>");
  PyCompilerFlags flags{.cf_flags = PyCF_ALLOW_TOP_LEVEL_AWAIT | PyCF_SOURCE_IS_UTF8 | PyCF_IGNORE_COOKIE,
                        .cf_feature_version = PY_MINOR_VERSION};
  PyObject* code = Py_CompileStringObject(std::string(source.code).c_str(), filename, Py_eval_input, &flags, -1);
  if (code == nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw_raised();
  PyErr_Clear();
  return PyRef::adopt_optional(code);
}

Program compile_afresh(InPython& python, const Source& source) {
  if (PyRef expression = compile_expression(source)) return {.last_expression = std::move(expression)};
  const PyRef parts = compile_source(python, text(source.code), text(source.filename));
  const auto part = [&](std::size_t index) {
    PyObject* item = items_of(parts.get())[index];
    return item == Py_None ? PyRef() : PyRef::share(item);
  };
  Program program{.statements = part(0), .last_expression = part(1), .deletes_names = part(2).get() == Py_True};
  if (program.statements) note_declarations(python, program.statements.get());
  return program;
}

bool is_coroutine_code(const PyRef& code) {
  return code && (reinterpret_cast<PyCodeObject*>(code.get())->co_flags & CO_COROUTINE) != 0;
}

}  // namespace

bool Program::awaits() const { return is_coroutine_code(statements) || is_coroutine_code(last_expression); }

Program compile(InPython& python, const Source& source) {
  static auto& cache = *new ProgramCache;
  if (auto known = cache.find(source)) return *std::move(known);
  Program program = compile_afresh(python, source);
  cache.add(source, program);
  return program;
}

}  // namespace koine::python
