#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "daemon/access/admission.h"
#include "daemon/session/link.h"
#include "daemon/session/outbox.h"
#include "daemon/session/passed_descriptors.h"
#include "daemon/session/prefetch.h"
#include "daemon/session/store_gate.h"
#include "host/threads/timers.h"
#include "kobject/activity.h"
#include "kobject/activity_frame.h"
#include "protocol/envelope.h"

namespace koine {

class RequestActivity;
class WorkspaceQueue;
struct CheckedCall;
struct ReplySlot;
struct Services;

/// One client, whatever its transport: its private workspace, its unanswered requests, and its backlog.
/// Thread-safe. It holds its Link until the hang-up.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// Throws `Fault::limit` where there are too many.
  Connection(Services& services, std::shared_ptr<Link> link, Admission admission = {});

  /// The terms of a connection that stands in for a client of another node.
  struct StandIn {
    std::int64_t caller;
    /// The ids of its requests to the client follow this.
    std::int64_t first_question;
  };
  /// That node has counted the client, and announces its hang-up. The link outlasts that, and still gets the replies.
  Connection(Services& services, std::shared_ptr<Link> link, Admission admission, StandIn terms);
  ~Connection();

  // For the transport, which calls these one at a time and holds no lock of its own that `Link` methods take.
  /// One message. Never waits for a script.
  void receive(std::string_view message, Clock::time_point arrival = Clock::now());
  /// One that came with descriptors. They go to its first request with the parameter `streams`, or are closed.
  void receive(std::string_view message, PassedDescriptors descriptors);
  /// If not, the transport reads no more until `Link::resume_reading`.
  bool wants_input();
  /// A half-close: the link is closed once every request has its answer.
  void end_input();
  /// Cancels the private workspace's requests, lets its notifications run, and ends it.
  void hang_up();
  /// The backlog has shrunk.
  void drained();

  /// Runs `action` in place of closing the link after a half-close. Set it before any input.
  void when_finished(std::function<void()> action) { when_finished_ = std::move(action); }

  [[nodiscard]] Services& services() const { return services_; }
  [[nodiscard]] const std::shared_ptr<const Caller>& caller() const { return caller_; }
  [[nodiscard]] const Admission& admission() const { return admission_; }
  [[nodiscard]] std::size_t longest_message() const;

  /// It leaves once the writes before it are stored.
  void send(std::string_view message, Flush flush = Flush::now);
  /// That is about to be called.
  void prefetch() const { prefetch_objects(outbox_, gate_); }
  /// Whether `send` would hold a message back. If so, a reply goes to `hold`, since it may have to fail instead.
  [[nodiscard]] bool waits_for_store() const { return !gate_.is_open(); }
  void hold(StoreGate::Message message);
  /// For what tells nothing of the state. It may overtake.
  void send_at_once(std::string_view message) { outbox_.send(message, Flush::now); }
  [[nodiscard]] std::size_t unsent() const;
  /// Sends what waits, and then hangs up.
  void close();
  /// Hangs up without that.
  void drop();
  /// Its token has ended: hangs up, and stops all its requests. If one of them is the cause, that is answered first.
  void expel(const Error& reason);
  /// Runs `action` once, on the I/O thread or the store's, when the backlog is down to `bytes` or the client hangs up.
  /// False, and no call, where that is so already.
  bool when_drained(std::size_t bytes, std::function<void()> action);
  /// Runs `action` at the hang-up, or at once if that is past. It must not wait.
  void on_hang_up(std::function<void()> action);
  /// Makes a script that streams output wait for a slow client. A stop ends the wait.
  /// Throws `Fault::limit` where that would hold up other workspaces for long.
  void wait_for_room();
  /// Whether its requests must wait because it leaves too much unread. If so, `queue` is told when that ends.
  bool hold_back(WorkspaceQueue& queue);
  /// As `Link`'s.
  std::unique_ptr<DirectRead> read_directly();
  bool join_crowd();
  void end_direct_read();

  /// Whether a request with that id was pending.
  bool cancel(const Value& id);
  /// Sees to it that each pending request gets its `set_deadline` by then. Most are answered long before, and so never
  /// need a timer of their own.
  void set_deadlines_by(Clock::time_point time);
  /// A request has been answered.
  void retire(RequestActivity& request);

