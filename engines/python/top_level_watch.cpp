#include "engines/python/top_level_watch.h"

#include <unordered_map>

#include "engines/python/crossing.h"

namespace koine::python {
namespace {

/// A watch slows every assignment to a global, so it does not last through a loop of them.
constexpr unsigned most_assignments_watched = 1000;

struct TopLevelWatch {
  std::weak_ptr<RememberingScope> scope;
  unsigned assignments = 0;
};

int top_level_watcher = -1;

/// Guarded by the GIL. The dictionaries are borrowed, and each reports its own end.
auto& top_level_watches() {
  static auto& table = *new std::unordered_map<PyObject*, TopLevelWatch>;
  return table;
}

/// `key` is null, or no string, for a change to the whole dictionary.
bool outlasts_change(TopLevelWatch& watch, PyObject* key) {
  if (key == nullptr || !PyUnicode_CheckExact(key) || !PyUnicode_IS_ASCII(key)) return false;
  const std::string_view name(static_cast<const char*>(PyUnicode_DATA(key)),
                              static_cast<std::size_t>(PyUnicode_GET_LENGTH(key)));
  const auto scope = watch.scope.lock();
  return scope && ++watch.assignments <= most_assignments_watched && !scope->recall_definition(name);
}

int on_top_level_change(PyDict_WatchEvent /*event*/, PyObject* globals, PyObject* key, PyObject* /*new_value*/) {
  return from_script([&](InPython& python) {
    const auto found = top_level_watches().find(globals);
    if (found == top_level_watches().end()) return;
    if (in_forked_child() || !outlasts_change(found->second, key)) unwatch_top_level(python, globals);
  });
}

}  // namespace

void define_top_level_watches(InPython& /*python*/) {
  top_level_watcher = checked(PyDict_AddWatcher(&on_top_level_change));
}

void watch_top_level(InPython& python, PyObject* globals, const std::shared_ptr<RememberingScope>& scope) {
  const auto found = top_level_watches().find(globals);
  if (found != top_level_watches().end() && found->second.scope.lock() == scope) return;
  unwatch_top_level(python, globals);
  checked(PyDict_Watch(top_level_watcher, globals));
  top_level_watches()[globals] = {.scope = scope};
}

void unwatch_top_level(InPython& /*python*/, PyObject* globals) {
  const auto watch = top_level_watches().extract(globals);
  if (watch.empty()) return;
  // In a script's fork, a thread that is gone may hold the scope's mutex.
  if (const auto scope = watch.mapped().scope.lock(); scope && !in_forked_child()) scope->forget_definitions();
  checked(PyDict_Unwatch(top_level_watcher, globals));
}

}  // namespace koine::python
