#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/host/timers.h"
#include "daemon/session/method_table.h"
#include "daemon/session/request_output.h"
#include "kobject/activity.h"
#include "kobject/kobject.h"
#include "kobject/thread.h"
#include "protocol/decode.h"
#include "protocol/rpc_error.h"

namespace koine {

class Batch;
class Connection;
class Engine;
class WorkspaceQueue;
struct Services;

/// Where a request's answer goes: straight to the connection, or into a batch.
struct ReplySlot {
  std::shared_ptr<Batch> batch{};
  std::size_t index = 0;
};

/// One call of a method, from its arrival to its answer, which is given exactly once. It lives on as the Activity of
/// whatever its scripts left running. Only a handler uses the parameters; all else is thread-safe.
class Request final : public Activity, private TagResolver {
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
  };

  explicit Request(Arrival arrival);

  /// Runs a control method at once; any other gets its deadline and joins its workspace's queue.
  void start();
  /// Stops it, or answers it at once if it has not started. Returns whether it was still pending.
  bool abort(const Error& reason);

  // For handlers.
  [[nodiscard]] const Params& params() const { return params_; }
  /// A parameter with its tags read; null where it is absent.
  Value decoded(std::string_view name);
  Value decode(const Value& json) { return koine::decode(json, *this); }
  /// How the result is to be handed over, by `as`.
  [[nodiscard]] Pass pass() const;
  /// Awaits a promise unless the request says not to, and copies what other languages own where it asks for a value.
  [[nodiscard]] Value settle(Value result) const;
  /// Runs `action` once the reply, or its batch's, is ahead of anything sent later. It also runs after a failure.
  void after_reply(std::function<void(bool succeeded)> action);
  /// Runs `action` on the request's thread when its handler is done, if that is still to come. One for each `owner`.
  void before_reply(const void* owner, std::function<void()> action);

  [[nodiscard]] Services& services() const;
  [[nodiscard]] Connection& connection() const { return *connection_; }
  /// Not for a control method.
  [[nodiscard]] WorkspaceQueue& queue() const { return *queue_; }
  [[nodiscard]] const Method& method() const { return method_; }
  /// Empty for a notification.
  [[nodiscard]] const std::optional<Value>& id() const { return id_; }
  [[nodiscard]] Clock::time_point arrival() const { return arrival_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// A row of `status`, while it runs.
  [[nodiscard]] Value describe() const;
  /// For a signal handler on the thread that runs it.
  void describe_without_allocating(void (*write)(std::string_view)) const;

  void write(Stream stream, std::string_view text) override;
  [[nodiscard]] std::optional<std::chrono::milliseconds> callback_budget() const override;
  [[nodiscard]] bool pending() const override { return !decided_; }
  void await(Signal& signal, const std::atomic<bool>& done) override;

 private:
  friend class Connection;
  friend class WorkspaceQueue;

  struct Reply {
    std::string text{};
    std::optional<Value> result{};
    /// The error's, or 0.
    int code = 0;
    /// False where the client has had its answer already, because the code would not stop.
    bool due = true;
  };

  /// How it stands in its workspace while it runs.
  struct Turn {
    std::list<std::shared_ptr<Request>>::iterator place;
    bool on_own_thread = false;
    LogicalThread thread = nullptr;
    /// The callbacks that it waits for, and the requests that run on top of it.
    int pauses = 0;
    Clock::time_point first_aside = Clock::time_point::max();
  };

  Value handle(const std::string& id) override;
  Value callback(const Value& id) override;
  Value earlier_result(const Value& request_id) override;

  [[nodiscard]] std::shared_ptr<Request> self();
  [[nodiscard]] bool needs_script_thread() const;
  [[nodiscard]] bool waits_for_its_batch() const;
  [[nodiscard]] bool is_for(const Engine* engine) const;
  [[nodiscard]] bool brings_callback() const;

  Reply execute();
  bool decide();
  void run_before_reply();
  bool others_have_stopped() const;
  Reply success(Value result, std::vector<Entry> captured);
  [[nodiscard]] Reply failure(RpcError error, std::vector<Entry> captured) const;
  Reply stopped_reply(const Error& reason, bool has_stopped);
  std::vector<Entry> close_output();
  void conclude(Reply reply);
  void answer(Reply reply);
  void abort_unstarted(const Error& reason);
  void give_up();

  const std::shared_ptr<Connection> connection_;
  const Method& method_;
  const std::optional<Value> id_;
  Params params_;
  const std::shared_ptr<WorkspaceQueue> queue_;
  const ReplySlot slot_;
  const std::size_t bytes_;
  const Clock::time_point arrival_ = Clock::now();
  /// Zero for none.
  const std::chrono::milliseconds timeout_;
  std::unique_ptr<RequestOutput> output_;
  std::optional<Timers::Ticket> deadline_;

  std::mutex mutex_;
  /// Whoever sets this gives the answer.
  std::atomic<bool> decided_ = false;
  std::function<void(bool)> after_reply_;
  std::map<const void*, std::function<void()>> before_reply_;

  // Each is guarded by the lock of the list that it points into.
  std::optional<std::list<std::shared_ptr<Request>>::iterator> place_in_queue_;
  std::optional<Turn> turn_;
  std::list<std::shared_ptr<Request>>::iterator place_in_connection_;
};

}  // namespace koine
