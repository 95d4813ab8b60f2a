#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/session/handle_table.h"
#include "daemon/session/link.h"
#include "daemon/session/workspace_owner.h"
#include "host/hosted_workspace.h"
#include "kobject/activity_frame.h"

namespace koine {

class Connection;
class IsolatedWorkspace;
class RequestActivity;
struct Services;

/// The clients' half of a workspace: its handles, its requests in order, and the thread that runs them. Thread-safe.
class WorkspaceQueue : public std::enable_shared_from_this<WorkspaceQueue> {
 public:
  using RequestPointer = std::shared_ptr<RequestActivity>;
  using Waiting = std::list<RequestPointer>;

  /// A private workspace has an empty name. Without `isolated`, it is in the common process.
  WorkspaceQueue(Services& services, WorkspaceOwner owner, std::string name,
                 const std::shared_ptr<IsolatedWorkspace>& isolated);

  [[nodiscard]] const WorkspaceOwner& owner() const { return owner_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::shared_ptr<HostedWorkspace>& scripts() const { return scripts_; }
  /// The same, or null in the common process.
  [[nodiscard]] IsolatedWorkspace* isolated() const { return isolated_; }
  /// Whether it is one, or will be at first use.
  [[nodiscard]] bool is_sandbox() const;
  /// Of an isolated one: the workspace for which the common process's scripts run, if it is a sandbox.
  [[nodiscard]] const std::shared_ptr<HostedWorkspace>& companion() const { return companion_; }
  /// Held while its sandbox is started.
  std::mutex& starting() { return starting_; }
  /// Whether it takes no more requests.
  [[nodiscard]] bool is_ending() const { return ending_; }
  HandleTable& handles() { return handles_; }

  void submit(RequestPointer request);
  /// Takes a request out if it has not started.
  bool withdraw(RequestActivity& request);
  /// Looks again at the requests that were held back.
  void reconsider();
  /// Keeps the thread that serves it until it ends. Throws past the limit.
  void keep_thread();
  /// Runs the task on that thread. False where it keeps none, or that one is busy.
  bool lend_thread(const std::function<void()>& task);

  /// Waits on `signal` until `done`, for a client's callback. Meanwhile the requests behind `waiter` have their turns.
  void step_aside(RequestActivity& waiter, Signal& signal, const std::atomic<bool>& done);
  /// Waits for a promise. If `waiter` steps aside on another thread meanwhile, this one runs the requests behind it.
  void await(RequestActivity& waiter, Signal& signal, const std::atomic<bool>& done);
  [[nodiscard]] bool has_stepped_aside(const RequestActivity& request) const;

  /// Aborts the request whose turn it is. With none, stops the timers, tasks and threads of earlier ones, and says no.
  bool abort_current(const Error& reason);
  void abort_all(const Error& reason);
  /// Ends the workspace once the requests that it has now are done.
  void end_when_idle();

  /// Whether the request that opens it has yet to end.
  [[nodiscard]] bool is_opening() const;
  /// Calls `visit` on each running request, which cannot finish meanwhile. Returns how many wait.
  std::size_t inspect(const std::function<void(const RequestActivity&)>& visit) const;

 private:
  friend class ReadingThread;

  using Lock = std::unique_lock<std::mutex>;

  enum class Server : std::uint8_t { plain_worker, script_worker, reading_thread };
  struct IdleThread;

  void rouse(Lock& lock);
  void rouse_server(Lock& lock);
  void find_script_thread(const Lock& lock);
  void serve(Server server);
  [[nodiscard]] bool can_go_on(const Lock& lock, Server server, Waiting::iterator next, bool at_end) const;
  Waiting::iterator next_ready(const Lock& lock, bool may_overtake);
  RequestPointer begin(const Lock& lock, Waiting::iterator next, bool on_own_thread);
  void run(Lock& lock, RequestActivity& request);
  /// A chatty client is read directly by this thread, or joins a crowd.
  void choose_reader(Lock& lock, const RequestActivity& served);
  /// The thread that ran the request leaves its crowd, and reads for that client alone.
  void keep_from_crowd(const Lock& lock, Connection& connection);
  void await_input(Lock& lock, bool worked);
  void end(Lock& lock);

  /// Gives the request that `asker` is to run, or else wakes whoever is to go on. The asker is an IdleThread, or the
  /// queue itself for `serve`.
  Waiting::iterator pass_turn(Lock& lock, const void* asker);
  /// False where that time has come.
  bool postpone(const Lock& lock, Clock::time_point until);
  void run_elsewhere(Lock& lock, Waiting::iterator next);
  /// False where it is not concurrent, or must run in turn since too many do so already.
  bool run_concurrently(const Lock& lock, Waiting::iterator next);
  /// Starts the next request of `Lane::overtaking` that has only others' requests and jobs in front of it.
  void overtake(const Lock& lock);
  void leave_queue(const Lock& lock, RequestActivity& request);
  void pause(const Lock& lock, RequestActivity& request);
  void resume(const Lock& lock, RequestActivity& request);
  void take_turn(const Lock& lock, RequestActivity& request);
  /// Both give the stop that ended the wait, if one did.
  std::exception_ptr serve_others_until(Lock& lock, RequestActivity& waiter, Signal& signal,
                                        const std::atomic<bool>& done);
  std::exception_ptr await_turn(Lock& lock, Signal& signal);

  Services& services_;
  const WorkspaceOwner owner_;
  const std::string name_;
  const std::shared_ptr<HostedWorkspace> scripts_;
  IsolatedWorkspace* const isolated_;
  const std::shared_ptr<HostedWorkspace> companion_;
  HandleTable handles_;
  std::mutex starting_;

  mutable std::mutex mutex_;
  std::condition_variable roused_;
  Waiting waiting_;
  /// More than one only where some have stepped aside.
  Waiting running_;
  /// How many of those have not, and the last of them to get the turn.
  std::size_t active_ = 0;
  RequestActivity* latest_ = nullptr;
  /// Those that run on threads of their own, and have no turn.
  Waiting concurrent_;
  /// How many of those that wait may overtake, and the one that does. What came after that one waits for it.
  std::size_t may_overtake_ = 0;
  RequestPointer overtaker_;
  /// Each lies on the stack above the one before it.
  std::vector<RequestActivity*> on_own_thread_;
  std::vector<IdleThread*> idle_threads_;
  /// Those whose callbacks have been answered, and that wait for the turn.
  std::list<Signal*> resuming_;
  Clock::time_point turn_taken_at_;
  Clock::time_point stepped_aside_at_;
  Clock::time_point next_look_;
  std::function<void()> lent_task_;
  std::unique_ptr<DirectRead> direct_read_;
  std::int64_t last_caller_ = 0;
  Clock::time_point last_arrival_;
  /// How many of that caller's requests in a row were answered quickly.
  int quick_answers_ = 0;
  /// A thread is in `serve`, or on its way there.
  bool served_ = false;
  bool keeps_thread_ = false;
  /// A request has left something bound to its thread.
  bool marks_threads_ = false;
  std::atomic<bool> ending_ = false;
  bool ended_ = false;
};

}  // namespace koine
