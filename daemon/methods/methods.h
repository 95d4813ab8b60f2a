#pragma once

namespace koine {

class MethodTable;
class Modules;
struct Services;

void add_script_methods(MethodTable& methods);
void add_place_methods(MethodTable& methods);
void add_iterate_method(MethodTable& methods);
void add_complete_method(MethodTable& methods);
void add_live_methods(Services& services);
void add_workspace_methods(MethodTable& methods);
void add_module_methods(MethodTable& methods, Modules& modules);
void add_status_methods(MethodTable& methods);

/// Fills the table, in the order of the reference page.
void add_methods(Services& services, Modules& modules);

}  // namespace koine
