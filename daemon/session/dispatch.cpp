// From a connection's messages to requests.
#include "daemon/access/grant.h"
#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/logging.h"
#include "daemon/session/batch.h"
#include "daemon/session/checked_call.h"
#include "daemon/session/cluster.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/log.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/message_reader.h"
#include "protocol/usual_request.h"

namespace koine {

void Connection::receive(std::string_view message, Clock::time_point arrival) {
  if (RpcRequest call; read_usual_request(message, call)) return receive_call(call, {}, message.size(), arrival);
  Value json;
  try {
    json = read_message(message, services_.settings.limits.batch);
  } catch (const UnreadableMessage& error) {
    return refuse(error.id, error, {});
  }
  if (json.is(Value::Type::list)) return receive_batch(json.as_list(), message.size(), arrival);
  receive_one(json, {}, message.size(), arrival);
}

void Connection::receive(std::string_view message, PassedDescriptors descriptors) {
  passed_ = std::move(descriptors);
  receive(message);
  passed_ = {};
}

void Connection::receive_batch(List& members, std::size_t bytes, Clock::time_point arrival) {
  const Limits& limits = services_.settings.limits;
  const std::size_t size = members.items.size();
  if (size == 0) return refuse(Value(), {Code::invalid_request, "a batch must not be empty"}, {});
  if (size > limits.batch)
    return refuse(Value(), RpcError(Error::past_limit("size of the batch", limits.batch, "max-batch")), {});
  const auto batch = std::make_shared<Batch>(shared_from_this(), size, limits.result_bytes);
  if (services_.cluster != nullptr) batch->note_use_of_results(members);
  for (std::size_t index = 0; index < size; ++index)
    receive_one(members.items[index], {.batch = batch, .index = index}, bytes / size, arrival);
}

void Connection::receive_one(Value& json, const ReplySlot& slot, std::size_t bytes, Clock::time_point arrival) {
  Envelope envelope = read_envelope(json);
  if (const auto* invalid = std::get_if<InvalidEnvelope>(&envelope)) return refuse(invalid->id, invalid->error, slot);
  if (auto* response = std::get_if<RpcResponse>(&envelope)) {
    take_answer(*response);
    if (slot.batch) slot.batch->answer(slot.index, {});
    return;
  }
  receive_call(std::get<RpcRequest>(envelope), slot, bytes, arrival);
}

void Connection::receive_call(RpcRequest& call, const ReplySlot& slot, std::size_t bytes, Clock::time_point arrival) {
  bool is_accepted = false;
  try {
    CheckedCall checked = check(call, slot, bytes);
    if (services_.cluster != nullptr && services_.cluster->take(*this, checked)) return;
    is_accepted = true;
    if (!take_shortcut(checked, arrival)) run(checked, arrival);
  } catch (...) {
    if (is_accepted) throw;
    refuse(call.id, current_rpc_error(), slot);
  }
}

bool Connection::take_shortcut(const CheckedCall& call, Clock::time_point arrival) {
  const Method& method = *call.method;
  if (method.shortcut == nullptr || call.slot.batch || !admission_.workspace.empty() || is_logged(LogLevel::debug))
    return false;
  if (const Lock lock(mutex_);
      !link_ || !pending_.empty() || taken_ > 0 || unsent(lock) > services_.settings.limits.unsent_bytes)
    return false;
  thread_local std::string reply;
  try {
    const auto result = method.shortcut(services_, call.params);
    if (!result || waits_for_store()) return false;
    if (call.id) {
      begin_result(reply, *call.id);
      write_value(reply, *result, {});
    }
  } catch (const Error&) {
    return false;
  }
  services_.metrics.count_answer(method.spec.name, 0, Clock::now() - arrival);
  if (call.id) send_at_once(reply += '}');
  return true;
}

CheckedCall Connection::check(RpcRequest& call, const ReplySlot& slot, std::size_t bytes) {
  if (admission_.grant) admission_.grant->count_request(call.method);
  const Method* method = admission_.only_method ? admission_.only_method.get() : services_.methods.find(call.method);
  if (method == nullptr)
    throw RpcError(Code::method_not_found, "there is no method '" + call.method.substr(0, 200) + "'");
  check_method(admission_, method->spec.name, method->permission);
  Params params = call.named.empty() ? Params(method->spec, call.params) : Params(method->spec, std::move(call.named));
  check_params(admission_, method->permission, params, services_.settings);
  if (method->detached && params.boolean("detach", false)) method = method->detached.get();
  if (method->spec.lane != Lane::control && services_.stopping) throw refusal_while_stopping();
  // No sandbox is made for a request that will not go there.
  const bool needs_none = is_confined(admission_, method->permission, params) && !params.boolean("detach", false);
  PassedDescriptors descriptors;
  if (!passed_.empty() && params.has("streams")) descriptors = std::move(passed_);
  return {.method = method,
          .id = call.id,
          .params = std::move(params),
          .naming = needs_none ? Naming::if_alive : method->spec.naming,
          .slot = slot,
          .bytes = bytes,
          .descriptors = std::move(descriptors)};
}

std::shared_ptr<WorkspaceQueue> Connection::run(CheckedCall& call, Clock::time_point arrival) {
  std::shared_ptr<WorkspaceQueue> workspace;
  std::shared_ptr<RequestActivity> request;
  try {
    workspace = workspace_for(call);
    request = admit(call, workspace, arrival);
  } catch (...) {
    refuse(call.id, current_rpc_error(), call.slot);
  }
  if (request) request->start();
  return workspace;
}

std::shared_ptr<WorkspaceQueue> Connection::workspace_for(const CheckedCall& call) {
  const Params& params = call.params;
  if (call.method->spec.lane == Lane::control) return nullptr;
  const WorkspaceOwner owner = WorkspaceOwner::of(admission_);
  if (call.opens()) {
    return params.has("workspace") ? services_.workspaces.open(owner, params.string("workspace"))
                                   : services_.workspaces.open_for(owner, *caller_);
  }
  // A cluster has put the header's name into the parameters, since no name is used there without a lease.
  if (params.has("workspace") || (!admission_.workspace.empty() && services_.cluster == nullptr)) {
    auto named = services_.workspaces.named(owner, params.string("workspace", admission_.workspace), call.naming);
    if (named) return named;
  }
  return private_workspace();
}

std::shared_ptr<RequestActivity> Connection::admit(CheckedCall& call, const std::shared_ptr<WorkspaceQueue>& workspace,
                                                   Clock::time_point arrival) {
  auto request = std::make_shared<RequestActivity>(Request::Arrival{.connection = shared_from_this(),
                                                                    .method = *call.method,
                                                                    .id = call.id,
                                                                    .params = std::move(call.params),
                                                                    .workspace = workspace,
                                                                    .slot = call.slot,
                                                                    .bytes = call.bytes,
                                                                    .descriptors = std::move(call.descriptors),
                                                                    .time = arrival});
  const auto& queue = request->request().queue();
  // A name that could not be opened stays taken, or requests that are on their way would run in the common process.
  const auto unless_opened = [this, opened = call.opens() ? queue : nullptr](bool succeeded) {
    if (!opened || succeeded) return;
    opened->scripts()->begin_closing();
    on_hang_up([&workspaces = services_.workspaces, opened] { workspaces.close(opened); });
  };
  if (call.opens()) request->reply().afterwards(unless_opened);
  Lock lock(mutex_);
  try {
    if (queue) check_room(lock);
  } catch (const Error&) {
    lock.unlock();
    unless_opened(false);
    throw;
  }
  request->place_in_connection = pending_.insert(pending_.end(), request);
  pending_bytes_ += call.bytes;
  ++services_.unanswered;
  return request;
}

std::shared_ptr<WorkspaceQueue> Connection::private_workspace() {
  const Lock lock(mutex_);
  if (!link_) throw Error(Fault::cancelled, "the client hung up");
  if (!workspace_) workspace_ = services_.workspaces.make_private(WorkspaceOwner::of(admission_));
  return workspace_;
}

void Connection::refuse(const std::optional<Value>& id, const RpcError& error, const ReplySlot& slot) {
  if (!id) log(LogLevel::debug, "a notification was refused: " + error.message);
  std::string reply = id ? error_reply(*id, error) : "";
  if (slot.batch) {
    slot.batch->answer(slot.index, {.id = id, .reply = std::move(reply)});
  } else if (id) {
    send_at_once(reply);
  }
}

}  // namespace koine
