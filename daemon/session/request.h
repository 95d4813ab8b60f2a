#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/session/method_table.h"
#include "daemon/session/passed_descriptors.h"
#include "kobject/activity.h"
#include "kobject/kobject.h"
#include "protocol/decode.h"
#include "protocol/rpc_error.h"

namespace koine {

class Batch;
class Connection;
class RequestRecorder;
class WorkspaceQueue;
struct Services;

/// Where a request's answer goes: straight to the connection, or into a batch.
struct ReplySlot {
  std::shared_ptr<Batch> batch{};
  std::size_t index = 0;
};

/// What a client asked: one call of a method. Its parameters last until its handler is done; all else is fixed.
class Request final : private TagResolver {
 public:
  struct Arrival {
    std::shared_ptr<Connection> connection;
    const Method& method;
    std::optional<Value> id;
    Params params;
    /// Null for a control method.
    std::shared_ptr<WorkspaceQueue> workspace;
    ReplySlot slot;
    /// Its share of the message's size.
    std::size_t bytes;
    PassedDescriptors descriptors{};
    /// Set for a detached one, which the connection does not know of. It lasts until it has heard the outcome.
    std::weak_ptr<RequestRecorder> recorder{};
    Clock::time_point time = Clock::now();
  };

  explicit Request(Arrival&& asked);

  [[nodiscard]] const Params& params() const { return asked_.params; }
  void forget_params() {
    asked_.params = {};
    asked_.descriptors = {};
  }
  /// Those that came with it on a Unix socket, where it has the parameter `streams`.
  PassedDescriptors take_descriptors() { return std::move(asked_.descriptors); }
  /// A parameter with its tags read; null where it is absent. In a sandbox's workspace it must be plain data, unless
  /// it goes into the sandbox.
  [[gnu::always_inline]] Value decoded(std::string_view name) {
    const Value* const json = params().find(name);
    return json == nullptr ? Value() : json->is(Value::Type::string) ? *json : decode_param(name, *json);
  }
  /// How the result is to be handed over, by `as`.
  [[nodiscard]] Pass pass() const;
  /// Awaits a promise unless the request says not to, and copies what other languages own where it asks for a value.
  [[nodiscard]] Value settle(Value result) const;
  /// The same with no awaiting.
  [[nodiscard]] Value present(const Value& result) const;

  [[nodiscard]] Services& services() const;
  [[nodiscard]] Connection& connection() const { return *asked_.connection; }
  /// Null for a control method.
  [[nodiscard]] const std::shared_ptr<WorkspaceQueue>& queue() const { return asked_.workspace; }
  [[nodiscard]] const Method& method() const { return asked_.method; }
  /// Empty for a notification.
  [[nodiscard]] const std::optional<Value>& id() const { return asked_.id; }
  [[nodiscard]] const ReplySlot& slot() const { return asked_.slot; }
  [[nodiscard]] Clock::time_point arrival() const { return asked_.time; }
  [[nodiscard]] std::size_t bytes() const { return asked_.bytes; }

  /// As in permissions.h.
  [[nodiscard]] bool is_confined() const { return is_confined_; }
  /// It starts in its turn, and then runs beside the later ones.
  [[nodiscard]] bool is_concurrent() const { return is_concurrent_; }
  /// It has a recorder, which hears its output and outcome in place of the client.
  [[nodiscard]] bool is_detached() const { return is_detached_; }
  [[nodiscard]] std::shared_ptr<RequestRecorder> recorder() const { return asked_.recorder.lock(); }
  [[nodiscard]] bool may_overtake() const { return method().spec.lane == Lane::overtaking; }
  [[nodiscard]] bool needs_script_thread() const;
  [[nodiscard]] bool waits_for_its_batch() const;
  [[nodiscard]] bool brings_callback() const;
  [[nodiscard]] bool holds_tag(std::string_view tag) const;

 private:
  Value handle(const std::string& id) override;
  Value callback(const Value& id) override;
  Value earlier_result(const Value& request_id) override;

  Value decode_param(std::string_view name, const Value& json);
  [[nodiscard]] bool goes_into_sandbox();

  Arrival asked_;
  const bool is_confined_;
  const bool is_concurrent_;
  const bool is_detached_ = !asked_.recorder.expired();
};

}  // namespace koine
