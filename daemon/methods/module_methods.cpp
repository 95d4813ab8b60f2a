#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/modules/modules.h"
#include "daemon/session/request.h"

namespace koine {

void add_module_methods(MethodTable& methods, const MethodSubjects& subjects) {
  methods.add({.name = "module.list",
               .summary = "List the modules.",
               .result = "Rows with name, state (started, stopped or failed), version, depends and error."},
              [&subjects](Request&) { return subjects.modules->list(); });
  methods.add({.name = "module.reload",
               .summary = "Load a module's files again. If that fails, the old one runs on.",
               .params = with_script_params({{"name", ParamType::string, "The module's name.", true}})},
              [&subjects](Request& request) {
                subjects.modules->reload(std::string(request.params().string("name")));
                return Value();
              });
}

}  // namespace koine
