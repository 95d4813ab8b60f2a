#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/modules/modules.h"
#include "daemon/session/request.h"

namespace koine {

void add_module_methods(MethodTable& methods, Modules& modules) {
  methods.add({.name = "module.list",
               .summary = "List the modules.",
               .result = "Rows with name, state (started, stopped or failed), version, depends and error."},
              [&modules](Request&) { return modules.list(); });
  methods.add({.name = "module.reload",
               .summary = "Load a module's files again. If that fails, the old one runs on.",
               .params = with_script_params({{"name", ParamType::string, "The module's name.", true}})},
              [&modules](Request& request) {
                modules.reload(std::string(request.params().string("name")));
                return Value();
              });
}

}  // namespace koine
