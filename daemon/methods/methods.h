#pragma once

namespace koine {

class IssuedTokens;
class MethodTable;
class Modules;
class Subscriptions;
class Tokens;
struct Method;

/// What methods act on besides a request's Services. The table is filled first, since the settings are checked against
/// it; these are set before any request.
struct MethodSubjects {
  Tokens* tokens = nullptr;
  IssuedTokens* issued = nullptr;
  Subscriptions* subscriptions = nullptr;
  Modules* modules = nullptr;
};

void add_script_methods(MethodTable& methods);
void add_place_methods(MethodTable& methods);
void add_iterate_method(MethodTable& methods);
void add_complete_method(MethodTable& methods);
void add_source_methods(MethodTable& methods);
void add_job_methods(MethodTable& methods);
void add_file_methods(MethodTable& methods);
void add_live_methods(MethodTable& methods, const MethodSubjects& subjects);
void add_workspace_methods(MethodTable& methods);
void add_isolation_methods(MethodTable& methods);
void add_module_methods(MethodTable& methods, const MethodSubjects& subjects);
void add_state_methods(MethodTable& methods);
void add_token_methods(MethodTable& methods, const MethodSubjects& subjects);
void add_status_methods(MethodTable& methods, const MethodSubjects& subjects);

/// The same method with the parameter `detach`.
Method detachable(Method method);

/// Fills the table, in the order of the reference page.
inline void add_methods(MethodTable& methods, const MethodSubjects& subjects) {
  add_script_methods(methods);
  add_place_methods(methods);
  add_iterate_method(methods);
  add_complete_method(methods);
  add_source_methods(methods);
  add_job_methods(methods);
  add_file_methods(methods);
  add_live_methods(methods, subjects);
  add_workspace_methods(methods);
  add_isolation_methods(methods);
  add_module_methods(methods, subjects);
  add_state_methods(methods);
  add_token_methods(methods, subjects);
  add_status_methods(methods, subjects);
}

}  // namespace koine
