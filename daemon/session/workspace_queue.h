#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/host/script_workspace.h"
#include "daemon/session/handle_table.h"
#include "daemon/session/link.h"
#include "kobject/strand.h"

namespace koine {

class Request;
struct Services;

/// The clients' half of a workspace: its handles, its requests in order, and the thread that runs them. Thread-safe.
class WorkspaceQueue : public std::enable_shared_from_this<WorkspaceQueue> {
 public:
  using RequestPointer = std::shared_ptr<Request>;
  using Waiting = std::list<RequestPointer>;

  /// A private workspace has an empty name.
  WorkspaceQueue(Services& services, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::shared_ptr<ScriptWorkspace>& scripts() const { return scripts_; }
  HandleTable& handles() { return handles_; }

  void submit(const RequestPointer& request);
  /// Takes a request out if it has not started.
  bool withdraw(Request& request);
  /// Looks again at the requests that were held back.
  void reconsider();
  /// Keeps the thread that serves it until it ends. Throws past the limit.
  void keep_thread();

  /// Waits on `signal` until `done`. Meanwhile, if `waiter` is the request that runs here, runs those behind it.
  void step_aside(const Activity* waiter, Signal& signal, const std::function<bool()>& done);
  [[nodiscard]] bool has_stepped_aside(const Request& request) const;

  /// Aborts the request whose turn it is. With none, stops the timers, tasks and threads of earlier ones, and says no.
  bool abort_current(const Error& reason);
  void abort_all(const Error& reason);
  /// Ends the workspace once the requests that it has now are done.
  void end_when_idle();

  /// Calls `visit` on each running request, which cannot finish meanwhile. Returns how many wait.
  std::size_t inspect(const std::function<void(const Request&)>& visit) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Running {
    RequestPointer request;
    /// Set while it waits for a client's callback.
    Signal* aside = nullptr;
  };

  void rouse(Lock& lock);
  void serve(bool on_script_thread);
  Waiting::iterator next_ready(const Lock& lock, bool may_overtake);
  RequestPointer run(Lock& lock, Waiting::iterator next);
  void borrow_if_chatty(Lock& lock, const Request& served);
  void await_input(Lock& lock, bool worked);
  void end(Lock& lock);

  Services& services_;
  const std::string name_;
  const std::shared_ptr<ScriptWorkspace> scripts_;
  HandleTable handles_;

  mutable std::mutex mutex_;
  std::condition_variable roused_;
  Waiting waiting_;
  /// More than one only while some have stepped aside. The last is the one whose turn it is.
  std::vector<Running> running_;
  std::unique_ptr<Loan> loan_;
  std::int64_t last_caller_ = 0;
  Clock::time_point last_arrival_;
  /// A thread is in `serve`, or on its way there.
  bool served_ = false;
  bool keeps_thread_ = false;
  bool ending_ = false;
  bool ended_ = false;
};

}  // namespace koine
