#include "daemon/session/sandboxes.h"

#include "daemon/guests/guest_access.h"
#include "daemon/process/logging.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

std::string sandbox_for_log(const WorkspaceQueue& sandbox) {
  const WorkspaceOwner& owner = sandbox.owner();
  std::string text = owner.is_guest() ? "token " + to_text(owner.token) : "main token";
  if (!owner.user.empty()) text += ", user " + to_text(owner.user);
  return text + (sandbox.name().empty() ? ", private workspace" : ", workspace " + to_text(sandbox.name()));
}

}  // namespace

int start_process(Request& request, IsolatedWorkspace::Options options, const TokenScope& rights) {
  Services& services = request.services();
  const auto& queue = request.queue();
  const TokenScope* const scope = request.connection().admission().scope;
  if (is_sandboxed(services.settings, options.process.template_name)) {
    Caller caller = *request.connection().caller();
    // Else a module would take it for the main token's own.
    if (scope == nullptr) caller.name = "sandbox";
    options.checkpoint = std::make_shared<GuestAccess>(GuestAccess::Terms{.host = services.host,
                                                                          .settings = services.settings,
                                                                          .is_module = services.is_module,
                                                                          .owner_of = services.owner_of,
                                                                          .rights = scope != nullptr ? *scope : rights,
                                                                          .caller = std::move(caller),
                                                                          .companion = queue->companion(),
                                                                          .sandbox = queue->scripts(),
                                                                          .name_in_log = sandbox_for_log(*queue)});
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

void log_end_of_sandbox(WorkspaceQueue& sandbox) {
  const Error error = sandbox.isolated()->end().value();
  const ProcessEnd& end = *error.detail().process_end;
  if (end.reason == "closed" || end.reason == "idle" || (end.reason == "exit" && end.status == 0)) return;
  const LogLevel level = end.reason == "exit" ? LogLevel::info : LogLevel::warn;
  // Not by `log`, where it could count against what the sandbox may log.
  if (is_logged(level)) log_with(level, "a sandbox (" + sandbox_for_log(sandbox) + "): " + error.what(), {});
}

}  // namespace koine
