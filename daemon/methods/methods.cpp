#include "daemon/methods/methods.h"

#include "daemon/session/services.h"

namespace koine {

void add_methods(Services& services, Modules& modules) {
  add_script_methods(services.methods);
  add_place_methods(services.methods);
  add_iterate_method(services.methods);
  add_complete_method(services.methods);
  add_live_methods(services);
  add_workspace_methods(services.methods);
  add_module_methods(services.methods, modules);
  add_status_methods(services.methods);
}

}  // namespace koine
