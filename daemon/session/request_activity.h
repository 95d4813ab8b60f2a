#pragma once

#include <list>
#include <memory>
#include <optional>

#include "daemon/session/reply.h"
#include "daemon/session/request_input.h"
#include "host/awaited_activity.h"
#include "host/owner_activity.h"
#include "host/threads/timers.h"
#include "kobject/thread.h"

namespace koine {

class HostedWorkspace;

/// How a request runs and is stopped. It lives on as the Activity of whatever its scripts left running. Thread-safe.
class RequestActivity final : public AwaitedActivity {
 public:
  using List = std::list<std::shared_ptr<RequestActivity>>;

  /// How it stands in its workspace while it runs.
  struct Turn {
    List::iterator place;
    bool on_own_thread = false;
    LogicalThread thread = nullptr;
    /// The callbacks that it waits for, and the requests that run on top of it.
    int pauses = 0;
    Clock::time_point first_aside = Clock::time_point::max();
  };

  explicit RequestActivity(Request::Arrival&& asked);

  /// That of this thread, or null.
  static RequestActivity* current() { return dynamic_cast<RequestActivity*>(Activity::current()); }

  [[nodiscard]] const Request& request() const { return request_; }
  Reply& reply() { return reply_; }

  /// Runs a control method at once; any other gets its deadline and joins its workspace's queue.
  void start();
  /// Runs the handler. Gives nothing where the client has had its answer already, because the code would not stop.
  std::optional<Reply::Message> execute(bool overtakes = false);
  void conclude(std::optional<Reply::Message> message);

  /// For a method's `starter`: answers with what `outcome` gives or throws, unless a deadline or cancel came first.
  void answer_with(FunctionRef<Value()> outcome);

  /// For its handler, about to call a function of `owner`'s. What is still running once the outcome is known passes to
  /// that, unless a stop came first.
  void call_for(std::shared_ptr<OwnerActivity> owner) { call_.begin(std::move(owner)); }

  // For `Connection::set_deadlines_by`.
  bool take_need_of_timer() { return needs_timer_.load() && needs_timer_.exchange(false); }
  void set_deadline();

  /// Stops it, or answers it at once if it has not started. Returns whether it was still pending.
  bool abort(const Error& reason);
  /// For one that is in no queue.
  void abort_unstarted(const Error& reason);

  void write(Stream stream, std::string_view text) override;
  void display(const Value& bundle) override;
  [[nodiscard]] bool takes_input() const override { return input_ && pending(); }
  std::optional<std::string> read_line(const Prompt& prompt) override;
  [[nodiscard]] std::optional<Clock::time_point> deadline() const override;
  [[nodiscard]] std::optional<std::chrono::milliseconds> callback_budget() const override;
  [[nodiscard]] bool pending() const override { return !reply_.is_claimed(); }
  void await(Signal& signal, const std::atomic<bool>& done) override;
  void before_reply(const void* owner, std::function<void()> action) override {
    reply_.beforehand(owner, std::move(action));
  }

  // Each belongs to the owner of the list that it points into, and is guarded by its lock.
  std::optional<List::iterator> place_in_queue;
  std::optional<Turn> turn;
  List::iterator place_in_connection;

 private:
  RequestActivity(const std::shared_ptr<HostedWorkspace>& workspace, Request::Arrival&& asked);

  [[nodiscard]] std::shared_ptr<RequestActivity> self();
  [[nodiscard]] std::chrono::milliseconds time_to_stop() const;
  void run_starter();
  /// False where the client does not take it.
  bool deliver(FunctionRef<bool()> output);
  [[nodiscard]] bool others_have_stopped() const;
  Reply::Message stopped_reply(const Error& reason, bool has_stopped);
  void answer(Reply::Message message);
  void give_up();

  Request request_;
  Reply reply_{request_};
  /// Zero for none.
  const std::chrono::milliseconds timeout_;
  /// Null unless the client answers for it.
  const std::unique_ptr<RequestInput> input_;
  CallInProgress call_;
  std::atomic<bool> needs_timer_ = false;
  /// Fixed once the reply is claimed.
  std::optional<Timers::Ticket> deadline_;
};

}  // namespace koine
