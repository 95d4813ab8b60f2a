#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/jobs/transcript.h"
#include "daemon/session/request.h"
#include "daemon/session/request_recorder.h"
#include "daemon/session/workspace_owner.h"
#include "kobject/function_ref.h"

namespace koine {

class DetachedJobs;

/// A request that outlasts its connection: its output, its outcome, and who waits for them. Thread-safe.
class DetachedJob final : public RequestRecorder, public std::enable_shared_from_this<DetachedJob> {
 public:
  DetachedJob(DetachedJobs& table, std::string id, const Request& asked);
  ~DetachedJob() override;

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const WorkspaceOwner& owner() const { return owner_; }
  /// A row of `job.list`.
  [[nodiscard]] Value describe(const WorkspaceOwner& asker) const;

  /// Makes its request, which the caller is to start. Before any other thread knows of it.
  std::shared_ptr<RequestActivity> make_request(const Request& asked);
  /// Whether it was still unfinished.
  bool cancel(const Error& reason);

  // Each answers that request, at once or when it can.
  void tell_outcome(RequestActivity& waiter);
  /// Throws for a position that it has not reached.
  void tell_output(RequestActivity& reader, std::size_t since, bool waits);

  void begin() override;
  void print(Stream stream, std::string_view text) override;
  void display(const Value& bundle) override;
  void finish(std::variant<Value, RpcError> outcome) override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Answer = std::function<Value(DetachedJob&, RequestActivity&)>;

  struct Waiter {
    std::weak_ptr<RequestActivity> request;
    Answer answer;
  };

  void record(FunctionRef<void()> add);
  void answer_when(const Lock& lock, bool is_ready, std::list<Waiter>& waiters, Waiter waiter);
  void answer_soon(Waiter waiter);
  Value outcome_for(RequestActivity& waiter) const;
  [[nodiscard]] std::string_view state(const Lock& lock) const;

  DetachedJobs& table_;
  const std::string id_;
  const std::string_view method_;
  const WorkspaceOwner owner_;
  const std::string workspace_name_;
  const std::weak_ptr<WorkspaceQueue> workspace_;
  const Clock::time_point arrival_;
  std::weak_ptr<RequestActivity> request_;

  mutable std::mutex mutex_;
  Transcript transcript_;
  std::list<Waiter> awaiting_outcome_;
  std::list<Waiter> awaiting_output_;
  bool has_begun_ = false;
  /// What follows is fixed once this is set.
  std::optional<Clock::time_point> finished_at_;
  std::optional<RpcError> error_;
  std::shared_ptr<const Value> plain_result_;
  /// One that holds objects belongs to the workspace, and goes with it.
  std::weak_ptr<const Value> result_;
};

}  // namespace koine
