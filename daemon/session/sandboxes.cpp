#include "daemon/session/sandboxes.h"

#include "daemon/guests/guest_access.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {

int start_process(Request& request, IsolatedWorkspace::Options options, TokenScope rights) {
  Services& services = request.services();
  const auto& queue = request.queue();
  const TokenScope* const scope = request.connection().admission().scope;
  if (is_sandboxed(services.settings, options.process.template_name)) {
    Caller caller = *request.connection().caller();
    // Else a module would take it for the main token's own.
    if (scope == nullptr) caller.name = "sandbox";
    options.checkpoint =
        std::make_shared<GuestAccess>(GuestAccess::Terms{.host = services.host,
                                                         .settings = services.settings,
                                                         .is_module = services.is_module,
                                                         .owner_of = services.owner_of,
                                                         .rights = scope != nullptr ? *scope : std::move(rights),
                                                         .caller = std::move(caller),
                                                         .companion = queue->companion(),
                                                         .sandbox = queue->scripts()});
  } else if (scope != nullptr) {
    throw Error(Fault::denied, "a scoped token runs code only in a sandbox");
  }
  const auto most = scope != nullptr ? scope->most_workspaces : std::nullopt;
  if (most) services.workspaces.take_seat(queue, *most);
  try {
    return queue->isolated()->start(*services.templates, options);
  } catch (...) {
    services.workspaces.give_back_seat(queue);
    throw;
  }
}

void start_sandbox_if_due(Request& request) {
  const TokenScope* const scope = request.connection().admission().scope;
  const Naming naming = request.method().spec.naming;
  if (scope == nullptr || naming == Naming::opening || naming == Naming::if_alive) return;
  WorkspaceQueue& queue = *request.queue();
  const std::lock_guard one_at_a_time(queue.starting());
  if (queue.isolated()->has_started() || queue.isolated()->end()) return;
  try {
    start_process(request, {.process = {.template_name = scope->template_name}});
  } catch (...) {
    // The name was made for this request, and is free again.
    if (queue.inspect([](const RequestActivity&) {}) == 0) request.services().workspaces.forget(request.queue());
    throw;
  }
}

}  // namespace koine
