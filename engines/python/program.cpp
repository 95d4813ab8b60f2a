#include "engines/python/program.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "engines/python/names.h"
#include "engines/python/runtime.h"
#include "engines/python/sources.h"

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

/// Null where `code` is not what `start` asks for.
PyRef try_compiling(const std::string& code, int start) {
  static PyObject* const filename = PyUnicode_InternFromString("<evaluate>");
  PyCompilerFlags flags{.cf_flags = PyCF_ALLOW_TOP_LEVEL_AWAIT | PyCF_SOURCE_IS_UTF8 | PyCF_IGNORE_COOKIE,
                        .cf_feature_version = PY_MINOR_VERSION};
  PyObject* compiled = Py_CompileStringObject(code.c_str(), filename, start, &flags, -1);
  if (compiled == nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw_raised();
  PyErr_Clear();
  return PyRef::adopt_optional(compiled);
}

/// Such as `total` or `order.id`, after any empty lines. It has no nested code, and the compiler nothing to warn of.
bool is_dotted_name(std::string_view code) {
  constexpr std::size_t longest = 256;
  code.remove_prefix(std::min(code.find_first_not_of('\n'), code.size()));
  const auto fits = [](char letter) { return Py_ISALNUM(letter) || letter == '_' || letter == '.'; };
  return !code.empty() && code.size() <= longest && Py_ISALPHA(code.front()) && std::ranges::all_of(code, fits);
}

/// New scripts often end with the same name for their result. Each gets a copy of its code, which will carry that
/// script's text.
PyRef compile_dotted_name(const std::string& code) {
  static auto& recent = *new std::array<std::pair<std::string, PyRef>, 64>;
  static PyObject* const replace = PyUnicode_InternFromString("replace");
  auto& slot = recent[std::hash<std::string>{}(code) % recent.size()];
  const PyRef compiled = slot.first == code ? slot.second : try_compiling(code, Py_eval_input);
  if (!compiled) return {};
  slot.first = code;
  slot.second = compiled;
  return PyRef::adopt(PyObject_CallMethodNoArgs(compiled.get(), replace));
}

/// Where the last line starts; or in a lone line that can have no block or comment, the last statement.
std::size_t likely_last_statement(std::string_view code) {
  if (const std::size_t newline = code.rfind('\n'); newline != std::string_view::npos) return newline + 1;
  const std::size_t semicolon =
      code.find_first_of(":#") == std::string_view::npos ? code.rfind(';') : std::string_view::npos;
  return semicolon == std::string_view::npos ? 0 : std::min(code.find_first_not_of(' ', semicolon + 1), code.size());
}

/// A syntax tree of Python objects costs more than compiling does. It is not needed where the text falls into two
/// parts that compile alone: whole statements, then an expression.
std::optional<Program> compile_in_two(const Source& source) {
  const std::string_view code = source.code.substr(0, source.code.find_last_not_of('\n') + 1);
  constexpr std::string_view misleading("\r\f\0", 3);
  if (!source.filename.empty() || code.find_first_of(misleading) != std::string_view::npos) return std::nullopt;
  const std::string statements(code.substr(0, likely_last_statement(code)));
  // Only the tree tells whether a name is deleted.
  if (statements.find("del") != std::string::npos) return std::nullopt;

  std::string on_its_line(std::ranges::count(statements, '\n'), '\n');
  on_its_line.append(code, statements.size());
  Program program{.last_expression = is_dotted_name(on_its_line) ? compile_dotted_name(on_its_line)
                                                                 : try_compiling(on_its_line, Py_eval_input)};
  if (!program.last_expression) return std::nullopt;
  if (statements.empty()) return program;
  program.statements = try_compiling(statements, Py_file_input);
  return program.statements ? std::optional(std::move(program)) : std::nullopt;
}

Program compile_from_tree(InPython& python, const Source& source) {
  const PyRef parts = compile_source(python, text(source.code), text(source.filename));
  const auto part = [&](std::size_t index) {
    PyObject* item = items_of(parts.get())[index];
    return item == Py_None ? PyRef() : PyRef::share(item);
  };
  return {.statements = part(0), .last_expression = part(1), .deletes_names = part(2).get() == Py_True};
}

Program compile_afresh(InPython& python, const Source& source) {
  std::optional<Program> program = compile_in_two(source);
  if (!program) program = compile_from_tree(python, source);
  if (program->statements) note_declarations(python, program->statements.get());
  attach_source(python, program->statements.get(), source.code, program->classes);
  attach_source(python, program->last_expression.get(), source.code, program->classes);
  return *std::move(program);
}

bool is_coroutine_code(const PyRef& code) {
  return code && (reinterpret_cast<PyCodeObject*>(code.get())->co_flags & CO_COROUTINE) != 0;
}

}  // namespace

bool Program::awaits() const { return is_coroutine_code(statements) || is_coroutine_code(last_expression); }

void check_syntax(InPython& python, const Source& source) { compile_from_tree(python, source); }

Program compile(InPython& python, const Source& source) {
  static auto& cache = *new ProgramCache;
  if (auto known = cache.find(source)) return *std::move(known);
  Program program = compile_afresh(python, source);
  cache.add(source, program);
  return program;
}

}  // namespace koine::python