  // The steps of a request, for the cluster.
  /// Throws where it is refused.
  CheckedCall check(RpcRequest& call, const ReplySlot& slot, std::size_t bytes);
  /// Starts it on this node, or answers why not. Gives its workspace, if it got so far.
  std::shared_ptr<WorkspaceQueue> run(CheckedCall& call, Clock::time_point arrival = Clock::now());
  void refuse(const std::optional<Value>& id, const RpcError& error, const ReplySlot& slot);
  /// Counts one that is not yet running, or runs on another node, as pending. Throws past the limit.
  void count_taken(std::size_t bytes);
  void retire_taken(std::size_t bytes);
  /// Sends another node's request, whose answer goes to `Cluster::pass_answer`.
  void pass_question(std::string_view message);
  /// Null after the hang-up.
  [[nodiscard]] std::shared_ptr<Link> link() const;
  [[nodiscard]] bool has_hung_up() const { return link() == nullptr; }

  /// The client's answer to a request of the daemon's.
  struct Answer {
    std::int64_t id = 0;
    Signal signal;
    std::atomic<bool> arrived = false;
    /// Empty where the client went away instead.
    std::optional<Value> result;
    std::exception_ptr failure;
    std::function<Value(const RpcResponse&)> read;
  };
  /// `read` runs as the answer arrives, before a `release` that follows it can take its handles away.
  std::shared_ptr<Answer> ask(std::string_view method, std::string_view params,
                              std::function<Value(const RpcResponse&)> read);
  /// For an answer that nobody waits for any more.
  void forget(const Answer& answer);
  /// Whether it can no longer answer.
  [[nodiscard]] bool is_deaf() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] std::size_t unsent(const Lock& lock) const;
  void receive_batch(List& members, std::size_t bytes, Clock::time_point arrival);
  void receive_one(Value& json, const ReplySlot& slot, std::size_t bytes, Clock::time_point arrival);
  void receive_call(RpcRequest& call, const ReplySlot& slot, std::size_t bytes, Clock::time_point arrival);
  /// False where it has to be run.
  bool take_shortcut(const CheckedCall& call, Clock::time_point arrival);
  std::shared_ptr<WorkspaceQueue> workspace_for(const CheckedCall& call);
  std::shared_ptr<RequestActivity> admit(CheckedCall& call, const std::shared_ptr<WorkspaceQueue>& workspace,
                                         Clock::time_point arrival);
  std::shared_ptr<WorkspaceQueue> private_workspace();
  void take_answer(const RpcResponse& response);
  void drop_answers(const Lock& lock);
  [[nodiscard]] bool is_full(const Lock& lock, std::size_t times) const;
  [[nodiscard]] bool awaits_answer(const Lock&) const { return !answers_.empty() || foreign_questions_ > 0; }
  /// While an answer is awaited a full connection is still read, so the excess is refused.
  void check_room(const Lock& lock) const;
  void carry_on(Lock lock);
  void set_deadlines();
  std::function<void()> gate_resumer();

  Services& services_;
  const Admission admission_;
  std::shared_ptr<const Caller> caller_;
  /// Null unless it stands in.
  const std::shared_ptr<Link> node_link_;
  std::function<void()> when_finished_;
  Outbox outbox_;
  StoreGate gate_;
  /// Those of the message that is being received.
  PassedDescriptors passed_;

  mutable std::mutex mutex_;
  std::shared_ptr<Link> link_;
  std::shared_ptr<WorkspaceQueue> workspace_;
  std::list<std::shared_ptr<RequestActivity>> pending_;
  std::size_t pending_bytes_ = 0;
  std::optional<Timers::Ticket> deadline_timer_;
  /// Its time, which may be read with no lock.
  std::atomic<Clock::time_point> sets_deadlines_at_ = Clock::time_point::max();
  std::size_t taken_ = 0;
  std::atomic<bool> has_had_taken_ = false;
  std::size_t foreign_questions_ = 0;
  std::map<std::int64_t, std::shared_ptr<Answer>> answers_;
  std::int64_t asked_ = 0;
  std::multimap<std::size_t, std::function<void()>> drain_actions_;
  std::vector<const WorkspaceQueue*> held_back_;
  std::vector<std::function<void()>> hang_up_actions_;
  bool paused_ = false;
  bool input_ended_ = false;
  bool finished_ = false;
};

}  // namespace koine
